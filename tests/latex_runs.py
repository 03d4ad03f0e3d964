"""Compile a table or a bibliography as a paper would."""

import shutil
import subprocess

import pytest


def compiled(folder, body, bibliography=False):
    """Return the text of the PDF."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdfLaTeX and poppler")
    (folder / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    for words in [latex, *[["bibtex", "paper"], latex] * bibliography]:
        ended = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace")
        assert ended.returncode == 0, ended.stdout[-2000:]
    return subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=folder, text=True)
