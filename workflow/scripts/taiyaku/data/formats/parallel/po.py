"""Message catalogues of gettext, streamed one entry at a time."""

import gettext
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS, Text, ascii_start
from taiyaku.data.formats.request import UNTRANSLATED, PairRequest, oriented
from taiyaku.data.languages.codes import parse

_STARTS_AN_ENTRY = ("#", "msgctxt", "msgid ", "msgid\t")
_STRING = re.compile(r'(msg\w+(\[\d+\])?\s+)?"([^"\\]|\\.)*+"')
_MOST_PLURAL_FORMS = 6


def is_po(text: Text) -> bool:
    return bool(re.match(r'(\s*#.*)*+\s*msg(id|ctxt)\s+"', ascii_start(text.path)))


class Entry(NamedTuple):
    start: int
    lines: list[str]
    """What the parser reads."""
    written: list[str]
    """Every line as it stands in the file, with the obsolete entries around it."""


def entries(text: Text) -> Iterator[Entry]:
    lines, written = list[str](), list[str]()
    start, size, is_translated = 1, 0, False
    for number, whole in enumerate(text.lines(), start=1):
        line = whole.strip()
        if line.startswith("#~"):
            # Flags above an obsolete entry are its own.
            lines = lines if is_translated else []
            written.append(whole)
            continue
        if is_translated and line.startswith(_STARTS_AN_ENTRY):
            yield Entry(start, lines, written)
            lines, written, start, size, is_translated = [], [], number, 0, False
        written.append(whole)
        # Babel would take a string that was cut short for a whole one.
        if line and not line.startswith("#") and not _STRING.fullmatch(line):
            raise UserError(
                f"{text}, line {number}: not valid PO; a quote is missing, or lacks its backslash"
            )
        if (size := size + len(line)) > MAX_LINE_CHARACTERS:
            raise UserError(
                f"{text}, line {start}: an entry over the limit of {MAX_LINE_CHARACTERS:,} characters"
            )
        is_translated = is_translated or line.startswith("msgstr")
        lines.append(re.sub(r"^(msg\S+)\s+", r"\1 ", line))
    yield Entry(start, lines if any(line.startswith("msg") for line in lines) else [], written)


class _Messages(list[Any]):
    """Stands in for Babel's catalogue, which keeps every entry, and refuses a header with an odd date."""

    num_plurals = _MOST_PLURAL_FORMS

    def __setitem__(self, _id: Any, message: Any) -> None:
        self.append(message)


def messages_in(entry: Entry, text: Text) -> list[Any]:
    """Return Babel's message for it, or none if it holds only comments."""
    from babel.messages.pofile import PoFileError, PoFileParser

    found: Any = _Messages()
    try:
        PoFileParser(found, ignore_obsolete=True, abort_invalid=True).parse(entry.lines)
    except (PoFileError, ValueError) as error:
        raise UserError(
            f"{text}, line {entry.start}: not valid PO ({str(error).rpartition(' on ')[0]})"
        ) from None
    return list(found)


def plural_rule(header: str, text: Text) -> Callable[[int], int]:
    """Return what says which of a message's forms is for so many things."""
    rule = re.search(r"\bplural\s*=\s*([^;\n]+)", header)
    try:
        form = gettext.c2py(rule[1] if rule and "EXPRESSION" not in rule[1] else "n != 1")
        return [form(number) % _MOST_PLURAL_FORMS for number in range(200)].__getitem__
    except (ValueError, ZeroDivisionError):
        raise UserError(f"{text}: its Plural-Forms cannot be read") from None


def read_po(request: PairRequest) -> Iterator[Pair]:
    """The header names the language of the translations, and the other language is that of the ids."""
    reverse: bool | None = False
    one, two = 0, 1
    for message in (each for entry in entries(request.text) for each in messages_in(entry, request.text)):
        if not message.id:
            named = [
                re.search(rf"^{key}: *(\S+)", message.string, re.M)
                for key in ("X-Source-Language", "Language")
            ]
            source, target = (each[1] if each and parse(each[1]) else None for each in named)
            if (reverse := request.is_reversed(source, target)) is None:
                raise request.lacks_languages([" to ".join(filter(None, (source, target)))])
            one, two = map(plural_rule(message.string, request.text), (1, 2))
            continue
        forms = [(message.id, message.string)]
        if message.pluralizable:
            forms = [(message.id[0], message.string[one]), (message.id[1], message.string[two])][
                : 1 + (one != two)
            ]
        for source, target in forms:
            if request.keeps_untranslated or (target.strip() and not message.fuzzy):
                yield oriented(source, [target], None, bool(reverse))
            else:
                request.skip("fuzzy" if target.strip() else UNTRANSLATED)
