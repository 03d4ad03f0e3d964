"""Decoding beside CTranslate2 and `model.generate`, on WMT22 sources, with a GPT-NeoX model and a Llama.

The first is tuned to repeat its source, so that its outputs are as long as real sentences. One this small
cannot learn to translate in a minute: it loops up to the limit, which would flatter a decoder that drops
finished rows. Every side gets the same token ids. Loading and tokenising are not timed.
"""

import contextlib
import math
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch

from benchmarks.decoders import Work, against, ctranslate2_peer, generate
from benchmarks.harness import LANGUAGES, Comparison, Setup, named_pairs
from benchmarks.samples import save_tiny, spread
from taiyaku.config.stage import Job
from taiyaku.config.training import Training
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair, write_corpus
from taiyaku.data.digests import cache_folder, digest_json
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.loading import load_for_inference, load_model
from taiyaku.models.files.tokenizer import Tokenizer
from taiyaku.models.generation.chat import PromptEncoder
from taiyaku.models.prompts import prompt_template, render_prompt
from taiyaku.translation.training import finetune

MODEL = "EleutherAI/pythia-70m"
LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
DIRECTION = "en-ja"
TUNING_SENTENCES = 96
TUNING = Training(batch_size=8, learning_rate=2e-5, warmup=0.1, evaluations=1)
SOURCES = 96
# Above the longest source, but low enough that an output which never ends does not decide the ratio.
MAX_NEW_TOKENS = 80
# Also the fastest for sorted prompts on two cores, ahead of 8, 16 and all at once.
PEER_BATCH = 32
BEAMS = 4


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


def _sources(setup: Setup, count: int) -> list[str]:
    if setup.tiny:
        return [pair.first for pair in synthetic_pairs("dev")[:4]]
    return [
        pair.first
        for pair in spread([each for each in named_pairs("wmt22") if each.direction == DIRECTION], count)
    ]


def neox_work(setup: Setup) -> tuple[Path, Work]:
    if setup.tiny:
        start, kept = save_tiny(setup.folder / "start", "gpt_neox"), setup.folder / "tuned"
        seen = _sources(setup, 0)
    else:
        start, kept = locate_model(MODEL)[0], cache_folder() / "benchmarks"
        # The set's two directions are different texts.
        others = [pair.first for pair in named_pairs("wmt22") if pair.direction != DIRECTION]
        seen = spread(others, TUNING_SENTENCES)
    template = prompt_template("en", "ja", {})
    folder = tuned_model(start, seen, template, setup.folder, kept)
    tokenizer, limit = Tokenizer(folder), 6 if setup.tiny else MAX_NEW_TOKENS
    prompts = tokenizer.encode([render_prompt(template, source) for source in _sources(setup, SOURCES)])
    return folder, Work("pythia-70m", load_for_inference(folder, "float32"), prompts, tokenizer.stops, limit)


def llama_work(setup: Setup, precision: str = "float32") -> tuple[Path, Work]:
    folder = save_tiny(setup.folder / "llama", "llama") if setup.tiny else locate_model(LLAMA)[0]
    encoder = PromptEncoder(folder, True)
    prompts = encoder.encode([f"Translate into German: {source}" for source in _sources(setup, SOURCES // 2)])
    model = load_for_inference(folder, precision)
    return folder, Work("SmolLM2-135M-Instruct", model, prompts, encoder.stops, 6 if setup.tiny else 32)


def with_beams(work: Work) -> Work:
    """The engines end a beam search by different rules, so for equal work no output may end early."""
    never = {work.model.config.vocab_size - 1}
    limit = min(32, work.max_new_tokens)
    return replace(
        work,
        prompts=spread(work.prompts, min(24, len(work.prompts))),
        stops=never,
        max_new_tokens=limit,
        beams=BEAMS,
    )


def comparisons(setup: Setup) -> Iterator[Comparison]:
    folder, work = neox_work(setup)
    plain = partial(generate, load_model(folder, torch.float32).eval(), batch_size=PEER_BATCH)
    yield against(
        work,
        {
            f"generate, batches of {PEER_BATCH} in file order": plain,
            f"generate, batches of {PEER_BATCH} sorted by length": partial(plain, by_length=True),
            **ctranslate2_peer(folder, setup.folder / "neox.ct2", work),
        },
    )
    yield against(
        with_beams(work), ctranslate2_peer(folder, setup.folder / "neox.ct2", with_beams(work)), 0.8
    )
    folder, work = llama_work(setup)
    for each in (work, with_beams(work)):
        yield against(each, ctranslate2_peer(folder, setup.folder / "llama.ct2", each), 0.8)
