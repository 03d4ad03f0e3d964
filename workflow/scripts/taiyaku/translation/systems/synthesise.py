"""Stage: translate one shard of monolingual text, line by line, into synthetic pairs."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import islice

from taiyaku.config.base import Settings, language_pair
from taiyaku.config.datasets import Trust
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, Pair, write_corpus
from taiyaku.data.destinations import Destination
from taiyaku.data.languages.sides import contradiction
from taiyaku.models.files.kinds import kind_of
from taiyaku.models.generation.generator import Manner, Translation
from taiyaku.models.generation.translator import Asking, open_translator

STAGE = Stage(
    "synthesise",
    version=2,
    change="A chat model gets its whole template, and a line that announces its translation is left out.",
    stored=True,
    trains=True,
    served_rule="synthesise_served",
)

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


def _check_first(translations: list[Translation], settings: StageSettings) -> None:
    """A model that runs on, copies or writes another language shows it at once. Hours would be wasted."""
    if 2 * (cut := sum(each.truncated for each in translations)) > len(translations):
        raise UserError(
            f"translate.model: {cut:,} of its first {len(translations):,} outputs were cut off; raise "
            "translate.decode.max_new_tokens, give shorter lines, or take a model that ends its outputs"
        )
    if 2 * (lacking := sum(bool(each.unanswered) for each in translations)) > len(translations):
        reason = next(each.unanswered for each in translations if each.unanswered)
        raise UserError(f"translate.model: {lacking:,} of its first {len(translations):,} lines {reason}")
    found = contradiction([each.hypothesis for each in translations], language_pair(settings.direction)[1])
    if found and found.is_certain and "languages" not in settings.trust:
        raise UserError(
            f"translate.model: its output for {settings.direction} {found.message.partition(', so its')[0]}; "
            "give a model for that direction, or the corpus `trust: [languages]`"
        )


def run(settings: StageSettings, job: Job) -> Facts:
    corpus, manner = (
        Corpus(job.input("text")),
        Manner(settings.decode, job.micro_batch, job.label, job.replies),
    )
    start, stop = (len(corpus) * shard // settings.shards for shard in (settings.shard, settings.shard + 1))
    lines = (
        line for row in corpus.rows(None, start, stop) for line in row.texts[0].splitlines() if line.strip()
    )
    asking = Asking(default_prompt=settings.prompt, prefix=settings.prefix)
    translator = cache(lambda: open_translator(job.input("model"), settings.direction, manner, asking))
    facts: Facts = {"lines": 0, "resumed": 0, "truncated": 0, "unanswered": 0}
    # A resumed job must count the requests of its earlier attempts, and their stored replies cost nothing.
    is_served = kind_of(job.input("model")) == "endpoint"

    def pairs() -> Iterator[Pair]:
        while sources := list(islice(lines, LINES_PER_CHECKPOINT)):
            saved = job.work / f"{facts['lines']}.json"
            if saved.exists() and not is_served:
                facts["resumed"] += len(sources)
            else:
                translations = translator()(sources)
                if not facts["lines"]:
                    _check_first(translations, settings)
                saved.unlink(missing_ok=True)
                Destination(saved, option="").write_text(json.dumps(translations))
            facts["lines"] += len(sources)
            for source, fields in zip(sources, json.loads(saved.read_bytes()), strict=True):
                _, hypothesis, truncated, unanswered = Translation(*fields)
                # Half a translation would teach a model to stop early.
                facts["truncated"] += truncated
                facts["unanswered"] += bool(unanswered)
                if not (truncated or unanswered):
                    yield Pair(source, hypothesis)

    write_corpus(pairs(), job.out, language_pair(settings.direction))
    return facts | (translator().facts if is_served else {})
