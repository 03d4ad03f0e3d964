"""Plain text. A line stays a line, unless a sentence was wrapped over several."""

import re
import textwrap
from collections.abc import Iterable, Iterator

from taiyaku.data.formats.lines import Text
from taiyaku.models.generation.protected import text_of
from taiyaku.translation.documents.passages import Passage, PassageTranslator, in_batches, plain_pieces

_MARGIN = re.compile(r"\s*(?:(?:[-*+•>]|\d{1,3}[.)])\s+)*")
_ENDS = re.compile(r"""[.!?:;。！？।؟]['"”’»」)]*\s*$""")
_SHORTEST_WRAPPED, _USUAL_WIDTH, _LONGEST_WRAPPED = 40, 65, 100
_MOST_LINES = 200


def _margin(line: str) -> str:
    return found[0] if (found := _MARGIN.match(line)) else ""


def _runs_on(line: str, following: str) -> bool:
    """A wrapped line is long, stops inside a sentence, and had no room for the next word."""
    words = following[len(_margin(following)) :].split()
    if not words or not any(map(str.isalpha, following)) or _ENDS.search(line):
        return False
    if _margin(following).strip("> \t") or max(len(line), len(following)) > _LONGEST_WRAPPED:
        return False
    return len(line) >= _SHORTEST_WRAPPED and (words[0][0].islower() or len(line + words[0]) >= _USUAL_WIDTH)


def _paragraphs(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    start, held = 1, list[str]()
    for number, line in enumerate(lines, start=1):
        if held and not (_runs_on(held[-1], line) and len(held) < _MOST_LINES):
            yield start, held
            start, held = number, []
        held.append(line)
    if held:
        yield start, held


def _laid_out(text: str, source: list[str]) -> list[str]:
    if len(source) == 1:
        return [_margin(source[0]) + text]
    return textwrap.wrap(
        text,
        max(map(len, source)),
        initial_indent=_margin(source[0]),
        subsequent_indent=_margin(source[1]),
        break_long_words=False,
        break_on_hyphens=False,
    )


def translate_text(text: Text, translate: PassageTranslator) -> Iterator[str]:
    for batch in in_batches(_paragraphs(text.lines())):
        bare = ("\n".join(line.removeprefix(_margin(line)) for line in lines) for _, lines in batch)
        passages = [Passage(start, plain_pieces(each)) for (start, _), each in zip(batch, bare, strict=True)]
        for (_, lines), rendering in zip(batch, translate(passages), strict=True):
            yield from _laid_out(text_of(rendering.pieces), lines)
