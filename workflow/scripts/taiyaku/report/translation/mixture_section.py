"""The mixtures of pre-training, as asked for and as trained, and what each made the model forget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from taiyaku.report.blocks import Block, Cell, Note, Paragraph, Section, Table, file_name
from taiyaku.report.cells import Line, p_cell
from taiyaku.report.records import FinishedRun, all_work
from taiyaku.stats.comparisons import is_marked
from taiyaku.stats.tables import Row, grouped, read_table

_MOST_OPEN_ROWS = 12


def _number(value: str | float, form: str) -> Cell:
    return Cell("") if value == "" else Cell(format(float(value), form).replace("-", "−"), float(value))


def _mixture(model: str, rows: Sequence[Row]) -> Table:
    forms = {
        "share": ("Share asked", ".1%"),
        "planned_share": ("Share planned", ".1%"),
        "trained_share": ("Share trained", ".1%"),
        "tokens": ("Tokens held", ",.0f"),
        "passes": ("Passes", ".2f"),
        "trained_tokens": ("Tokens trained", ",.0f"),
    }
    lines: list[Line] = [
        [
            row["corpus"],
            row["kind"],
            row["languages"],
            *(_number(row[key], form) for key, (_, form) in forms.items()),
        ]
        for row in rows
    ]
    header = ["Corpus", "Kind", "Languages", *(title for title, _ in forms.values())]
    notes = [
        "Passes are those of one epoch: above 1 a corpus is repeated, and below 1 a random part is taken."
    ]
    return Table(file_name("mixture", model), f"The mixture of {model}", header, lines, notes, 3, True)


def _languages(by_model: Mapping[str, Mapping[str, Mapping[str, float]]]) -> Table:
    lines: list[Line] = [
        [
            model,
            code,
            *(_number(own[key][code] / sum(own[key].values()), ".1%") for key in ("held", "packed")),
        ]
        for model, own in by_model.items()
        for code in own["held"]
    ]
    notes = ["A row's tokens are divided among its languages. The hub counts only where it stands alone."]
    header = ["Model", "Language", "In the corpora", "In the mixture"]
    return Table("languages", "Each language's share of the tokens", header, lines, notes, 2, True)


def _loss_table(name: str, caption: str, rows: Sequence[Row], *, folded: bool) -> Table:
    lines: list[Line] = [
        [
            *(row[key] for key in ("model", "versus", "text", "language")),
            *(_number(row[key], ".3f") for key in ("versus_loss", "loss")),
            *(_number(row[key], "+.3f") for key in ("delta", "delta_low", "delta_high")),
            p_cell(float(row["p_adjusted"])),
        ]
        for row in rows
    ]
    header = [
        "Model",
        "Against",
        "Text",
        "Language",
        "Its loss",
        "Loss",
        "Change",
        "95% low",
        "95% high",
        "Adjusted p",
    ]
    return Table(name, caption, header, lines, text_columns=4, folded=folded)


def _forgetting(rows: Sequence[Row], starts: set[str]) -> Iterator[Block]:
    changes = [row for row in rows if row["versus"] in starts]
    rises = [row for row in changes if float(row["delta"]) > 0 and is_marked(row["p_adjusted"])]
    if worst := max(rises, key=lambda row: float(row["delta"]), default=None):
        yield Paragraph(
            f"Pre-training raised the loss in {len(rises)} of {len(changes)} "
            "cases. The largest rise is that of"
            f" {worst['model']} on the {worst['language']} text of {worst['text']}, from"
            f" {float(worst['versus_loss']):.2f} to {float(worst['loss']):.2f}."
        )
    else:
        yield Paragraph("No pre-training can be shown to have raised the loss on a held-out text.")
    caption = "Held-out loss before and after pre-training, in nats per token"
    yield _loss_table("losses", caption, changes, folded=len(changes) > _MOST_OPEN_ROWS)
    if varied := [row for row in rows if row["versus"] not in starts]:
        yield _loss_table(
            "losses.varied", "Each varied value against its format's first", varied, folded=True
        )
    yield Note(
        "Each text is scored alone, before SFT. A format that joins pairs expects "
        "a translation where a sentence"
        " ends, which raises its loss on single sentences by itself. Each table is one Holm family."
    )


def sections(run: FinishedRun) -> list[Section]:
    if not (listed := next(all_work(run, "mixture_table"), None)):
        return []
    by_model = grouped(read_table(listed.folder / "mixture.tsv"), "model")
    tables = [_mixture(model, rows) for (model,), rows in by_model.items()]
    fullest = max(range(len(tables)), key=lambda place: len(tables[place].rows))
    blocks: list[Block] = [replace(tables.pop(fullest), folded=False)]
    blocks += [Section("The other models' mixtures", tables, folded=True)] if tables else []
    blocks += [_languages(listed.facts["languages"])] if listed.facts["languages"] else []
    [tested] = all_work(run, "forgetting")
    starts = {each["name"] for each in tested.record["settings"]["models"] if not each.get("start")}
    blocks.append(Section("Forgetting", list(_forgetting(read_table(tested.folder / "losses.tsv"), starts))))
    return [Section("Mixture", blocks)]
