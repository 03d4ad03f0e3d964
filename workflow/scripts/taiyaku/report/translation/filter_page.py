"""Stage: write what the filter read, dropped and caught as Markdown, for choosing a band."""

import json
import math
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from pydantic import Field

from taiyaku.config.base import Settings
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.data.corpus import Corpus
from taiyaku.data.digests import SIMILARITIES
from taiyaku.report.markdown import bullets, escape, paragraph

STAGE = Stage("filter_page", version=1)

_LONGEST_BAR = 50
_LONGEST_SAMPLE = 200


def unit_of(facts: Facts) -> str:
    if facts.get("translated"):
        return "synthetic pairs"
    return "texts" if len(facts.get("languages", ())) == 1 else "pairs"


def filter_summary(facts: Facts) -> list[str]:
    """Return the blocks of the summary, from the facts that the filter recorded."""
    blocks = []
    if facts.get("synthetic"):
        blocks.append(
            paragraph(
                "**The corpus is synthetic.** A small phrase grammar wrote it, so the scores below show that"
                " the workflow runs, and say nothing about the quality of real translation."
            )
        )
    lines = [f"{escape(facts['label'])}: read {facts['read']:,} {unit_of(facts)} and kept {facts['kept']:,}."]
    dropped = [
        f"{count:,} {escape(reason.replace('_', ' '))}" for reason, count in facts["dropped"].items() if count
    ]
    if dropped:
        lines.append(f"Dropped: {', '.join(dropped)}.")
    caught = [
        f"{count - facts['planted_kept'].get(kind, 0):,} of {count:,} {escape(kind)}"
        for kind, count in facts.get("planted", {}).items()
    ]
    if caught:
        lines.append(f"Planted pairs that the filter caught: {', '.join(caught)}.")
    lines += [f"Warning: {escape(warning)}" for warning in facts.get("warnings", [])]
    return [*blocks, bullets(lines)]


def _histogram(edges: Sequence[float], counts: Sequence[int], band: Sequence[float]) -> str:
    total, tallest, below = sum(counts), max(counts), 0
    width = max(len("pairs"), len(f"{tallest:,}"))
    lines = [f"{'from':>6}  {'below':>6}  {'pairs':>{width}}"]
    for (low, high), count in zip(pairwise(edges), counts, strict=True):
        if below or count:
            mark = "." if high <= band[0] or low >= band[1] else "#"
            # The last bin includes 1, so a band that ends there leaves some of it out.
            if mark == "#" and (low < band[0] or high > band[1] or high == band[1] == edges[-1]):
                mark = "+"
            bar = mark * math.ceil(_LONGEST_BAR * count / tallest)
            lines.append(f"{low:6.3f}  {below / total:6.1%}  {count:{width},}  {bar}".rstrip())
        below += count
    return "\n".join(["```text", *lines, "```"])


def _shown(text: str) -> str:
    # A crawl holds control characters, which a terminal would obey.
    plain = "".join(
        "\ufffd" if unicodedata.category(each) == "Cc" else each for each in " ".join(text.split())
    )
    return escape(plain[:_LONGEST_SAMPLE]) + "..." * (len(plain) > _LONGEST_SAMPLE)


def similarity_summary(described: Mapping[str, Any], languages: Sequence[str]) -> list[str]:
    """Return the blocks that show the histogram and the samples of `describe_similarities`."""
    low, high = described["band"]
    blocks = [
        "## Similarities",
        paragraph(
            f"The band keeps pairs from {low:g} up to, but not including, {high:g}. Bars of `#` are inside"
            " it, bars of `.` outside, and bars of `+` partly inside. Samples are taken at even steps of"
            " similarity, however common each is."
        ),
        _histogram(described["edges"], described["counts"], described["band"]),
    ]
    for zone, samples in described["samples"].items():
        lines = [
            # Rounded down, or a pair just under the band would seem to be on its edge.
            f"- {math.floor(sample['similarity'] * 1000) / 1000:.3f}\n"
            f"  - {first}: {_shown(sample['first'])}\n  - {second}: {_shown(sample['second'])}"
            for sample in samples
            for first, second in [sample.get("languages", languages)]
        ]
        blocks += [f"## {zone.capitalize()} the band", "\n".join(lines) or "No pair."]
    return blocks


class StageSettings(Settings):
    corpora: list[str] = Field(["filtered"])
    """The name of each folder after --corpus."""


def run(settings: StageSettings, job: Job) -> Facts:
    blocks = []
    for name, corpus in zip(settings.corpora, job.inputs["corpus"], strict=True):
        blocks.append("# Corpus filter" + f": {escape(name)}" * (len(settings.corpora) > 1))
        blocks += filter_summary(read_record(corpus)["facts"])
        if (corpus / SIMILARITIES).exists():
            blocks += similarity_summary(
                json.loads((corpus / SIMILARITIES).read_bytes()), Corpus(corpus).languages
            )
    (job.out / "filter.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")
    return {}
