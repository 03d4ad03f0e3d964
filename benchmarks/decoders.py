"""The same decoding by our decoder, by Transformers and by CTranslate2."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks import flops
from benchmarks.harness import Comparison, Disagreement, timed
from taiyaku.config.decoding import Decode
from taiyaku.models.files.weights import Model
from taiyaku.models.generation.decoder import decode

Outputs = list[list[int]]


@dataclass(frozen=True)
class Work:
    name: str
    model: Model
    """As our decoder gets it."""
    prompts: Sequence[list[int]]
    stops: Collection[int]
    max_new_tokens: int
    beams: int = 1

    def until_stop(self, tokens: list[int]) -> list[int]:
        return tokens[: next((place for place, token in enumerate(tokens) if token in self.stops), None)]

    def flops(self, outputs: Outputs) -> float:
        steps = [min(len(output) + 1, self.max_new_tokens) for output in outputs]
        return flops.decoding(self.model.config, self.prompts, steps, self.beams)

    def generation_config(self, **options: object) -> transformers.GenerationConfig:
        own = {
            "max_new_tokens": self.max_new_tokens,
            "eos_token_id": list(self.stops),
            "num_beams": self.beams,
        }
        return transformers.GenerationConfig(pad_token_id=0, do_sample=False, **own | options)


Decoder = Callable[[Work], Outputs]


def ours(work: Work) -> Outputs:
    settings = Decode(max_new_tokens=work.max_new_tokens, beams=work.beams)
    return [output.tokens for output in decode(work.model, work.prompts, work.stops, settings, label="")]


def generate(
    model: Model, work: Work, batch_size: int, by_length: bool = False, **options: object
) -> Outputs:
    order = list(range(len(work.prompts)))
    if by_length:
        order.sort(key=lambda index: -len(work.prompts[index]))
    pad = partial(torch.nn.utils.rnn.pad_sequence, batch_first=True, padding_side="left")
    outputs: dict[int, list[int]] = {}
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        rows = [torch.tensor(work.prompts[index]) for index in batch]
        tokens, mask = (pad(each).to(model.device) for each in (rows, list(map(torch.ones_like, rows))))
        written = model.generate(
            tokens, attention_mask=mask, generation_config=work.generation_config(**options)
        )
        outputs |= zip(batch, map(work.until_stop, written[:, tokens.shape[1] :].tolist()), strict=True)
    return [outputs[index] for index in range(len(order))]


def continuous_batching(model: Model, work: Work) -> Outputs:
    """Its cache is given the room that the work needs. By default it takes most of the free memory."""
    page = 64
    pages = sum(-(-(len(prompt) + work.max_new_tokens) // page) for prompt in work.prompts)
    batching = transformers.ContinuousBatchingConfig(
        page_size=page, num_blocks=pages + 8, max_batch_tokens=2048
    )
    results = model.generate_batch(list(work.prompts), work.generation_config(), batching)
    by_prompt = {tuple(result.prompt_ids): result.generated_tokens for result in results.values()}
    return [work.until_stop(by_prompt.get(tuple(prompt), [])) for prompt in work.prompts]


def _by_ctranslate2(engine: Any, tokenizer: Any, work: Work, batch_size: int, common: int) -> Outputs:
    rows = [tokenizer.convert_ids_to_tokens(prompt) for prompt in work.prompts]
    results = engine.generate_batch(
        [row[common:] for row in rows],
        static_prompt=rows[0][:common] or None,
        max_batch_size=batch_size,
        beam_size=work.beams,
        max_length=work.max_new_tokens,
        end_token=list(work.stops),
        include_prompt_in_result=False,
    )
    return [result.sequences_ids[0] for result in results]


def ctranslate2_peer(
    model: Path, converted: Path, work: Work, precision: str = "float32"
) -> dict[str, Decoder]:
    """Return it at the fastest of its settings on this machine, each of which is tried once."""
    # It applies where CTranslate2 uses MKL, which is on Intel's processors.
    os.environ.setdefault("CT2_PACKED_GEMM", "1")
    import ctranslate2

    if not converted.exists():
        ctranslate2.converters.TransformersConverter(str(model)).convert(
            str(converted), quantization="float32"
        )
    tokenizer, threads = transformers.AutoTokenizer.from_pretrained(model), torch.get_num_threads()
    columns = zip(*(prompt[:-1] for prompt in work.prompts), strict=False)
    common = next((place for place, column in enumerate(columns) if len(set(column)) > 1), 0)
    tried: dict[str, Decoder] = {}
    for workers in sorted({1, threads}):
        engine = ctranslate2.Generator(
            str(converted), compute_type=precision, inter_threads=workers, intra_threads=threads // workers
        )
        # It has set OpenMP's threads for the whole process, and so torch's.
        torch.set_num_threads(threads)
        for batches in (workers, 2 * workers):
            size = -(-len(work.prompts) // batches)
            name = f"CTranslate2 {precision}, {workers} x {threads // workers} threads, batches of {size}"
            tried[name] = partial(_by_ctranslate2, engine, tokenizer, batch_size=size, common=common)
    best = min(tried, key=lambda name: timed(partial(tried[name], work)).seconds)
    return {best: tried[best]}


def against(work: Work, peers: Mapping[str, Decoder], least_equal: float = 0.95) -> Comparison:
    """Rounding can break a near tie, and the rest of that output then differs, so not all need be equal."""

    def check(first: Outputs, second: Outputs) -> str:
        equal = sum(one == other for one, other in zip(first, second, strict=True))
        tokens = [sum(map(len, side)) for side in (first, second)]
        agreement = f"{equal} of {len(first)} outputs equal, {tokens[0]:,} tokens against {tokens[1]:,}"
        if equal < least_equal * len(first):
            raise Disagreement(f"only {agreement}")
        return f"{agreement}, {sum(len(row) == work.max_new_tokens for row in first)} cut off"

    # Packing, and any compiling for these very shapes, is not timed.
    for side in (ours, *peers.values()):
        side(work)
    search = f"{work.beams} beams" if work.beams > 1 else "greedy"
    return Comparison(
        work=f"{work.name}, {search}, {len(work.prompts)} prompts, up to {work.max_new_tokens} new tokens",
        ours=partial(timed, partial(ours, work)),
        peers={name: partial(timed, partial(peer, work)) for name, peer in peers.items()},
        check=check,
        flops=work.flops,
        precision=str(work.model.dtype).removeprefix("torch."),
    )
