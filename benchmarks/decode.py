"""Greedy decoding beside `model.generate`, on WMT22 sources with a tuned model that stops by itself.

The model is tuned to repeat its source, so that its outputs are as long as real sentences. One this small
cannot learn to translate in a minute: it loops up to the limit, which would flatter a decoder that drops
finished rows. Every side gets the same token ids. Loading and tokenising are not timed.
"""

import contextlib
import math
import shutil
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
import transformers

from benchmarks.harness import LANGUAGES, Comparison, Disagreement, Setup, named_pairs, timed
from benchmarks.samples import save_tiny, spread
from taiyaku.config.decoding import Decode
from taiyaku.config.stage import Job
from taiyaku.config.training import Training
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair, write_corpus
from taiyaku.data.digests import cache_folder, digest_json
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.loading import load_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.files.weights import Model
from taiyaku.models.generation.decoder import decode
from taiyaku.models.prompts import prompt_template, render_prompt
from taiyaku.translation.training import finetune

MODEL = "EleutherAI/pythia-70m"
DIRECTION = "en-ja"
TUNING_SENTENCES = 96
TUNING = Training(batch_size=8, learning_rate=2e-5, warmup=0.1, evaluations=1)
SOURCES = 96
# Above the longest source, but low enough that an output which never ends does not decide the ratio.
MAX_NEW_TOKENS = 80
# Also the fastest for sorted prompts on two cores, ahead of 8, 16 and all at once.
PEER_BATCH = 32

Outputs = list[list[int]]


@dataclass(frozen=True)
class Work:
    model: Model
    """On any device, with any weights."""
    prompts: Sequence[list[int]]
    stops: Collection[int]
    max_new_tokens: int

    def until_stop(self, tokens: list[int]) -> list[int]:
        return tokens[: next((place for place, token in enumerate(tokens) if token in self.stops), None)]


def ours(work: Work) -> Outputs:
    outputs = decode(work.model, work.prompts, work.stops, Decode(max_new_tokens=work.max_new_tokens))
    return [output.tokens for output in outputs]


def generate(work: Work, by_length: bool = False, batch_size: int = PEER_BATCH, **options: object) -> Outputs:
    order = list(range(len(work.prompts)))
    if by_length:
        order.sort(key=lambda index: -len(work.prompts[index]))
    config = transformers.GenerationConfig(
        max_new_tokens=work.max_new_tokens, eos_token_id=list(work.stops), pad_token_id=0, **options
    )
    pad = partial(torch.nn.utils.rnn.pad_sequence, batch_first=True, padding_side="left")
    outputs: dict[int, list[int]] = {}
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        rows = [torch.tensor(work.prompts[index]) for index in batch]
        tokens, mask = (pad(each).to(work.model.device) for each in (rows, list(map(torch.ones_like, rows))))
        written = work.model.generate(tokens, attention_mask=mask, generation_config=config)
        outputs |= zip(batch, map(work.until_stop, written[:, tokens.shape[1] :].tolist()), strict=True)
    return [outputs[index] for index in range(len(order))]


# `generate_batch`, the library's continuous batching, fails on GPT-NeoX in Transformers 5.27.
PEERS: dict[str, Callable[[Work], Outputs]] = {
    f"generate, batches of {PEER_BATCH} in file order": generate,
    f"generate, batches of {PEER_BATCH} sorted by length": partial(generate, by_length=True),
}


def against_generate(
    work: Work, peers: Mapping[str, Callable[[Work], Outputs]] = PEERS, least_equal: float = 0.95
) -> Comparison:
    """Rounding can break a near tie, and the rest of that output then differs, so not all need be equal."""

    def check(first: Outputs, second: Outputs) -> str:
        equal = sum(one == other for one, other in zip(first, second, strict=True))
        tokens = [sum(map(len, side)) for side in (first, second)]
        agreement = f"{equal} of {len(first)} outputs equal, {tokens[0]:,} tokens against {tokens[1]:,}"
        if equal < least_equal * len(first):
            raise Disagreement(f"only {agreement}")
        return f"{agreement}, {sum(len(row) == work.max_new_tokens for row in first)} cut off"

    for side in (ours, *peers.values()):
        side(replace(work, prompts=work.prompts[:2], max_new_tokens=2))
    return Comparison(
        work=f"{len(work.prompts)} prompts, up to {work.max_new_tokens} new tokens",
        ours=partial(timed, partial(ours, work)),
        peers={name: partial(timed, partial(peer, work)) for name, peer in peers.items()},
        check=check,
    )


def tuned_model(start: Path, texts: Sequence[str], template: str, scratch: Path, kept: Path) -> Path:
    """Tune a model to repeat, with the stage `finetune`, unless an earlier run has left it in `kept`."""
    settings = finetune.StageSettings(training=TUNING, prompts={DIRECTION: template}, max_length=256, seed=0)
    folder = kept / digest_json([str(start), settings.model_dump(), texts])[:16]
    if folder.exists():
        return folder
    for part, rows in {"train": texts, "dev": texts[:1]}.items():
        (scratch / part).mkdir()
        write_corpus((Pair(text, text) for text in rows), scratch / part, LANGUAGES)
    draft = folder.with_suffix(".part")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    job = Job(draft, scratch, {"model": [start], "pairs": [scratch]}, checkpoint_seconds=math.inf)
    with contextlib.redirect_stdout(sys.stderr):
        finetune.run(settings, job)
    return draft.rename(folder)


def load_work(setup: Setup) -> Work:
    if setup.tiny:
        start, kept = save_tiny(setup.folder / "start", "gpt_neox"), setup.folder / "tuned"
        seen = unseen = synthetic_pairs("dev")[:4]
    else:
        start, kept, pairs = locate_model(MODEL)[0], cache_folder() / "benchmarks", named_pairs("wmt22")
        # The set's two directions are different texts.
        seen = spread([pair for pair in pairs if pair.direction != DIRECTION], TUNING_SENTENCES)
        unseen = spread([pair for pair in pairs if pair.direction == DIRECTION], SOURCES)
    template = prompt_template("en", "ja", {})
    folder = tuned_model(start, [pair.first for pair in seen], template, setup.folder, kept)
    tokenizer = Tokenizer(folder)
    prompts = tokenizer.encode([render_prompt(template, pair.first) for pair in unseen])
    model = load_model(folder, torch.float32).eval()
    return Work(model, prompts, tokenizer.stops, 6 if setup.tiny else MAX_NEW_TOKENS)


def comparisons(setup: Setup) -> Iterator[Comparison]:
    yield against_generate(load_work(setup))
