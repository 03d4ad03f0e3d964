"""Stage: the paper's tables of scores, and the rates of faulty outputs that a score alone would hide.

The stage writes them as Markdown, which is printed at the end of a run. The report shows the same tables.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

from taiyaku.config.base import Settings
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.stage import Facts, Job, Stage, read_record
from taiyaku.config.systems import THE_BASELINE, System
from taiyaku.report.blocks import Cell, Table, file_name
from taiyaku.report.markdown import bullets, escape, paragraph, table
from taiyaku.report.translation.filter_page import filter_summary
from taiyaku.report.translation.opponents import opponent_name, opponent_tables
from taiyaku.stats.comparisons import ALPHA, is_marked
from taiyaku.stats.tables import Row, read_table
from taiyaku.translation.scoring.claims import direction_name
from taiyaku.translation.scoring.compare import ZERO_SHOT
from taiyaku.translation.scoring.failed_training import failed_training, failure_notes
from taiyaku.translation.scoring.means import ALL_SETS, MEAN
from taiyaku.translation.scoring.measurement import note_in
from taiyaku.translation.scoring.metrics.faults import TRUNCATED
from taiyaku.translation.scoring.metrics.metric import NOTABLE_RATE
from taiyaku.translation.scoring.metrics.table import (
    FAULTS,
    METRICS,
)

STAGE = Stage(
    "translation_table",
    version=4,
    change="Stars use the adjusted p, faulty trainings and controls are named, and the tests against untuned "
    "and outside systems are shown.",
)

MOST_OPEN_DIRECTIONS = 6

Systems = Mapping[str, System]
"""By the name that rows give them."""
Faults = Mapping[tuple[str, str], Mapping[str, float]]
"""By system and direction, and then by rate."""


def distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _cell(row: Row | None, best: float) -> Cell:
    if row is None:
        return Cell("")
    score = float(row["score"])
    text = f"{score:.1f}" + (f" ± {float(row['seed_sd']):.1f}" if row["seed_sd"] else "")
    if failed_training(row):
        return Cell(f"{text} (failed)")
    above = bool(row["delta"]) and float(row["delta"]) > 0
    star = above and is_marked(row["p_adjusted"])
    return Cell(text, score, bold=score == best and best > 0, underline=above, star=star)


def is_mean(row: Row) -> bool:
    return MEAN in row["signature"]


def _signature(row: Row) -> dict[str, str]:
    return dict(field.partition(":")[::2] for field in row["signature"].split("|"))


def _caption(row: Row) -> str:
    """Name a table's metric and direction, and the setting that can double its scores."""
    metric = METRICS[row["metric"]]
    detail = f" ({metric.caption.format_map(_signature(row))})" if metric.caption else ""
    kind = ", zero-shot" * (ZERO_SHOT in row["signature"]) + ", as the mean over languages" * is_mean(row)
    return f"{metric.label}, {direction_name(row['direction'])}{kind}{detail}"


def _without_baseline(rows: Sequence[Row], systems: Systems) -> list[str]:
    """Say which rows of a table the baseline missed, as their marks mean something else."""
    covered = {row["test_set"] for row in rows if systems[row["system"]] == THE_BASELINE}
    missed = [row for row in rows if row["test_set"] not in covered]
    if not missed:
        return []
    text = f"No baseline for {', '.join(distinct(row['test_set'] for row in missed))}."
    if opponents := distinct(row["versus"] for row in missed if row["versus"]):
        text += f" The marks there compare with {' and '.join(opponents)}."
    return [text]


def _endless_opponents(rows: Sequence[Row], everything: Sequence[Row]) -> list[str]:
    opponents = {(row["test_set"], row["direction"], row["versus"]) for row in rows}
    names = distinct(
        f"{row['system']} on {row['test_set']}"
        for row in everything
        if row["metric"] == TRUNCATED.name
        and (row["test_set"], row["direction"], row["system"]) in opponents
        and float(row["score"]) >= NOTABLE_RATE
    )
    text = f"Marks flatter where {NOTABLE_RATE:.0f}% or more of the opponent's outputs were cut off"
    return [f"{text}: {', '.join(names)}."] if names else []


def _reference_counts(rows: Sequence[Row]) -> list[str]:
    counts = {row["test_set"]: _signature(row).get("nrefs", "1") for row in rows}
    several = [
        f"{name} ({'varying' if count == 'var' else count})" for name, count in counts.items() if count != "1"
    ]
    return [f"Scored against several references: {', '.join(several)}."] if several else []


def _members(rows: Sequence[Row]) -> list[str]:
    over = {row["test_set"]: _signature(row)["mean"].replace(",", ", ") for row in rows if is_mean(row)}
    notes = [f"{name} is the mean over {directions}." for name, directions in over.items()]
    return notes + ["In that, each direction is the mean over its test sets."] * (ALL_SETS in over)


def _combinations(systems: Iterable[System]) -> list[dict[str, str]]:
    """Return every combination of the values that these systems have."""
    labels: dict[str, list[str]] = defaultdict(list)
    for system in sorted(systems, key=lambda each: -len(each.values)):
        for key, label in system.values:
            labels[key].append(label)
    return [dict(zip(labels, each, strict=True)) for each in product(*map(distinct, labels.values()))]


def _score_table(
    rows: Sequence[Row], systems: Systems, formats: Sequence[str], notes: Sequence[str]
) -> Table:
    """Lay out one metric in one direction. A system stands in every row whose tuning and values it fits."""
    found = {(row["test_set"], row["system"]): row for row in rows}
    scored = [systems[name] for name in distinct(row["system"] for row in rows)]
    untuned = list(dict.fromkeys(system.kind for system in scored if not system.tuning))
    keys = list(_combinations(scored)[0])
    layout = []
    for tuning in distinct(system.tuning for system in scored if system.tuning) or [""]:
        own = [system for system in scored if system.tuning in (tuning, None)]
        for values in _combinations(own):
            named = {system.kind: system.name for system in own if not system.differences(values)}
            kinds = untuned + [System(format=name, tuning=tuning) for name in formats]
            labels = [*[tuning] * bool(formats), *(values.get(key, "") for key in keys)]
            layout.append((labels, [named.get(kind, "") for kind in kinds]))
    lines: list[list[Cell | str]] = []
    for test_set in distinct(row["test_set"] for row in rows):
        for labels, names in layout:
            if any(line := [found.get((test_set, name)) for name in names]):
                best = max(
                    (float(row["score"]) for row in line if row and not failed_training(row)), default=0
                )
                lines.append([test_set, *labels, *(_cell(row, best) for row in line)])
    # A format may be called anything, and two columns cannot share a name.
    header = ["Test set", *["Tuning"] * bool(formats), *keys]
    columns = [*header, *(system.name + " (system)" * (system.name in header) for system in untuned)]
    columns += [f"{name} (format)" if name in (*columns, THE_BASELINE.name) else name for name in formats]
    name = file_name("scores", rows[0]["metric"], rows[0]["direction"])
    return Table(name, _caption(rows[0]), columns, lines, notes, len(header))


def score_tables(
    rows: Sequence[Row], systems: Systems, formats: Sequence[str]
) -> dict[tuple[str, str], Table]:
    """Return the tables by metric and direction, from the rows of scores.tsv."""
    has_baseline = any(systems[row["system"]] == THE_BASELINE for row in rows)
    tables = {}
    for metric in distinct(row["metric"] for row in rows if row["metric"] not in FAULTS):
        for direction in distinct(row["direction"] for row in rows):
            own = [row for row in rows if (row["metric"], row["direction"]) == (metric, direction)]
            notes = [*failure_notes(own), *(_without_baseline(own, systems) if has_baseline else [])]
            notes += [*_endless_opponents(own, rows), *_reference_counts(own), *_members(own)]
            tables[metric, direction] = _score_table(own, systems, formats, notes)
    return tables


def legend(rows: Sequence[Row], systems: Systems) -> str:
    opponents = [systems[name] for name in distinct(row["versus"] for row in rows if row["versus"])]
    seeds = max((int(row["seeds"]) for row in rows), default=1)
    text = "The best score of a row is bold."
    if seeds > 1:
        text = f"A trained system has the mean of {seeds} seeds, ± their standard deviation. {text}"
    if opponents:
        names = distinct(
            f"{system.format} under the same tuning" if system.tuning else opponent_name(system.kind.name)
            for system in sorted(
                opponents,
                key=lambda each: (
                    each != THE_BASELINE,
                    not each.tuning,
                    each.format != ORIGINAL,
                    bool(each.outside),
                    list(systems).index(each.name),
                ),
            )
        )
        luck = f", {'and' if seeds > 1 else 'not'} the luck of the training seed"
        luck *= any(system.tuning for system in systems.values())
        text += (
            f" Each system is compared with {', or where that is missing with '.join(names)}."
            f" A score above it is underlined, and * marks one that is above it at p < {ALPHA}"
            " (paired bootstrap, two-sided, after Holm's correction). Tests and intervals cover the sampling"
            f" of test items{luck}. scores.tsv has the intervals and the raw"
            " p-values, and comparisons.tsv the other pairs."
        )
    return text


def notable_faults(rows: Sequence[Row]) -> Faults:
    """Give each system's highest rates over the test sets, so that many sets do not make many lines."""
    highest: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for row in rows:
        if (
            row["metric"] in FAULTS
            and row["score"]
            and not is_mean(row)
            and float(row["score"]) >= NOTABLE_RATE
        ):
            rates = highest[row["system"], row["direction"]]
            rates[row["metric"]] = max(float(row["score"]), rates.get(row["metric"], 0))
    return dict(highest)


def fault_table(rows: Sequence[Row]) -> Table | None:
    lines: list[list[Cell | str]] = [
        [*key, fault, Cell(f"{rate:.0f}%", rate)]
        for key, rates in notable_faults(rows).items()
        for fault, rate in rates.items()
    ]
    caption = f"Rates of {NOTABLE_RATE:.0f}% or more, each on the test set where it is highest"
    header = ["System", "Direction", "Fault", "Rate"]
    return Table("faults", caption, header, lines, text_columns=3) if lines else None


def unmeasured_faults(rows: Sequence[Row]) -> list[str]:
    """Say why a rate is missing, or counts less than it should."""
    systems = defaultdict(list)
    for row in rows:
        if note := note_in(row["signature"]):
            systems[row["test_set"], row["direction"], row["metric"], note].append(row["system"])
    return [
        f"{metric} on {test_set} {direction}{f' for {names[0]}' * (len(names) == 1)}: {note}."
        for (test_set, direction, metric, note), names in systems.items()
    ]


class StageSettings(Settings):
    systems: list[System]
    formats: list[str]
    """In column order."""
    corpora: list[str]
    """The name of each folder after --corpus."""
    pretrained: list[str]
    """The name of each folder after --pretrained."""


def _marked(cell: Cell) -> str:
    text = f"**{escape(cell.text)}**" if cell.bold else escape(cell.text)
    # GitHub shows <ins> underlined, and drops <u>.
    return (f"<ins>{text}</ins>" if cell.underline else text) + "*" * cell.star


def _markdown(block: Table) -> str:
    lines = [[_marked(cell) for cell in row] for row in block.cells()]
    return table([escape(name) for name in block.header], lines, block.text_columns)


def _score_blocks(scores: Table) -> list[str]:
    return [
        f"## {escape(scores.caption)}",
        _markdown(scores),
        *(paragraph(escape(note)) for note in scores.notes),
    ]


def _fault_notes(rows: Sequence[Row]) -> list[str]:
    blocks = []
    if faults := fault_table(rows):
        blocks += [f"{faults.caption}:", _markdown(faults)]
    if unmeasured := unmeasured_faults(rows):
        blocks.append(bullets(list(map(escape, unmeasured))))
    return ["## Faulty outputs", *blocks] if blocks else []


def render(
    rows: Sequence[Row],
    systems: Systems,
    formats: Sequence[str],
    corpora: Mapping[str, Facts],
    tokens_seen: Mapping[str, int],
    warnings: Sequence[str] = (),
    comparisons: Sequence[Row] = (),
) -> str:
    """Return the page. `corpora` and `tokens_seen` go by the names of their folders."""
    blocks = ["# Translation study"]
    for name, facts in corpora.items():
        blocks += ["## Corpus" + f": {escape(name)}" * (len(corpora) > 1), *filter_summary(facts)]
    if warnings:
        blocks += ["## Warnings", bullets([escape(warning) for warning in warnings])]
    if tokens_seen:
        lines = [[escape(name), f"{count:,}"] for name, count in tokens_seen.items()]
        blocks += ["## Continued pre-training", table(["Format", "Tokens seen"], lines, 1)]
    blocks += _fault_notes(rows)
    # The scores come last, because the end is what a terminal still shows.
    means = {row["direction"] for row in rows if is_mean(row)}
    if means and len({row["direction"] for row in rows} - means) > MOST_OPEN_DIRECTIONS:
        blocks.append(paragraph("The report and scores.tsv also have each direction alone."))
        rows = [row for row in rows if is_mean(row)]
    tables = score_tables(rows, systems, formats)
    differences = opponent_tables([*rows, *comparisons], systems)
    for key in sorted(tables, key=lambda key: key[1] in means):
        blocks += _score_blocks(differences[key]) if key in differences else []
        blocks += _score_blocks(tables[key])
    return "\n\n".join([*blocks, paragraph(legend(rows, systems))]) + "\n"


def run(settings: StageSettings, job: Job) -> Facts:
    def facts(names: Sequence[str], flag: str) -> dict[str, Facts]:
        folders = job.inputs.get(flag, [])
        return {name: read_record(folder)["facts"] for name, folder in zip(names, folders, strict=True)}

    tokens_seen = {
        name: each["tokens_seen"] for name, each in facts(settings.pretrained, "pretrained").items()
    }
    rows = read_table(job.input("scores"))
    records = (read_record(folder) for folder in job.inputs.get("warnings", []))
    warnings = distinct(warning for record in records for warning in record["facts"].get("warnings", []))
    systems = {system.name: system for system in settings.systems}
    corpora, comparisons = facts(settings.corpora, "corpus"), read_table(job.input("comparisons"))
    page = render(rows, systems, settings.formats, corpora, tokens_seen, warnings, comparisons)
    (job.out / "table.md").write_text(page, encoding="utf-8")
    return {"scores": len(rows)}
