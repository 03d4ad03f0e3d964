"""The neuron analysis as Markdown, which is printed at the end of a run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from taiyaku.config.job import Facts
from taiyaku.neurons.patterns import PATTERNS
from taiyaku.report.markdown import bullets, escape, paragraph, table

Row = Mapping[str, str]
Tables = Mapping[str, Sequence[Row]]
"""One model's rows, by the stem of the file that holds them."""


def _share_table(rows: Sequence[Row], keys: Sequence[str], header: Sequence[str]) -> str:
    """Lay out a line for each value of `keys`, and a column for each language's neurons."""
    lines: dict[tuple[str, ...], dict[str, float | None]] = defaultdict(dict)
    for row in rows:
        share = float(row["share"]) if row["share"] else None
        lines[tuple(row[key] for key in keys)][row["neuron_language"]] = share
    cells = []
    for labels, shares in lines.items():
        highest = max(share or 0 for share in shares.values())
        cells.append([*labels, *(_percent(share, highest) for share in shares.values())])
    return table([*header, *next(iter(lines.values()))], cells, text_columns=len(keys))


def _percent(share: float | None, highest: float) -> str:
    if share is None:
        return "-"
    return f"**{100 * share:.1f}**" if share == highest > 0 else f"{100 * share:.1f}"


def _selection(lape: Facts) -> list[str]:
    summary = (
        f"LAPE selected {lape['selected']:,} of {lape['layers'] * lape['width']:,} neurons, from the"
        f" {lape['ranked']:,} that are active on over {lape['activity_threshold']:.1%} of some language's"
        " tokens. Each belongs to the languages in which it is active on over"
        f" {lape['language_threshold']:.1%}."
    )
    lines = [
        [title, *(f"{lape[key][language]:,}" for language in lape["neurons"])]
        for title, key in (("Tokens read", "tokens"), ("Neurons", "neurons"))
    ]
    blocks = ["### Language-specific neurons", paragraph(summary), table(["", *lape["neurons"]], lines, 1)]
    if empty := [language for language, count in lape["neurons"].items() if not count]:
        blocks.append(f"No neuron belongs to {', '.join(empty)}, so those shares are undefined (-).")
    return blocks


def _pattern_table(rows: Sequence[Row], dumps: Mapping[str, Facts]) -> str:
    totals: dict[str, dict[str, float]] = defaultdict(lambda: dict.fromkeys(PATTERNS, 0.0))
    for row in rows:
        totals[row["language"]][row["pattern"]] += float(row["neurons"])
    lines = [
        [
            language,
            f"{dumps[language]['instances']:,}",
            f"{dumps[language]['too_long']:,}",
            *(f"{100 * count / sum(counts.values()):.1f}" for count in counts.values()),
        ]
        for language, counts in totals.items()
    ]
    return table(["Language", "Instances", "Too long", *PATTERNS], lines, text_columns=1)


def _model_blocks(facts: Facts, tables: Tables) -> list[str]:
    blocks = [f"## {escape(facts['model'])}", *_selection(facts["lape"])]
    if tables["held_out"]:
        blocks += [
            "### Held-out text",
            "How often each language's neurons (columns) are active, in % of the text's tokens:",
            _share_table(tables["held_out"], ["language"], ["Text"]),
        ]
    if tables["patterns"]:
        blocks += [
            "### The last token of the prompt",
            "Which neurons are active under the English and the target-language instruction, in % of all:",
            _pattern_table(tables["patterns"], facts["dumps"]),
            "P(l), the share of each language's neurons (columns) that are active, in %:",
            _share_table(
                tables["language_activation"], ["instruction", "language"], ["Instruction", "Language"]
            ),
        ]
    return blocks


def render(models: Sequence[tuple[Facts, Tables]], texts: Sequence[str], not_run: Sequence[str]) -> str:
    blocks = ["# Neuron analysis", "Language text:", bullets([escape(text) for text in texts])]
    for facts, tables in models:
        blocks += _model_blocks(facts, tables)
    blocks.append("The highest share of a row is **bold**. The counts per layer are drawn in figures/.")
    if not_run:
        blocks += ["## Not run", bullets(not_run)]
    return "\n\n".join(blocks) + "\n"
