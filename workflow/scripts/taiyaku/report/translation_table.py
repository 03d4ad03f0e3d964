"""Stage: the paper's table as Markdown, which is printed at the end of a run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts, Job, read_record
from taiyaku.config.scoring import BASELINE, RATES
from taiyaku.report.filter_summary import filter_summary
from taiyaku.report.markdown import bullets, escape, paragraph, table
from taiyaku.stats.significance import ALPHA
from taiyaku.stats.tables import read_table

Row = Mapping[str, str]

METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF"}
NOTABLE_RATE = 5.0


class StageSettings(Settings):
    formats: list[str]
    """In column order."""


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _cell(row: Row | None, best: float) -> str:
    if row is None:
        return ""
    score = float(row["score"])
    text = f"{score:.1f}"
    if score == best and best > 0:
        text = f"**{text}**"
    if row["delta"] and float(row["delta"]) > 0:
        # GitHub shows <ins> underlined, and drops <u>.
        text = f"<ins>{text}</ins>" + ("*" if float(row["p_value"]) < ALPHA else "")
    return text


def _heading(row: Row) -> str:
    """Name a table's metric and direction, and the setting that can double its scores."""
    name = METRIC_NAMES.get(row["metric"], row["metric"].upper())
    signature = dict(field.partition(":")[::2] for field in row["signature"].split("|"))
    detail = ""
    if row["metric"] == "bleu":
        detail = f" (tokenizer {signature['tok']})"
    elif row["metric"] == "comet":
        detail = f" ({escape(signature['model'])})"
    return f"## {name}, {row['direction'].replace('-', ' to ')}{detail}"


def _score_table(rows: Sequence[Row], formats: Sequence[str]) -> str:
    """Lay out one metric in one direction."""
    found = {(row["test_set"], row["system"]): row for row in rows}
    baseline = [BASELINE] if any(row["system"] == BASELINE for row in rows) else []
    tunings = _distinct(row["system"].partition(".")[2] for row in rows if row["system"] != BASELINE)
    lines = []
    for test_set in _distinct(row["test_set"] for row in rows):
        for tuning in tunings or [""]:
            systems = baseline + [f"{name}.{tuning}" for name in formats]
            line = [found.get((test_set, system)) for system in systems]
            if any(line):
                best = max(float(row["score"]) for row in line if row)
                lines.append([escape(test_set), escape(tuning), *(_cell(row, best) for row in line)])
    return table(["Test set", "Tuning", *baseline, *map(escape, formats)], lines, text_columns=2)


def _without_baseline(rows: Sequence[Row]) -> list[str]:
    """Say which rows of a table the baseline missed, as their marks mean something else."""
    covered = {row["test_set"] for row in rows if row["system"] == BASELINE}
    missed = [row for row in rows if row["test_set"] not in covered]
    if not missed:
        return []
    text = f"No baseline for {', '.join(map(escape, _distinct(row['test_set'] for row in missed)))}."
    if opponents := _distinct(f"`{row['versus']}`" for row in missed if row["versus"]):
        text += f" The marks there compare with {' and '.join(opponents)}."
    return [paragraph(text)]


def _legend(rows: Sequence[Row]) -> str:
    opponents = _distinct(row["versus"].partition(".")[0] for row in rows if row["versus"])
    text = "The best score of a row is **bold**."
    if opponents:
        names = [
            "the baseline" if name == BASELINE else f"`{name}` under the same tuning"
            for name in sorted(opponents, key=lambda name: (name != BASELINE, name != "original"))
        ]
        text += (
            f" Each system is compared with {', or where that is missing with '.join(names)}."
            f" A score above it is <ins>underlined</ins>, and * marks one that is above it at p < {ALPHA}"
            " (paired bootstrap, two-sided, before Holm's correction). Tests and intervals cover the sampling"
            " of test items, not the luck of the training seed. scores.tsv has the intervals and the adjusted"
            " p-values, and comparisons.tsv the other pairs."
        )
    return paragraph(text)


def _fault_notes(rows: Sequence[Row]) -> list[str]:
    """Give each system's highest rates over the test sets, so that many sets do not make many lines."""
    highest: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for row in rows:
        if row["metric"] in RATES and row["score"] and float(row["score"]) >= NOTABLE_RATE:
            rates = highest[row["system"], row["direction"]]
            rates[row["metric"]] = max(float(row["score"]), rates.get(row["metric"], 0))
    blocks = []
    if highest:
        lines = [
            [escape(system), direction, *(f"{rates[rate]:.0f}%" if rate in rates else "" for rate in RATES)]
            for (system, direction), rates in highest.items()
        ]
        blocks += [
            f"Rates of {NOTABLE_RATE:.0f}% or more, each on the test set where it is highest:",
            table(["System", "Direction", *RATES], lines, text_columns=2),
        ]
    if unknown := _distinct(
        row["direction"] for row in rows if row["metric"] == "off_target" and not row["score"]
    ):
        blocks.append(
            bullets(
                [f"{name}: no off_target rate, as fastText does not know the target." for name in unknown]
            )
        )
    return ["## Faulty outputs", *blocks] if blocks else []


def render(
    rows: Sequence[Row], corpus: Facts, tokens_seen: Mapping[str, int], warnings: Sequence[str] = ()
) -> str:
    """Return the page. `tokens_seen` has an entry for each format, in column order."""
    formats = list(tokens_seen)
    blocks = ["# Translation study", "## Corpus", *filter_summary(corpus)]
    if warnings:
        blocks += ["## Warnings", bullets([escape(warning) for warning in warnings])]
    blocks += [
        "## Continued pre-training",
        table(["", *map(escape, formats)], [["Tokens seen", *(f"{n:,}" for n in tokens_seen.values())]], 1),
    ]
    blocks += _fault_notes(rows)
    # The scores come last, because the end is what a terminal still shows.
    for metric in _distinct(row["metric"] for row in rows if row["metric"] not in RATES):
        for direction in _distinct(row["direction"] for row in rows):
            chosen = [row for row in rows if (row["metric"], row["direction"]) == (metric, direction)]
            blocks += [_heading(chosen[0]), _score_table(chosen, formats)]
            if any(row["system"] == BASELINE for row in rows):
                blocks += _without_baseline(chosen)
    return "\n\n".join([*blocks, _legend(rows)]) + "\n"


def run(settings: StageSettings, job: Job) -> Facts:
    folders = job.inputs.get("pretrained", [])
    if len(folders) != len(settings.formats):
        raise UserError(
            f"--pretrained needs a folder for each of {len(settings.formats)} formats, not {len(folders)}"
        )
    tokens_seen = {
        name: read_record(folder)["facts"].get("tokens_seen", 0)
        for name, folder in zip(settings.formats, folders, strict=True)
    }
    rows = read_table(job.input("scores"))
    records = (read_record(folder) for folder in job.inputs.get("warnings", []))
    warnings = _distinct(warning for record in records for warning in record["facts"].get("warnings", []))
    page = render(rows, read_record(job.input("corpus"))["facts"], tokens_seen, warnings)
    (job.out / "table.md").write_text(page, encoding="utf-8")
    return {"scores": len(rows)}
