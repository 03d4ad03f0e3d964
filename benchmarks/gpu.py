"""Time pre-training, SFT and decoding on one GPU, with random weights at the paper's shape and no network."""

import argparse
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks import decode, finetune
from benchmarks.arguments import positive, timing_parser
from benchmarks.harness import Comparison, Disagreement, Row, measure, write_table
from benchmarks.trainers import NO_CHECKPOINTING, TINY, Work, random_examples, run_ours
from taiyaku.config.training import Lora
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
SFT_PEERS: dict[str, dict[str, Any]] = {
    "TRL SFTTrainer, defaults": {},
    "TRL SFTTrainer, packed, no checkpointing": {"packing": True, **NO_CHECKPOINTING},
    "TRL SFTTrainer, no checkpointing, batches of 32 grouped by length": {
        **NO_CHECKPOINTING,
        "train_sampling_strategy": "group_by_length",
        "per_device_train_batch_size": 32,
    },
}
DECODING_PEERS = decode.PEERS | {
    "generate, batches of 256 sorted by length": partial(decode.generate, by_length=True, batch_size=256)
}


def flops_per_token(shape: transformers.PretrainedConfig, block_size: int) -> int:
    """Count both passes as the PaLM paper does: matrices, and attention over whole blocks."""
    width, layers = shape.hidden_size, shape.num_hidden_layers
    weights = layers * width * (4 * width + 2 * shape.intermediate_size) + shape.vocab_size * width
    return 6 * weights + 12 * layers * width * block_size


def utilisation(shape: transformers.PretrainedConfig, options: argparse.Namespace) -> Row:
    """Return model-FLOPs utilisation, as the ratio to a peer that would run at the GPU's peak."""
    blocks, size = (4, 16) if options.tiny else (64, shape.max_position_embeddings)
    work = Work(shape, random_examples([size] * blocks, shape.vocab_size), steps=3, precision="bfloat16")
    resources = (options.micro_batch, options.activation_checkpointing)
    run_ours(replace(work, examples=random_examples([size] * 4, shape.vocab_size), steps=1), *resources)
    runs = [run_ours(work, *resources) for _ in range(options.repeats)]
    # A block's last token is only a target.
    ideal = work.steps * blocks * (size - 1) * flops_per_token(shape, size - 1) / (options.peak_tflops * 1e12)
    ratios = [ideal / run.seconds for run in runs]
    return Row(
        stage="pretrain",
        peer=f"a peak of {options.peak_tflops} TFLOPS",
        ratio=statistics.median(ratios),
        lowest=min(ratios),
        highest=max(ratios),
        rounds=len(runs),
        our_seconds=statistics.median(run.seconds for run in runs),
        peer_seconds=ideal,
        cpu_ratio=None,
        our_peak_mb=round(runs[0].peak_bytes / 1e6) if runs[0].peak_bytes else None,
        peer_peak_mb=None,
        work=f"{work.steps} x {blocks} blocks, {work.tokens:,} tokens",
        agreement=f"first loss {runs[0].result.losses[0]:.2f}",
    )


def sentence_lengths(count: int, median: int) -> list[int]:
    """Return lengths in a random order, spread about as widely as those of WMT22's sentences."""
    return np.random.default_rng(0).lognormal(np.log(median), 0.5, count).astype(int).clip(2).tolist()


def sft(shape: transformers.PretrainedConfig, tiny: bool) -> Comparison:
    """By LoRA, since tuning all weights leaves a GPU of 80 GB little room for either side's activations."""
    examples = random_examples(sentence_lengths(finetune.BATCH, 10 if tiny else 70), shape.vocab_size, 0.6)
    # The sides would draw different dropout masks.
    work = Work(shape, examples, steps=2 if tiny else 20, precision="bfloat16", lora=Lora(dropout=0))
    return finetune.against_trl(work, SFT_PEERS)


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
    work = decode.Work(counting_model(shape), prompts, {0}, 256)
    return decode.against_generate(work, DECODING_PEERS, least_equal=1)


def _rows(options: argparse.Namespace) -> Iterator[Row]:
    shape = TINY if options.tiny else PAPERS_SHAPE
    for stage in dict.fromkeys(options.stages):
        if stage == "pretrain":
            yield utilisation(shape, options)
        else:
            yield from measure(
                stage, (sft if stage == "finetune" else decoding)(shape, options.tiny), options.repeats
            )


def main(arguments: Sequence[str] | None = None) -> int:
    parser = timing_parser("python -m benchmarks.gpu", __doc__, STAGES)
    parser.add_argument("--peak-tflops", type=positive, help="in dense bfloat16: 989 for an H100 SXM")
    parser.add_argument("--micro-batch", type=positive, help="blocks in a pass (default: as a run chooses)")
    parser.add_argument("--activation-checkpointing", action="store_true", help="in pre-training")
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
        for row in _rows(options):
            rows.append(row)
            write_table(rows, options.out)
            print(row, flush=True)
    except Disagreement as error:
        print(f"failed: {error}", file=sys.stderr)
        return 1
    except torch.OutOfMemoryError:
        print("out of GPU memory: for pretrain, try --activation-checkpointing", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
