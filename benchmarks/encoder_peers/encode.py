"""For each line that it reads, write the cosines of some pairs, and how long sentence-transformers took."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from sentence_transformers import SentenceTransformer, export_optimized_onnx_model

BATCHES = (4, 8, 16, 32)


def load(back_end: str, model: str, scratch: str, threads: str) -> Any:
    if back_end == "openvino":
        # Unasked, it computes in bfloat16 wherever the CPU can.
        config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
        return SentenceTransformer(model, backend="openvino", model_kwargs={"ov_config": config})
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    exported = SentenceTransformer(model, backend="onnx")
    exported.save(scratch)
    # It fuses attention, norms and GELU. Higher levels approximate, or round to 16 bits.
    export_optimized_onnx_model(exported, "O2", scratch)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    keys = {"file_name": "onnx/model_O2.onnx", "session_options": options, "provider": "CPUExecutionProvider"}
    return SentenceTransformer(scratch, backend="onnx", model_kwargs=keys)


def timed(model: Any, pairs: list[list[str]], batch_size: int) -> tuple[list[float], float, float]:
    start, cpu_start = time.perf_counter(), time.process_time()
    first, second = (
        model.encode(list(side), batch_size=batch_size, normalize_embeddings=True)
        for side in zip(*pairs, strict=True)
    )
    return (first * second).sum(axis=1).tolist(), time.perf_counter() - start, time.process_time() - cpu_start


def main() -> None:
    # The libraries print too.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    model, best = load(**json.loads(sys.argv[1])), 0
    pairs = json.loads(Path(sys.argv[2]).read_bytes())
    for _ in sys.stdin:
        best = best or min((timed(model, pairs, size)[1], size) for size in BATCHES[:1] + BATCHES)[1]
        print(json.dumps(timed(model, pairs, best)), file=answers, flush=True)


if __name__ == "__main__":
    main()
