"""Time pre-training, SFT and decoding on one GPU, with random weights at the paper's shape and no network."""

import argparse
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks import decoders, finetune, flops
from benchmarks.arguments import positive, timing_parser
from benchmarks.harness import Comparison, Disagreement, Row, Tell, in_turns, measure, write_table
from benchmarks.trainers import (
    NO_CHECKPOINTING,
    TINY,
    Work,
    against,
    compiled,
    random_examples,
    run_ours,
    run_trl,
)
from taiyaku.config.errors import UserError
from taiyaku.config.training import Lora
from taiyaku.models.compiling import COMPILE
from taiyaku.models.files.weights import Model, best_device

STAGES = ("pretrain", "finetune", "decode")
# rinna/bilingual-gpt-neox-4b.
PAPERS_SHAPE = transformers.GPTNeoXConfig(
    vocab_size=65536,
    hidden_size=2816,
    num_hidden_layers=36,
    num_attention_heads=22,
    intermediate_size=11264,
    max_position_embeddings=2048,
    use_parallel_residual=False,
    rotary_pct=1.0,
    eos_token_id=0,
)
DECODED_ROWS = 256


def as_llama(shape: transformers.PretrainedConfig) -> transformers.PretrainedConfig:
    """Return a Llama of as many weights, since continuous batching fails on GPT-NeoX in Transformers 5.27."""
    same = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "eos_token_id")
    inner = shape.intermediate_size * 2 // 3 // 16 * 16
    return transformers.LlamaConfig(intermediate_size=inner, **{key: getattr(shape, key) for key in same})


def _run_ours(tell: Tell, compiles: bool, *arguments: Any) -> None:
    os.environ[COMPILE] = str(int(compiles))
    run_ours(tell, *arguments)


def utilisation(
    shape: transformers.PretrainedConfig, options: argparse.Namespace, folder: Path, compiles: bool
) -> Row:
    """Return model-FLOPs utilisation, as the ratio to a peer that would run at the GPU's stated peak."""
    blocks, size = (4, 16) if options.tiny else (64, shape.max_position_embeddings)
    work = Work(
        shape, random_examples([size] * blocks, shape.vocab_size), folder, 1 + options.repeats, "bfloat16"
    )
    measured_peak = flops.peak(work.precision, options.tiny)
    torch.cuda.empty_cache()
    with in_turns(_run_ours, compiles, work, options.micro_batch, options.activation_checkpointing) as step:
        runs = [step() for _ in range(options.repeats)]
    ideal, seconds = work.flops / (options.peak_tflops * 1e12), statistics.median(run.seconds for run in runs)
    ratios = [ideal / run.seconds for run in runs]
    return Row(
        stage="pretrain",
        peer=f"a peak of {options.peak_tflops} TFLOPS",
        ratio=statistics.median(ratios),
        lowest=min(ratios),
        highest=max(ratios),
        rounds=len(runs),
        our_seconds=seconds,
        peer_seconds=ideal,
        cpu_ratio=None,
        our_peak_mb=round((runs[-1].peak_bytes or 0) / 1e6),
        peer_peak_mb=None,
        work=f"a step of {blocks} blocks of {size}, {'compiled' if compiles else 'not compiled'}",
        agreement=f"last loss {runs[-1].result.loss:.2f}",
        share_of_peak=work.flops / seconds / measured_peak,
        peak_gflops=measured_peak / 1e9,
    )


def sentence_lengths(count: int, median: int) -> list[int]:
    """Return lengths in a random order, spread about as widely as those of WMT22's sentences."""
    return np.random.default_rng(0).lognormal(np.log(median), 0.5, count).astype(int).clip(2).tolist()


def sft(
    shape: transformers.PretrainedConfig, options: argparse.Namespace, folder: Path
) -> Iterator[Comparison]:
    """By LoRA, since tuning all weights leaves a GPU of 80 GB no room for a second side."""
    lengths = sentence_lengths(finetune.BATCH, 10 if options.tiny else 70)
    examples = random_examples(lengths, shape.vocab_size, 0.6)
    # The sides would draw different dropout masks.
    work = Work(shape, examples, folder, 1 + options.repeats, "bfloat16", Lora(dropout=0))
    peers: dict[str, dict[str, Any]] = {
        "TRL SFTTrainer, defaults": {},
        "TRL SFTTrainer, no checkpointing, packing, torch.compile": {
            "packing": True,
            **NO_CHECKPOINTING,
            **compiled(options.tiny),
        },
        "TRL SFTTrainer, no checkpointing, batches of 32 grouped by length": {
            **NO_CHECKPOINTING,
            "train_sampling_strategy": "group_by_length",
            "per_device_train_batch_size": 32,
        },
    }
    for name, arguments in peers.items():
        yield from against(run_trl, work, {name: arguments}, f"LoRA, a step of {len(examples)} examples")


@torch.no_grad()
def counting_model(shape: transformers.PretrainedConfig) -> Model:
    """Return random layers between embeddings that make each token predict the one numbered below it.

    Random weights alone would never stop. This model stops at token 0, so a prompt's last token sets the
    length of its output, and the layers cost what a trained model's do. Equal outputs then show equal
    work, but not that attention is right: the decoder's tests do that.
    """
    torch.manual_seed(0)
    with best_device():
        model = transformers.AutoModelForCausalLM.from_config(shape, dtype=torch.bfloat16).eval()
        codes = torch.nn.functional.layer_norm(
            torch.randn(shape.vocab_size, shape.hidden_size), [shape.hidden_size]
        )
    # Large enough to outweigh all that the layers add.
    model.get_input_embeddings().weight.copy_(100 * codes)
    model.get_output_embeddings().weight.copy_(codes.roll(-1, 0))
    return model


def decoding(shape: transformers.PretrainedConfig, tiny: bool) -> Comparison:
    rng = np.random.default_rng(0)
    count, median, instruction = (40, 4, 2) if tiny else (512, 25, 15)
    prompts = []
    for length in sentence_lengths(count, median):
        # A translation's length follows that of its source only roughly.
        answer = round(length * rng.lognormal(0, 0.25)) + 1
        prompts.append([*rng.integers(1, shape.vocab_size, instruction + length).tolist(), answer])
    work = decoders.Work(shape.model_type, counting_model(shape), prompts, {0}, 24 if tiny else 256)
    # Continuous batching changes its model's attention, and compiling its code.
    plain, static = (partial(decoders.generate, counting_model(shape)) for _ in range(2))
    how = transformers.CompileConfig(backend="eager", mode=None) if tiny else transformers.CompileConfig()
    how._compile_all_devices = True
    sorted_rows = {"batch_size": DECODED_ROWS, "by_length": True}
    peers: dict[str, decoders.Decoder] = {
        "generate, batches of 32 in file order": partial(plain, batch_size=32),
        f"generate, batches of {DECODED_ROWS} sorted by length": partial(plain, **sorted_rows),
        f"generate, compiled static cache, batches of {DECODED_ROWS} sorted by length": partial(
            static, **sorted_rows, cache_implementation="static", compile_config=how
        ),
    }
    if shape.model_type == "llama":
        peers["generate_batch, continuous batching"] = partial(
            decoders.continuous_batching, counting_model(shape)
        )
    return decoders.against(work, peers, least_equal=1)


def _rows(options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    shape = TINY if options.tiny else PAPERS_SHAPE
    measured = partial(measure, rounds=options.repeats, tiny=options.tiny)
    for stage in dict.fromkeys(options.stages):
        if stage == "pretrain":
            # On a CPU, the tests of the training loop compile.
            for compiles in (False, True) if torch.cuda.is_available() else (False,):
                yield utilisation(shape, options, folder, compiles)
        elif stage == "finetune":
            for comparison in sft(shape, options, folder):
                yield from measured(stage, comparison)
        else:
            for each in (shape, as_llama(shape)):
                yield from measured(stage, decoding(each, options.tiny))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = timing_parser("python -m benchmarks.gpu", __doc__, STAGES)
    parser.add_argument("--peak-tflops", type=positive, help="in dense bfloat16: 989 for an H100 SXM")
    parser.add_argument("--micro-batch", type=positive, help="blocks in a pass (default: as a run chooses)")
    parser.add_argument(
        "--activation-checkpointing", action="store_true", help="in pre-training, if memory runs out"
    )
    options = parser.parse_args(arguments)
    if "pretrain" in options.stages and not options.peak_tflops:
        parser.error("pretrain needs --peak-tflops")
    if not options.tiny and not torch.cuda.is_available():
        parser.error("torch sees no GPU; --tiny runs without one")
    if torch.cuda.device_count() > 1:
        parser.error("choose one GPU with CUDA_VISIBLE_DEVICES")

    rows: list[Row] = []
    print(f"On {torch.cuda.get_device_name() if torch.cuda.is_available() else 'the CPU'}")
    try:
        with tempfile.TemporaryDirectory() as folder:
            for row in _rows(options, Path(folder)):
                rows.append(row)
                write_table(rows, options.out)
                print(row, flush=True)
    except (Disagreement, UserError) as error:
        print(f"failed: {error}", file=sys.stderr)
        return 1
    except torch.OutOfMemoryError:
        print("out of GPU memory", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
