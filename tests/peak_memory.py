"""Measure the peak memory of training beside its estimate. `python tests/peak_memory.py` prints a table."""

import json
import resource
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import torch
from torch.profiler import ProfilerActivity, profile

from taiyaku.config.pretraining import PretrainLora
from taiyaku.config.stage import Parallelism
from taiyaku.config.training import Adapter, Lora, Training
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.memory import Passes, Weights, training_bytes
from taiyaku.models.shapes import find_shape
from taiyaku.models.training.examples import read_blocks
from taiyaku.models.training.loop import train
from taiyaku.models.training.trainable import load_trainable
from taiyaku.plan.gpu_fit import number_bytes
from tiny import new_job, store_blocks


class Case(NamedTuple):
    method: str
    block_size: int
    rows: int
    """In one pass."""
    passes: int
    checkpointing: bool = False
    precision: str = "float32"
    as_in_sft: bool = False
    """With SFT's default adapter, in place of pre-training's."""


PYTHIA = "EleutherAI/pythia-70m"
CASES = [
    Case(method, *shape)
    for shape in [(128, 2, 1), (512, 2, 2), (2048, 1, 1, True)]
    for method in ("full", "lora")
] + [Case("qlora", 512, 2, 1)]


def _resident_bytes(model):
    tensors = [*model.parameters(), *model.buffers()]
    tensors += [tensor.quant_state.absmax for tensor in tensors if hasattr(tensor, "quant_state")]
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def measure(model_folder, case, folder):
    """Return the estimate, and the tensors' peak over two steps: the second meets the optimiser's state."""
    batch_size, device = case.rows * case.passes, "cuda" if torch.cuda.is_available() else "cpu"
    lora = None if case.method == "full" else Lora() if case.as_in_sft else PretrainLora()
    quantised = case.method == "qlora"
    estimate = training_bytes(
        Weights(find_shape(str(model_folder)), number_bytes(case.precision), lora, quantised=quantised),
        Passes(case.rows * case.block_size, case.passes > 1, device, case.checkpointing),
    )

    blocks = read_blocks(store_blocks(folder / "blocks", 2 * batch_size, size=case.block_size))
    job = new_job(
        folder, micro_batch=case.rows, parallelism=Parallelism(activation_checkpointing=case.checkpointing)
    )
    adapter = lora and Adapter(lora=lora, base="", quantised=quantised)
    others = torch.cuda.memory_allocated() if device == "cuda" else 0
    model = load_trainable(model_folder, adapter, case.precision, 0, job.parallelism, section="pretrain")
    settings = Training(batch_size=batch_size, precision=case.precision)
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
        train(model, blocks, None, settings, 0, job)
        return estimate, torch.cuda.max_memory_allocated() - others
    # The profiler sees every allocation and release by torch, also those inside an operator.
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        train(model, blocks, None, settings, 0, job)
    events = [event for event in profiler.profiler.kineto_results.events() if event.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return estimate, _resident_bytes(model) + max(accumulate(changes))


def _print_row(model, case):
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        estimate, peak = measure(locate_model(model)[0], case, Path(folder))
    process = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    sizes = " | ".join(f"{size / 1e6:,.0f}" for size in (estimate, peak, process))
    print(f"| {' | '.join(map(str, case))} | {sizes} | {estimate / peak - 1:+.1%} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        _print_row(sys.argv[1], Case(*json.loads(sys.argv[2])))
    else:
        print(
            f"| {' | '.join(Case._fields)} | estimate, MB | tensors, MB | process, MB | error |", flush=True
        )
        # A process's peak never falls, so each case has its own.
        for each in CASES:
            subprocess.run([sys.executable, __file__, PYTHIA, json.dumps(each)], check=True)
