"""What holds for any section: its text stays text in the page, the tables' files and the figures."""

import shutil
import subprocess
import warnings
from html import unescape
from itertools import combinations

import matplotlib
import pytest
from markdown_it import MarkdownIt
from matplotlib.text import Text

from browser import check_report
from taiyaku.report.blocks import Bullets, Cell, Figure, Note, Paragraph, Section, Table, file_name, visible
from taiyaku.report.figures import figure_style, new_figure, new_panels, save_figure
from taiyaku.report.latex import latex_table
from taiyaku.report.markdown import markdown_table
from taiyaku.report.whole_report import write_report
from taiyaku.stats.tables import read_table

MARKUP = [
    '</td></table><script>alert(1)</script><img src="x.png" onerror="alert(2)">',
    '" onmouseover="alert(3)" x="&amp; {{ 7 * 7 }}',
    r"\input{missing} \end{tabular} ^^5c 100% & #1 ~ a_b $\frac{$ }",
    "[1pt] **bold** | `code` [link](x.html) <b>-- !` '' ",
    "# heading",
    "1. item",
    "* star",
    "=1+1",
]
CJK = "日本語の文 简体中文 繁體中文 한국어"
SCRIPTS = [CJK, "שלום עולם", "مرحبا بالعالم", "Привет, Ελλάδα"]
CONTROLS = "a\x00b\x1b[0m\u202ec\ud800\td\r\ne"


def table_of(name, texts):
    rows = [[text, Cell(text, language="ja"), Cell("-1.2", -1.23456, True, True, True)] for text in texts]
    return Table(name, texts[0], ["=name", texts[0], "Score"], rows, texts, text_columns=2)


def figure_of(text):
    with figure_style():
        figure = new_figure(1)
        figure.add_subplot(title=text).set_xticks([0], [text])
    return figure


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    texts, out = [*MARKUP, *SCRIPTS, CONTROLS], tmp_path_factory.mktemp("report")
    wide = Table("wide", "Wide", [f"column {n}" for n in range(30)], [[f"{n}.0"] * 30 for n in range(100)])
    blocks = [
        *(Paragraph(text, lead=text) for text in texts),
        Section(MARKUP[0], [Note(MARKUP[0]), Note(MARKUP[0], warning=True), Bullets(texts)]),
        table_of("texts", texts),
        wide,
        Table("listed", "Claims", ["A", "B", "C", MARKUP[0]], [[text] * 4 for text in MARKUP], as_list=True),
        Table("empty", "No rows", ["A"], [], folded=True),
        Figure("figure", MARKUP[0], MARKUP[1], figure_of(MARKUP[2]), folded=True),
    ]
    write_report("mine", [Section(MARKUP[1], blocks), Section("Last", [Paragraph("x" * 300)])], out)
    return out


def tool(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


def text_of(pdf):
    return subprocess.run([tool("pdftotext"), pdf, "-"], capture_output=True, text=True, check=True).stdout


def compile_latex(engine, document):
    words = [tool(engine), "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", document.name]
    result = subprocess.run(words, cwd=document.parent, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:]
    return document.with_suffix(".log").read_text(errors="replace")


def test_the_page_shows_every_sentence_as_it_is(written):
    shown = check_report(written / "report.html")
    for text in [*MARKUP, *SCRIPTS]:
        assert shown.count(text.strip()) >= 6, text
    assert "a[U+0000]b[U+001B][0m[U+202E]c[U+D800] d e" in shown


def test_the_browser_check_notices_a_file_that_the_page_would_load(written, tmp_path):
    page = (written / "report.html").read_text().replace("<main>", '<main><img alt="x" src="other.png">')
    (tmp_path / "page.html").write_text(page)
    with pytest.raises(AssertionError, match=r"other\.png"):
        check_report(tmp_path / "page.html")


def test_the_tsv_has_full_precision_and_no_formula(written):
    path = written / "tables/texts.tsv"
    cells = [cell for line in path.read_text().splitlines() for cell in line.split("\t")]
    assert {"'=name", "'=1+1"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith("=")]
    rows = read_table(path)
    assert [row["'=name"] for row in rows] == [visible(text) for text in [*MARKUP, *SCRIPTS, CONTROLS]]
    assert {row["Score"] for row in rows} == {"-1.23456"}


@pytest.mark.parametrize("text", [*MARKUP, "---", "+ plus", "> quote", CONTROLS], ids=ascii)
def test_markdown_shows_the_text_in_caption_header_cells_and_notes(text):
    html = MarkdownIt("commonmark").enable("table").render(markdown_table(table_of("t", [text])))
    plain = unescape(html)
    assert [plain.count(f"<{tag}>{visible(text)}</{tag}>") for tag in ("p", "th", "td")] == [2, 1, 2]
    assert "<ins><strong>-1.2</strong></ins>*" in html


def test_the_document_of_all_tables_compiles_with_every_script_and_row(written):
    fonts = subprocess.run([tool("fc-list")], capture_output=True, text=True).stdout
    if "Noto Sans CJK JP" not in fonts or "DejaVu Sans" not in fonts:
        pytest.skip("needs the fonts Noto Sans CJK and DejaVu Sans")
    log = compile_latex("xelatex", written / "tables.tex")
    assert "Missing character" not in log
    assert "Overfull \\vbox" not in log
    shown = "".join(text_of(written / "tables.pdf").split())
    for text in [MARKUP[2], CJK, "Привет", "99.0"]:
        assert "".join(text.split()) in shown


def test_a_table_of_latin_text_needs_only_booktabs(tmp_path):
    table = latex_table(table_of("t", [*MARKUP, "Möller’s “café” – 3 × 2 ± 1 ≥ −1 […]", CONTROLS]))
    document = tmp_path / "paper.tex"
    document.write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{table}\\end{{document}}"
    )
    assert "Missing character" not in compile_latex("pdflatex", document)


def test_figures_have_every_glyph_and_valid_fonts_whatever_the_users_settings(tmp_path):
    with warnings.catch_warnings(), matplotlib.rc_context({"text.usetex": True, "font.family": "none such"}):
        warnings.simplefilter("error")  # as for a missing glyph
        save_figure(figure_of(f"{CJK} {SCRIPTS[1]}"), tmp_path, "cjk")
    listed = subprocess.run([tool("pdffonts"), tmp_path / "cjk.pdf"], capture_output=True, text=True)
    assert listed.stderr == ""
    assert "DejaVuSans" in listed.stdout
    assert "Type 3" not in listed.stdout


@pytest.mark.parametrize("panels", [1, 3, 6])
def test_a_figures_pdf_fits_one_column_with_every_label_and_no_small_text(panels, tmp_path):
    with figure_style():
        figure, all_axes = new_panels(panels)
        for number, axes in enumerate(all_axes):
            axes.plot([1, 2], label="a long name for a system")
            axes.set_title(f"Panel {number}")
        figure.legend(handles=axes.get_lines(), loc="outside right center")
    save_figure(figure, tmp_path, "f")
    assert b"/MediaBox [ 0 0 223.2 " in (tmp_path / "f.pdf").read_bytes()
    assert b"/MediaBox [ 0 0 504 " in (tmp_path / "f.wide.pdf").read_bytes()
    assert {text.get_fontsize() for text in figure.findobj(Text) if text.get_text()} == {7}
    boxes = [axes.get_position() for axes in all_axes]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert min(box.width for box in boxes) > 0.3


def test_a_figure_reads_no_mathtext(written):
    assert text_of(written / "figures/figure.wide.pdf").count(r"$\frac{$") == 2
    # The title is wrapped for one column, but a tick's label this long runs off its edge.
    assert r"$\frac{$" in text_of(written / "figures/figure.pdf")


def test_names_cannot_leave_the_folder_or_overwrite_each_other(tmp_path):
    assert file_name("scores", "../my model", "日本") == "scores.my-model.x"
    with pytest.raises(ValueError, match="cannot name a file"):
        table_of("../t", ["a"])
    with pytest.raises(ValueError, match="two tables are called t"):
        write_report("mine", [Section("S", [table_of("t", ["a"]), table_of("T", ["a"])])], tmp_path)
