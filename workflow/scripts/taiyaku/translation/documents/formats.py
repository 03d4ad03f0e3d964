"""The kinds of document that `taiyaku translate` takes, and input with a segment on each line."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS, Text, format_suffix
from taiyaku.data.languages.codes import agrees, parse
from taiyaku.models.generation.protected import Translate, failure_of
from taiyaku.translation.documents.markdown import translate_markdown
from taiyaku.translation.documents.passages import PassageTranslator, faults_of
from taiyaku.translation.documents.plain import translate_text
from taiyaku.translation.documents.po import translate_po
from taiyaku.translation.documents.xliff import translate_xliff

LINES = "lines"
MOST_HELD_BYTES = 50 << 20

_READ_BYTES = 1 << 14


class DocumentFormat(NamedTuple):
    translate: Callable[[Text, PassageTranslator], Iterator[str]]
    """It yields the lines of the translated file."""
    suffixes: tuple[str, ...]
    streams: bool


FORMATS = {
    "text": DocumentFormat(translate_text, (".txt", ".text", ""), streams=True),
    "markdown": DocumentFormat(translate_markdown, (".md", ".markdown"), streams=False),
    "po": DocumentFormat(translate_po, (".po", ".pot"), streams=True),
    "xliff": DocumentFormat(translate_xliff, (".xlf", ".xliff", ".sdlxliff", ".mqxliff"), streams=False),
}


def format_of(path: Path, source: str) -> str:
    """A file that is named for its language, such as news.en, is a test set."""
    suffix = format_suffix(path)
    if parse(suffix[1:]) and agrees(source, suffix[1:]):
        return LINES
    for name, known in FORMATS.items():
        if suffix in known.suffixes:
            return name
    raise UserError(
        f"{path}: {suffix} is no known kind of document; give --format {', '.join(FORMATS)} or {LINES}"
    )


def arriving_lines(stream: io.BufferedIOBase, encoding: str) -> Iterator[list[str]]:
    """Yield the lines that have come so far, without waiting for more. A file's come in full batches."""
    decoder, rest, read = codecs.getincrementaldecoder(encoding)(), "", 0
    while True:
        chunk = stream.read1(_READ_BYTES)
        try:
            text = rest + decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            ahead = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            line = read + 1 + ahead.count(b"\n")
            raise UserError(
                f"standard input, line {line}: this is not {encoding} text; see --encoding"
            ) from None
        *lines, rest = (text if read else text.removeprefix("\ufeff")).split("\n")
        lines += [rest] if rest and not chunk else []
        if len(rest) > MAX_LINE_CHARACTERS:
            raise UserError(
                f"standard input, line {read + len(lines) + 1}: longer than the limit of "
                f"{MAX_LINE_CHARACTERS:,} characters"
            )
        if lines:
            yield [line.removesuffix("\r") for line in lines]
        if not chunk:
            return
        read += len(lines)


def translate_lines(
    batches: Iterable[Sequence[str]],
    translate: Translate,
    flag: Callable[[int, str], None],
    reached: Callable[[int], object],
) -> Iterator[str]:
    """Give each line to the model as a test set's segment is given: whole, and with nothing hidden."""
    number = 0
    for sources in batches:
        for source, translation in zip(sources, translate(sources), strict=True):
            number += 1
            failure = failure_of(translation) if source.strip() else ""
            for fault in (
                [f"its translation {failure}"] if failure else faults_of(translation.hypothesis, source)
            ):
                flag(number, fault)
            yield translation.hypothesis
        reached(number)
