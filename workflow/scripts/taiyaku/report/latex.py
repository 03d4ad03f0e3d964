"""Tables as LaTeX, and a document that inputs them all.

A table needs only booktabs. Text in a script other than Latin stands in `\\inscript{script}{text}`, which
does nothing until a document defines it.
"""

import math
import re
from collections.abc import Iterator, Sequence

from taiyaku.report.blocks import Cell, Table, visible

_BREAK = "\u200b"
_REPLACEMENTS = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After \\, a bracket or a star would be read as its argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
        "−": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "≈": r"$\approx$",
        "→": r"$\rightarrow$",
        "\u2009": r"\,",
        "\u202f": r"\,",
        _BREAK: r"\allowbreak{}",
    }
)
_LATIN = r"\x20-\u017f\u2009\u200b\u2013\u2014\u2018-\u201e\u2020-\u2022\u2026\u202f\u20ac−≤≥≈→"
_SCRIPTS = {
    "cjk": r"\u1100-\u11ff\u2e80-\ua4cf\uac00-\ud7ff\uf900-\ufaff\ufe30-\ufe4f\uff00-\uffef"
    r"\U00020000-\U0003ffff",
    "hebrew": r"\u0590-\u05ff\ufb1d-\ufb4f",
    "arabic": r"\u0600-\u06ff\u0750-\u077f\ufb50-\ufdff\ufe70-\ufefc",
}
# The words of a right-to-left phrase stay together, so that they can be set in their order.
_RUNS = re.compile(
    "|".join(
        [
            f"(?P<latin>[{_LATIN}]+)",
            f"(?P<cjk>[{_SCRIPTS['cjk']}][{_SCRIPTS['cjk']}{_BREAK}]*)",
            *(
                f"(?P<{name}>[{_SCRIPTS[name]}]+(?:[ ,.:;!?\u200b-\u200f-]+[{_SCRIPTS[name]}]+)*)"
                for name in ("hebrew", "arabic")
            ),
            f"(?P<other>[^{_LATIN}{''.join(_SCRIPTS.values())}]+)",
        ]
    )
)
_FONTS = {
    "cjk": ("Noto Sans CJK JP", "", ""),
    "chinese": ("Noto Sans CJK SC", "", ""),
    "other": ("DejaVu Sans", "", ""),
    "hebrew": ("DejaVu Sans", "Script=Hebrew", r"\beginR"),
    "arabic": ("DejaVu Sans", "Script=Arabic", r"\beginR"),
}
"""By script: the font, its options, and what starts the text."""

_LINE_CHARACTERS = 95
_WRAPPED_FROM = 40
_LINES_PER_FLOAT = 45

_PREAMBLE = r"""% Compile with: xelatex tables.tex
\documentclass{article}
\usepackage[a4paper, margin=18mm]{geometry}
\usepackage{adjustbox, booktabs, fontspec}
% Here, tables stay in their order, and shrink to fit the page.
\makeatletter
\renewenvironment{table}[1][]
  {\par\noindent\begin{minipage}{\linewidth}\def\@captype{table}\belowcaptionskip=4pt}
  {\end{minipage}\par\bigskip}
\makeatother
\AddToHook{env/tabular/before}{\begin{adjustbox}{max width=\linewidth, max totalheight=0.85\textheight}}
\AddToHook{env/tabular/after}{\end{adjustbox}}
\XeTeXlinebreaklocale "ja"
\XeTeXlinebreakskip=0pt plus 1pt
\TeXXeTstate=1
\newcommand{\inscript}[2]{\leavevmode{\csname #1script\endcsname{#2}}}
"""


def escape(text: str, language: str | None = None) -> str:
    def replace(run: re.Match[str]) -> str:
        escaped = re.sub(r"([-,])(?=\1)", r"\1{}", run[0].translate(_REPLACEMENTS))  # Two would join.
        if run.lastgroup == "latin":
            return escaped
        chinese = run.lastgroup == "cjk" and (language or "").startswith("zh")
        return f"\\inscript{{{'chinese' if chinese else run.lastgroup}}}{{{escaped}}}"

    # A digest or a path has no place of its own to break.
    breakable = re.sub(r"[!-~]{30,}", lambda word: _BREAK.join(re.findall(".{1,10}", word[0])), visible(text))
    return _RUNS.sub(replace, breakable)


def _cell(cell: Cell, wrapped: bool) -> str:
    text = re.sub(r"(?<![^ }(])-(?=\d)", "$-$", escape(cell.text, cell.language))
    if cell.bold:
        text = f"\\textbf{{{text}}}"
    if cell.underline:
        text = f"\\underline{{{text}}}"
    return ("\\raggedright " if wrapped else "") + text + ("$^{*}$" if cell.star else "")


def _shares(table: Table) -> dict[int, float]:
    """Return the share of the line that each column of long texts wraps in."""
    lengths = [
        max(len(cell.text) for cell in column)
        for column in zip(map(Cell, table.header), *table.cells(), strict=True)
    ]
    long = [place for place, length in enumerate(lengths[: table.text_columns]) if length > _WRAPPED_FROM]
    taken = sum(3 + (0 if place in long else length) for place, length in enumerate(lengths))
    return {place: max(0.25, (1 - taken / _LINE_CHARACTERS) / len(long)) for place in long}


def _floats(rows: list[list[Cell]], shares: dict[int, float]) -> Iterator[list[list[Cell]]]:
    """Split the rows, as a float cannot run over a page."""
    part: list[list[Cell]] = []
    lines = 0
    for row in rows:
        wrapped = (len(row[place].text) / (share * _LINE_CHARACTERS) for place, share in shares.items())
        height = math.ceil(max([1, *wrapped]))
        if part and lines + height > _LINES_PER_FLOAT:
            yield part
            part, lines = [], 0
        part.append(row)
        lines += height
    yield part


def latex_table(table: Table) -> str:
    shares = _shares(table)
    columns = "".join(
        f"p{{{shares[place]:.2f}\\linewidth}}" if place in shares else "lr"[place >= table.text_columns]
        for place in range(len(table.header))
    )

    def line(row: Sequence[Cell]) -> str:
        cells = (_cell(cell, place in shares) for place, cell in enumerate(row))
        # \raggedright redefines \\.
        return " & ".join(cells) + (r" \tabularnewline" if shares else r" \\")

    parts = list(_floats(table.cells(), shares))
    lines = []
    for number, rows in enumerate(parts, start=1):
        caption = f"\\caption{{{escape(table.caption)}}}\\label{{tab:{table.name}}}"
        notes = table.notes if number == len(parts) else []
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small",
            caption if number == 1 else r"\addtocounter{table}{-1}\caption{Continued.}",
            f"\\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line([Cell(name) for name in table.header]),
            r"\midrule",
            *map(line, rows),
            r"\bottomrule",
            r"\end{tabular}",
            *(f"\\par\\smallskip{{\\footnotesize\\raggedright {escape(note)}\\par}}" for note in notes),
            r"\end{table}",
        ]
    text = "\n".join(lines) + "\n"
    return ("\\providecommand{\\inscript}[2]{#2}\n" if "\\inscript{" in text else "") + text


def latex_document(tables: Sequence[Table]) -> str:
    """Input the tables from `tables/`, and load only the fonts that they need."""
    used = {name for table in tables for name in re.findall(r"\\inscript\{(\w+)\}", latex_table(table))}
    fonts = [
        f"\\newfontfamily\\{name}font{{{font}}}[{', '.join(filter(None, ['Scale=0.9', options]))}]\n"
        f"\\newcommand{{\\{name}script}}[1]{{\\{name}font{start} #1{start.replace('begin', 'end')}}}\n"
        for name, (font, options, start) in _FONTS.items()
        if name in used
    ]
    inputs = [f"\\input{{tables/{table.name}.tex}}\n" for table in tables]
    return "".join([_PREAMBLE, *fonts, "\\begin{document}\n", *inputs, "\\end{document}\n"])
