"""Sections as one HTML page, which needs no other file."""

import base64
import hashlib
import io
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.resources import files
from itertools import groupby
from pathlib import Path

import jinja2

from taiyaku.engine.version import described_version
from taiyaku.report.blocks import Figure, Section, Table, visible

_WRAPPED_FROM = 28
_MOST_OPEN_ROWS = 40


def _row_spans(table: Table) -> list[int]:
    """Say how many rows each first cell covers: equal ones in a row are shown once."""
    firsts = [row[0] for row in table.cells()]
    if table.text_columns < 2:
        return [1] * len(firsts)
    sizes = (len(list(equal)) for _, equal in groupby(firsts))
    return [span for size in sizes for span in (size, *[0] * (size - 1))]


def _column_classes(table: Table) -> list[str]:
    rows = table.cells()
    return [
        "number"
        if place >= table.text_columns
        else "prose"
        if any(len(row[place].text) > _WRAPPED_FROM or row[place].language for row in rows)
        else ""
        for place in range(len(table.header))
    ]


def _is_folded(block: Table | Figure) -> bool:
    return block.folded or (isinstance(block, Table) and len(block.rows) > _MOST_OPEN_ROWS)


def _caption(text: str) -> str:
    """A caption of one sentence needs no full stop."""
    return visible(text if ". " in text else text.removesuffix("."))


def _webp(png: Path) -> str:
    """Return the same pixels in less than half of the bytes, as base64."""
    from matplotlib.image import imread, imsave

    packed = io.BytesIO()
    pixels = (imread(png) * 255).round().astype("uint8")
    imsave(packed, pixels, format="webp", pil_kwargs={"lossless": True, "method": 1})
    return base64.b64encode(packed.getvalue()).decode()


def templates(figures: Path | None = None) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("taiyaku.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "visible": visible,
        "caption": _caption,
        "folded": _is_folded,
        "kind": lambda block: type(block).__name__,
        "anchor": lambda title: re.sub(r"\W+", "-", title.lower()).strip("-"),
        "row_spans": _row_spans,
        "column_classes": _column_classes,
        "webp": lambda figure: _webp(Path(figures or "") / f"{figure.name}.png"),
    }
    return environment


def render_page(name: str, sections: Sequence[Section], figures: Path | None = None) -> str:
    """`figures` holds each figure as PNG. Without it, the page has no files beside it."""
    script = (files("taiyaku.report") / "templates/explorer.js").read_text(encoding="utf-8")
    # The page's policy lets this one script run, so nothing in a user's text ever could.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        templates(figures)
        .get_template("page.html.jinja")
        .render(
            name=name,
            made=f"{datetime.now(UTC):%Y-%m-%d}, {described_version()}",
            sections=sections,
            script=script,
            script_digest=digest,
            has_files=figures is not None,
        )
    )
