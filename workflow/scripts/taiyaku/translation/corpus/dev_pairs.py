"""Stage: take the pairs that a test set shares out of a dev set, so that no choice is made on test data."""

from collections.abc import Sequence
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage
from taiyaku.data.corpus import Corpus, write_corpus
from taiyaku.translation.corpus.repeats import HeldOut

STAGE = Stage(
    "dev_pairs",
    version=1,
    change="Segments that a test set shares now leave the dev set.",
    drops_from="dev set",
)


class StageSettings(Settings):
    key: str
    """Where the config names the set, below `translation`."""


def write_untested(dev: Path, tests: HeldOut, out: Path, languages: Sequence[str], name: str) -> Facts:
    """Write the dev pairs that share no side with a test set, and count the others."""
    corpus = Corpus(dev)
    read = len(corpus)
    untested = (row for row in corpus.rows(languages) if not tests.shares_a_side(row))
    kept = write_corpus(untested, out, languages)
    if not kept:
        raise UserError(
            f"translation.{name}: each of its {read:,} pairs shares a side with a test set, so none is left "
            "to choose a model by; give other dev data, such as `{split: dev}` with a size in split.dev"
        )
    note = f"{read - kept:,} of the {read:,} pairs of {name} share a side with a test set, and were left out"
    return {
        "read": read,
        "kept": kept,
        "dropped": {"tested": read - kept},
        "warnings": [note] * (kept < read),
    }


def run(settings: StageSettings, job: Job) -> Facts:
    dev = job.input("dev")
    # In the set's own order of columns, so that a set that loses nothing keeps its digest.
    languages = Corpus(dev).languages
    return write_untested(dev, HeldOut(job.inputs.get("tests", [])), job.out, languages, settings.key)
