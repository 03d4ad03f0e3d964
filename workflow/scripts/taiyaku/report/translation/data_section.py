"""What the filter dropped, the corpus's similarities, the sets' sizes, and their overlap with training."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from taiyaku.config.base import VARIANT
from taiyaku.config.stage import Facts, read_record
from taiyaku.config.translation import Translation
from taiyaku.data.corpus import Corpus
from taiyaku.data.digests import SIMILARITIES
from taiyaku.report.blocks import Block, Cell, Figure, Note, Paragraph, Section, Table, file_name, quoted
from taiyaku.report.figures import BLUE, GREY, new_panels
from taiyaku.report.records import FinishedRun, Work, all_work, filtered_corpora
from taiyaku.report.translation.filter_page import unit_of
from taiyaku.stats.tables import read_table
from taiyaku.translation.corpus.select_pairs import IN_ANOTHER
from taiyaku.translation.training.coverage import HEADER, Coverage

_REASONS = {
    "empty": "an empty side",
    "duplicate": "repeats of another pair",
    "below_band": "below the similarity band",
    "above_band": "above the similarity band",
    "in_an_earlier_corpus": "already in an earlier corpus",
    "truncated": "its translation was cut off",
    "unanswered": "the model gave no translation",
    "held_out": "shares a side with a held-out set",
}


def _count(number: int, bold: bool = False) -> Cell:
    return Cell(f"{number:,}", number, bold=bold)


def _percent(part: int, whole: int) -> str:
    """Never round a few to none, or most to all."""
    text = f"{part / whole:.1%}"
    return "<0.1%" if part and text == "0.0%" else ">99.9%" if part < whole and text == "100.0%" else text


def reason_in_words(reason: str) -> str:
    return _REASONS.get(reason, reason.replace("_", " "))


def _filter_blocks(facts: Facts) -> Iterator[Block]:
    read, kept = facts["read"], facts["kept"]
    text = f"The filter kept {kept:,} of the {read:,} {unit_of(facts)} in {facts['label']}."
    if caught := [
        f"{count - facts['planted_kept'].get(kind, 0):,} of {count:,} {kind}"
        for kind, count in facts["planted"].items()
    ]:
        text += f" Of the faulty pairs planted in this synthetic corpus, it caught {', '.join(caught)}."
    yield Paragraph(text)
    dropped = {f"Dropped: {reason_in_words(reason)}": count for reason, count in facts["dropped"].items()}
    rows = [
        [Cell(step), _count(count, step == "Kept"), Cell(_percent(count, read), 100 * count / read)]
        for step, count in {"Read": read, **dropped, "Kept": kept}.items()
    ]
    notes = ["A pair counts under the first step that drops it."]
    yield Table(
        "data.filter", "What each step of the filter dropped.", ["Step", "Pairs", "Share"], rows, notes
    )


def _histogram(described: Mapping[str, Any], encoder: str) -> Figure:
    edges, counts, (low, high) = described["edges"], described["counts"], described["band"]
    figure, (linear, logarithmic) = new_panels(2, height=2.0)
    for axes in (linear, logarithmic):
        axes.stairs(counts, edges, fill=True, color=GREY)
        axes.axvspan(low, min(high, 1), color=BLUE, alpha=0.13, linewidth=0, zorder=0)
        for edge in (low, high) if high <= 1 else (low,):
            axes.axvline(edge, color=BLUE, linewidth=0.8)
        axes.set(xlabel="Cosine similarity", xlim=(min(edges[0], low) - 0.02, 1.02))
    linear.set_ylabel("Pairs")
    linear.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    logarithmic.set(yscale="log", ylabel="Pairs (log scale)", ylim=(0.5, max(10, 1.5 * max(counts))))
    logarithmic.yaxis.set_minor_locator(NullLocator())
    for axes in (linear, logarithmic):
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    caption = (
        f"The similarity of each pair's two sides, by {encoder}. The shaded band is kept: from {low:g} up to,"
        f" but not including, {high:g}."
    )
    alt = f"Histogram of the similarities of {sum(counts):,} pairs, with the band from {low:g} to {high:g}."
    return Figure("data.similarities", caption, alt, figure)


def _samples(described: Mapping[str, Any], languages: Sequence[str]) -> Table:
    rows = [
        [
            Cell(zone),
            # Rounded down, or a pair just under the band would seem to be on its edge.
            Cell(f"{math.floor(sample['similarity'] * 1000) / 1000:.3f}", sample["similarity"]),
            *(
                Cell(quoted(sample[side]), language=code)
                for side, code in zip(("first", "second"), sample.get("languages", languages), strict=True)
            ),
        ]
        for zone, samples in described["samples"].items()
        for sample in samples
    ]
    notes = ["Samples are taken at even steps of similarity, however common each is."]
    notes += [f"No pair is {zone} the band." for zone, samples in described["samples"].items() if not samples]
    caption = "Sample pairs from below, inside and above the band."
    sides = languages if len(languages) == 2 else ["One side", "The other"]
    return Table("data.samples", caption, ["Band", "Similarity", *sides], rows, notes, 4, folded=True)


def _encoder(config: Translation, name: str | None) -> str:
    encoders = {
        entry.own_filter(each.filter).encoder
        for each in config.combinations.values()
        for own, entry in each.named_corpora.items()
        if name in (own, None)
    } - {None}
    return str(encoders.pop()) if len(encoders) == 1 else "this corpus's encoder"


def _corpus(run: FinishedRun) -> list[Block]:
    if not (config := run.study.translation):
        return []
    corpora, sections, overview = filtered_corpora(run), list[Block](), list[list[Cell | str]]()
    for suffix, folder in corpora.items():
        facts, languages = read_record(folder)["facts"], Corpus(folder).languages
        blocks = list(_filter_blocks(facts))
        if (folder / SIMILARITIES).exists():
            described = json.loads((folder / SIMILARITIES).read_bytes())
            blocks += [
                _histogram(described, _encoder(config, facts.get("name"))),
                _samples(described, languages),
            ]
        if len(corpora) > 1:
            blocks = [
                replace(block, name=file_name(block.name + suffix), folded=not facts.get("name"))
                if isinstance(block, Table | Figure)
                else block
                for block in blocks
            ]
        if name := facts.get("name"):
            name += "".join(suffix.partition(VARIANT)[1:])
            sections.append(Section(name, blocks, folded=True))
            counts = map(_count, (facts["read"], facts["dropped"].get(IN_ANOTHER, 0), facts["kept"]))
            overview.append([name, facts["label"], " ".join(languages), unit_of(facts), *counts])
        else:
            sections.append(Section("Corpus" + f": {folder.name}" * (len(corpora) > 1), blocks))
    if not overview:
        return sections
    header = ["Corpus", "Data", "Languages", "Of", "Read", "In an earlier corpus", "Kept"]
    notes = ["A row of many languages counts as a pair of its first language with each other one."]
    table = Table("data.corpora", "What the filter kept of each corpus.", header, overview, notes, 4)
    return [Section("Corpora", [table, *sections])]


def _overlap_blocks(work: Work) -> list[Block]:
    found = read_table(work.folder / "overlap.tsv")
    rows: list[list[Cell | str]] = []
    for row in found:
        segments = int(row["segments"])
        counts = [
            Cell(f"{count:,} ({_percent(count, segments)})" if count else "0", count)
            for count in (int(row["exact"]), int(row["ngram"]))
        ]
        rows.append([row["test_set"], row["language"], row["training_data"], _count(segments), *counts])
    texts = []
    for key, what in {"exact": "a whole segment", "ngram": "a segment, whole or in part"}.items():
        most = max(found, key=lambda row: int(row[key]) / int(row["segments"]))
        count, segments = int(most[key]), int(most["segments"])
        texts.append(
            f"The largest {'exact' if key == 'exact' else 'n-gram'} overlap is {_percent(count, segments)}:"
            f" {count:,} of the {segments:,} {most['language']} segments of {most['test_set']},"
            f" in {most['training_data']}."
            if count
            else f"No training data holds {what} of a test set."
        )
    notes = [
        "Exact: the segment is a side of a training pair. N-gram: it is, or it shares a run of"
        f" {work.facts['run_length']} characters with one, which is about eight English words (a Chinese,"
        " Japanese or Korean character counts as several), or most of its length if it is short. Both ignore"
        " case, width, white space and punctuation. Training data is counted after filtering. What the base"
        " model saw before is unknown."
    ]
    header = ["Test set", "Language", "Training data", "Segments", "Exact", "N-gram"]
    caption = "Test segments that the training data holds."
    return [
        Paragraph(" ".join(texts)),
        Table("data.overlap", caption, header, rows, notes, 3, len(rows) > 12),
    ]


def _set_row(work: Work) -> list[Cell | str]:
    facts, settings = work.facts, work.record["settings"]
    dropped = facts.get("dropped", {})
    if work.stage == "import_pairs":
        use = {"train": "training or dev"}.get(settings["role"], settings["role"])
        name, read, kept = facts["label"], facts["read"], facts["kept"]
        name += f" at revision {facts['revision']}" if "revision" in facts else ""
    elif work.stage == "split":
        use, name, read, kept = (
            "split off",
            work.folder.name,
            facts["corpus"],
            facts["kept"],
        )
    elif work.stage == "sft_pairs":
        overlaps = facts["overlaps"] if settings["decontaminate"] else {}
        dropped = {f"sharing a side with a {kind} set": count for kind, count in overlaps.items()}
        use, name, kept = "tuning", work.folder.name, facts["kept"]
        read = kept + sum(dropped.values())
    elif work.stage == "dev_pairs":
        use, name, read, kept = "choosing", settings["key"], facts["read"], facts["kept"]
    elif work.stage == "instances":
        use, name = "instructions", f"{work.folder.name}: {facts['name']}"
        read, kept = facts["read"], facts["kept"]
    else:
        use, name = "neurons", f"{work.folder.name}: {settings['source']['label']}"
        read, kept = facts["lines"], facts["identify"] + facts["held_out"]
    reasons = ", ".join(f"{count:,} {reason.replace('_', ' ')}" for reason, count in dropped.items() if count)
    return [use, name, reasons, _count(read), _count(kept)]


def _sets(run: FinishedRun) -> Table:
    stages = ("import_pairs", "split", "dev_pairs", "sft_pairs", "instances", "language_text")
    rows = [
        row
        for stage in stages
        for row in sorted(map(_set_row, all_work(run, stage)), key=lambda row: str(row[0]))
        if row[0] != "corpus"
    ]
    header = ["Use", "Data", "Left out", "Read", "Used"]
    is_multiway = run.study.translation and run.study.translation.means
    notes = ["Sets that are read count pairs, and the others rows, which may hold several."] * bool(
        is_multiway
    )
    return Table("data.sets", "The size of each data set.", header, rows, notes, 3, folded=len(rows) > 12)


def _coverage(work: Work) -> Table:
    rows = [Coverage(**each).cells() for each in work.facts["coverage"]]
    cells: list[list[Cell | str]] = [
        [*row[:2], *(Cell(text, float(text.rstrip("%"))) for text in row[2:])] for row in rows
    ]
    notes = [
        "On a sample of the corpus. Characters are counted without white space, and a lost "
        "one is not given back by decoding."
    ]
    return Table(
        "data.tokens", "How the starting model's tokenizer writes each language.", HEADER, cells, notes, 2
    )


def sections(run: FinishedRun) -> list[Section]:
    warnings = dict.fromkeys(
        # A warning about instances does not name its set.
        f"{work.facts['name']}: {warning}" if work.stage == "instances" else warning
        for work in all_work(run)
        for warning in work.facts.get("warnings", [])
    )
    blocks: list[Block] = [
        *(Note(warning, warning=True) for warning in warnings),
        *_corpus(run),
        *(Section("Overlap with training", _overlap_blocks(work)) for work in all_work(run, "overlap")),
        *(Section("Tokenizer", [_coverage(work)]) for work in all_work(run, "coverage")),
        Section("Sets", [_sets(run)]),
    ]
    return [Section("Data", blocks)]
