"""The tables of the neuron analysis, from the rows of its result files."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from taiyaku.config.neurons import STARTING_MODEL
from taiyaku.config.stage import Facts
from taiyaku.neurons.ablation_effect import NONE
from taiyaku.neurons.files import RANDOM, SPECIFIC
from taiyaku.neurons.instruction_effect import PATTERNS
from taiyaku.report.blocks import Cell, Table, file_name
from taiyaku.stats.comparisons import ALPHA, is_marked
from taiyaku.stats.tables import Row
from taiyaku.stats.verdicts import signed

_UNDEFINED = Cell("-")
_HIGHEST = "The highest of a row is bold."
_STARRED = f"A star marks a factor above or below the random set's, at {ALPHA:.0%} after Holm's correction."


class Analysed(NamedTuple):
    """One model's results."""

    model: str
    stem: str
    """The model in the names of files."""
    facts: Facts
    rows: Mapping[str, Sequence[Row]]
    """By the stem of the file that holds them."""

    def name(self, what: str) -> str:
        return file_name("neurons", self.stem, what)

    @property
    def neurons(self) -> dict[str, int]:
        """How many neurons each language has."""
        return dict(self.facts["lape"]["neurons"])

    def per_layer(self, language: str) -> list[int]:
        rows = self.rows["language_neurons"]
        return [int(row["neurons"]) for row in rows if row["neuron_language"] == language]

    def overlap(self, language: str) -> Row | None:
        return next((row for row in self.rows["overlap"] if row["neuron_language"] == language), None)

    def ablation(self, text: str, owner: str, switched_off: str, versus: str = NONE) -> Row | None:
        """Return a row of ablation.tsv, or None if the language has no neuron, or no text."""
        wanted = {"language": text, "neuron_language": owner, "switched_off": switched_off, "versus": versus}
        return next((row for row in self.rows["ablation"] if wanted.items() <= row.items()), None)

    @property
    def intact(self) -> dict[str, Row]:
        """Each text's row of ablation.tsv with nothing switched off."""
        return {row["language"]: row for row in self.rows["ablation"] if row["switched_off"] == NONE}


def _count(number: int | str) -> Cell:
    return Cell(f"{int(number):,}", int(number))


def _percent(share: float, bold: bool = False) -> Cell:
    return Cell(f"{100 * share:.1f}", 100 * share, bold=bold)


def _ratio_text(ratio: float) -> str:
    return format(ratio, ".2f" if ratio < 100 else ",.0f" if ratio < 1e9 else ".0e")


def selection_table(analysed: Analysed) -> Table:
    lape = analysed.facts["lape"]
    lines: list[list[Cell | str]] = [
        [title, *(_count(lape[key][language]) for language in analysed.neurons)]
        for title, key in (("Tokens read", "tokens"), ("Neurons", "neurons"))
    ]
    empty = [language for language, count in analysed.neurons.items() if not count]
    return Table(
        analysed.name("selection"),
        f"The language-specific neurons of {analysed.model}.",
        ["Language", *analysed.neurons],
        lines,
        [f"No neuron belongs to {', '.join(empty)}, so those shares are undefined (-)."] if empty else [],
    )


def _share_table(name: str, caption: str, rows: Iterable[Row], keys: Mapping[str, str]) -> Table:
    """Lay out a line for each value of the columns in `keys`, and a column for each language's neurons."""
    shares: dict[tuple[str, ...], dict[str, float | None]] = defaultdict(dict)
    for row in rows:
        share = float(row["share"]) if row["share"] else None
        shares[tuple(row[key] for key in keys)][row["neuron_language"]] = share
    lines: list[list[Cell | str]] = []
    for labels, line in shares.items():
        highest = max(share or 0 for share in line.values())
        cells = [
            _UNDEFINED if each is None else _percent(each, each == highest > 0) for each in line.values()
        ]
        lines.append([*labels, *cells])
    return Table(name, caption, [*keys.values(), *next(iter(shares.values()))], lines, [_HIGHEST], len(keys))


def held_out_table(analysed: Analysed) -> Table:
    caption = "How often each language's neurons (columns) are active, in % of a held-out text's tokens."
    return _share_table(analysed.name("held_out"), caption, analysed.rows["held_out"], {"language": "Text"})


def activation_table(analysed: Analysed) -> Table:
    """The paper's table 4."""
    return _share_table(
        analysed.name("language_activation"),
        "P(l), the share of each language's neurons (columns) that are active at the last token, in %.",
        analysed.rows["language_activation"],
        {"instruction": "Instruction", "language": "Language"},
    )


def pattern_table(analysed: Analysed) -> Table:
    totals: dict[str, dict[str, float]] = defaultdict(lambda: dict.fromkeys(PATTERNS, 0.0))
    for row in analysed.rows["patterns"]:
        totals[row["language"]][row["pattern"]] += float(row["neurons"])
    lines: list[list[Cell | str]] = [
        [
            language,
            *(_count(analysed.facts["dumps"][language][key]) for key in ("instances", "too_long")),
            *(_percent(count / sum(counts.values())) for count in counts.values()),
        ]
        for language, counts in totals.items()
    ]
    return Table(
        analysed.name("patterns"),
        "Which neurons are active under the English and the target-language instruction, in % of all.",
        ["Language", "Instances", "Too long", *PATTERNS],
        lines,
        ["As in the paper, act stands for active, and nonact for inactive."],
    )


def comparison_table(analysed: Analysed) -> Table:
    lines: list[list[Cell | str]] = []
    for row in analysed.rows["comparisons"]:
        delta, low, high = (100 * float(row[key]) for key in ("delta", "delta_low", "delta_high"))
        adjusted = float(row["p_adjusted"])
        change = Cell(signed(delta), delta, star=is_marked(adjusted))
        interval, p_value = f"{signed(low)} to {signed(high)}", Cell(f"{adjusted:.2g}", adjusted)
        lines.append([row["language"], row["neuron_language"], change, interval, p_value])
    return Table(
        analysed.name("comparisons"),
        "The change in P(l) when the instruction is tgt in place of en, in points.",
        ["Language", "Neurons", "Change", "95% interval", "Adjusted p"],
        lines,
        [f"A star marks a change at {ALPHA:.0%} after Holm's correction."],
        text_columns=2,
    )


def _differs_from_random(analysed: Analysed, text: str, owner: str) -> bool:
    row = analysed.ablation(text, owner, SPECIFIC, RANDOM)
    return row is not None and is_marked(row["p_adjusted"])


def ablation_table(analysed: Analysed) -> Table:
    """Every set of neurons against every text."""
    texts = list(analysed.intact)
    lines: list[list[Cell | str]] = []
    for owner, count in analysed.neurons.items():
        for kind, title in {SPECIFIC: owner, RANDOM: f"random, as many as {owner}"}.items() if count else []:
            ratios = {
                text: float(row["ratio"]) for text in texts if (row := analysed.ablation(text, owner, kind))
            }
            cells = [
                Cell(
                    _ratio_text(ratio),
                    ratio,
                    bold=kind == SPECIFIC and ratio == max(ratios.values()) > 1,
                    star=kind == SPECIFIC and _differs_from_random(analysed, text, owner),
                )
                for text, ratio in ratios.items()
            ]
            lines.append([title, _count(count), *cells])
    return Table(
        analysed.name("ablation"),
        "The factor by which each held-out text's perplexity (columns) grows when neurons are switched off.",
        ["Switched off", "Neurons", *texts],
        lines,
        ["The text that a language's neurons matter most to is bold.", _STARRED],
    )


def _own_language_cells(analysed: Analysed, language: str) -> list[Cell | str]:
    intact = analysed.intact[language]
    perplexity = float(intact["perplexity"])
    cells: list[Cell | str] = [_count(intact["n"]), Cell(f"{perplexity:,.1f}", perplexity)]
    for kind in (SPECIFIC, RANDOM):
        if row := analysed.ablation(language, language, kind):
            ratio, low, high = (float(row[key]) for key in ("ratio", "ratio_low", "ratio_high"))
            star = kind == SPECIFIC and _differs_from_random(analysed, language, language)
            cells += [
                Cell(_ratio_text(ratio), ratio, star=star),
                f"{_ratio_text(low)} to {_ratio_text(high)}",
            ]
        else:
            cells += [_UNDEFINED] * 2
    return cells


def own_language_table(name: str, models: Sequence[Analysed]) -> Table:
    """Each language's text without its own neurons, with intervals. One model gets no column for its name."""
    named = len(models) > 1
    lines = [
        [language, *[each.model] * named, *_own_language_cells(each, language)]
        for language in models[0].intact
        for each in models
    ]
    return Table(
        name,
        "Each text's perplexity, and its factor without the language's own neurons, or as many random ones.",
        ["Text", *["Model"] * named, "Sentences", "Perplexity", "Own", "Own, 95%", "Random", "Random, 95%"],
        lines,
        [_STARRED],
        text_columns=1 + named,
    )


def side_by_side_table(name: str, models: Sequence[Analysed]) -> Table:
    """Models of one shape: their neurons in each third of the layers, and the overlap with the start."""
    layers = models[0].facts["lape"]["layers"]
    thirds = [part.tolist() for part in np.array_split(np.arange(layers), min(3, layers))]
    header = ["Language", "Model", "Neurons"]
    header += [f"Layers {part[0]}-{part[-1]}" if len(part) > 1 else f"Layer {part[0]}" for part in thirds]
    compared = any(each.rows["overlap"] for each in models)
    lines: list[list[Cell | str]] = []
    for language in models[0].neurons:
        for each in models:
            counts = each.per_layer(language)
            line: list[Cell | str] = [language, each.model, _count(sum(counts))]
            line += [_count(sum(counts[layer] for layer in part)) for part in thirds]
            if row := each.overlap(language):
                line += [
                    _count(row["shared"]),
                    _percent(float(row["jaccard"])) if row["jaccard"] else _UNDEFINED,
                ]
            elif compared:
                line += [_UNDEFINED] * 2
            lines.append(line)
    note = (
        f"Shared: the neurons that belong to the language in {STARTING_MODEL} too. "
        "Overlap: their share of those that belong to it in either model, in %."
    )
    return Table(
        name,
        "The language-specific neurons of the translation study's models.",
        header + ["Shared", "Overlap"] * compared,
        lines,
        [note] * compared,
        text_columns=2,
    )
