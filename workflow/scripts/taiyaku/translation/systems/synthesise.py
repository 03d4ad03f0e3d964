"""Stage: translate one shard of monolingual text, line by line, into synthetic pairs."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.datasets import Trust
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Pair, write_corpus
from taiyaku.data.destinations import Destination
from taiyaku.data.languages.sides import contradiction
from taiyaku.models.files.folder import read_notes
from taiyaku.models.files.tokenizer import declared_settings
from taiyaku.models.generation.back_ends import open_generator
from taiyaku.models.generation.generator import Answering, Continuing, Manner
from taiyaku.translation.systems.segments import Translation
from taiyaku.translation.systems.translate import Translator, source_translator, tuned_translator
from taiyaku.translation.training.prompts import extract_answer, render_prompt

STAGE = Stage("synthesise", version=1, stored=True, trains=True)

LINES_PER_CHECKPOINT = 1000


class StageSettings(Settings):
    direction: str
    prompt: str
    """For a causal model that has none of its own."""
    prefix: str | None = None
    decode: Decode = Decode()
    trust: Trust = ()
    shard: int
    shards: int


def _open(model: Path, settings: StageSettings, manner: Manner) -> Translator:
    is_converted = (model / "model.bin").exists()
    if (notes := read_notes(model)) and notes.prompts:
        return tuned_translator(model, settings.direction, manner)
    if is_converted or json.loads((model / "config.json").read_bytes()).get("is_encoder_decoder"):
        return source_translator(model, settings.direction, settings.prefix, manner)
    chats = (model / "chat_template.jinja").exists() or "chat_template" in declared_settings(model)
    generator = open_generator(model, Answering(True) if chats else Continuing(one_line=True), manner)
    template = generator.bare(settings.prompt)
    return Translator(generator, lambda source: render_prompt(template, source), extract_answer)


def _check_first(translations: list[Translation], settings: StageSettings) -> None:
    """A model that runs on, copies or writes another language shows it at once. Hours would be wasted."""
    if 2 * (cut := sum(each.truncated for each in translations)) > len(translations):
        raise UserError(
            f"translate.model: {cut:,} of its first {len(translations):,} outputs were cut off; raise "
            "translate.decode.max_new_tokens, give shorter lines, or take a model that ends its outputs"
        )
    found = contradiction([each.hypothesis for each in translations], language_pair(settings.direction)[1])
    if found and found.is_certain and "languages" not in settings.trust:
        raise UserError(
            f"translate.model: its output for {settings.direction} {found.message.partition(', so its')[0]}; "
            "give a model for that direction, or the corpus `trust: [languages]`"
        )


def run(settings: StageSettings, job: Job) -> Facts:
    corpus, manner = Corpus(job.input("text")), Manner(settings.decode, job.micro_batch, job.label)
    start, stop = (len(corpus) * shard // settings.shards for shard in (settings.shard, settings.shard + 1))
    lines = (
        line for row in corpus.rows(None, start, stop) for line in row.texts[0].splitlines() if line.strip()
    )
    translator = cache(lambda: _open(job.input("model"), settings, manner))
    facts = {"lines": 0, "resumed": 0, "truncated": 0}

    def pairs() -> Iterator[Pair]:
        while sources := list(islice(lines, LINES_PER_CHECKPOINT)):
            saved = job.work / f"{facts['lines']}.json"
            if saved.exists():
                facts["resumed"] += len(sources)
            else:
                translations = translator()(sources)
                if not facts["lines"]:
                    _check_first(translations, settings)
                Destination(saved, option="").write_text(json.dumps(translations))
            facts["lines"] += len(sources)
            for source, (_, hypothesis, truncated) in zip(
                sources, json.loads(saved.read_bytes()), strict=True
            ):
                # Half a translation would teach a model to stop early.
                facts["truncated"] += truncated
                if not truncated:
                    yield Pair(source, hypothesis)

    write_corpus(pairs(), job.out, language_pair(settings.direction))
    return facts
