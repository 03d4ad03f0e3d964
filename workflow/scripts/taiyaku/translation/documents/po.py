"""Fill in the empty messages of a gettext catalogue. Every other line stays as it was written."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural
from babel.messages.pofile import normalize

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import Text
from taiyaku.data.formats.parallel.po import Entry, entries, messages_in, plural_rule
from taiyaku.data.languages.codes import agrees, parse
from taiyaku.data.markup import placeholders_in
from taiyaku.models.generation.protected import has_words, text_of
from taiyaku.translation.documents.passages import (
    Passage,
    PassageTranslator,
    Rendering,
    in_batches,
    message_pieces,
)

_PLURALS = re.compile(r"^Plural-Forms: *nplurals *= *([1-6])\b.*", re.MULTILINE | re.IGNORECASE)
_DIRECTIVE = re.compile(r"%(?:\(\w+\))?[^A-Za-z%]{0,12}+(?:hh?|ll?|[Lzjt])?.?")
_BRACES = re.compile(r"\{[^{}]*\}|[{}]")
# Babel's rules for these have a form for millions, which gettext's catalogues do without.
_TWO_FORMS = {"fr": "n > 1", "pt_BR": "n > 1", **dict.fromkeys(("pt", "es", "it", "ca"), "n != 1")}


def _with_field(header: str, name: str, value: str) -> str:
    changed, count = re.subn(rf"(?im)^{name}:.*", lambda _: f"{name}: {value}", header)
    return changed if count else "\n".join([*header.splitlines(), f"{name}: {value}\n"])


def _header(written: str, text: Text, languages: tuple[str, str]) -> str:
    for name, code in zip(("X-Source-Language", "Language"), languages, strict=True):
        named = re.search(rf"(?m)^{name}: *(\S+)", written)
        if named and parse(named[1]) and not agrees(code, named[1]):
            raise UserError(
                f"{text} has `{name}: {named[1]}`, where --pair has {code}; correct one of the two"
            )
    header = (
        written
        if re.search(r"(?m)^Language: *\S", written)
        else _with_field(written, "Language", languages[1])
    )
    header = _with_field(header, "Content-Type", "text/plain; charset=UTF-8")
    if _PLURALS.search(header):
        return header
    if rule := _TWO_FORMS.get(languages[1]) or _TWO_FORMS.get(languages[1].partition("_")[0]):
        return _with_field(header, "Plural-Forms", f"nplurals=2; plural=({rule});")
    try:
        return _with_field(header, "Plural-Forms", get_plural(languages[1]).plural_forms)
    except (UnknownLocaleError, ValueError):
        raise UserError(
            f"{text}: the plural forms of {languages[1]} are unknown; add Plural-Forms to its header"
        ) from None


def _place(lines: Sequence[str], start: str) -> int:
    return next(number for number, line in enumerate(lines) if line.lstrip().startswith(start))


def _with_strings(lines: Sequence[str], strings: dict[str, str], width: int = 76) -> list[str]:
    first = _place(lines, "msgstr")
    rest = [line for line in lines[first:] if not line.lstrip().startswith(("msgstr", '"'))]
    new = (f"{keyword} {normalize(string, width=width)}" for keyword, string in strings.items())
    return [*lines[:first], *"\n".join(new).split("\n"), *rest]


def _marked_fuzzy(lines: list[str], faults: Sequence[str]) -> list[str]:
    """Programs show the source in place of such a message, until someone has reviewed it."""
    stop = start = _place(lines, "msg")
    while start and lines[start - 1].startswith("#") and not lines[start - 1].startswith("#~"):
        start -= 1
    comments = lines[start:stop]
    # gettext reads only the last line of flags.
    flags = _flags(comments)
    comments = [
        *(f"# To review: {fault}" for fault in faults),
        *(line for line in comments if not line.startswith(("#,", "#|"))),
        "#, " + ", ".join(dict.fromkeys(["fuzzy", *filter(None, flags)])),
        *(line for line in comments if line.startswith("#|")),
    ]
    return [*lines[:start], *comments, *lines[stop:]]


def _sources(message: Any) -> list[str]:
    """Return what is to be translated of a message, which is nothing once it has any translation."""
    if not (message and message.id) or any(message.string if message.pluralizable else [message.string]):
        return []
    return list(message.id) if message.pluralizable else [message.id]


def _flags(lines: Sequence[str]) -> list[str]:
    return [flag.strip() for line in lines if line.startswith("#,") for flag in line[2:].split(",")]


def _doubts(entry: Entry, sources: Sequence[str], texts: Sequence[str]) -> Iterator[str]:
    """In a format string every % or brace counts, and one too many can crash the program."""
    kinds = {
        "brace" in flag
        for flag in _flags(entry.lines)
        if flag.endswith("-format") and not flag.startswith("no-")
    }
    for source, text in zip(sources, texts, strict=True):
        for pattern in (_BRACES if is_braced else _DIRECTIVE for is_braced in kinds):
            if sorted(pattern.findall(source)) != sorted(pattern.findall(text)):
                yield "its format directives changed"
        if not has_words(message_pieces(source)) and re.search(r"<[a-z-]{4,}>", source):
            yield "left as it is, since its words are all in angle brackets"
        if re.search(r"\\[0-7xabfv]", source):
            yield "it has an escape that may have changed"


class _Catalogue:
    def __init__(self, text: Text, translate: PassageTranslator) -> None:
        self._text, self._translate, self._header = text, translate, ""

    def _filled(self, entry: Entry, message: Any, renderings: Sequence[Rendering]) -> list[str]:
        sources, texts = _sources(message), [text_of(each.pieces) for each in renderings]
        doubts, strings = list(_doubts(entry, sources, texts)), {"msgstr": texts[0]}
        if len(texts) > 1:
            forms, rule = int(_PLURALS.findall(self._header)[0]), plural_rule(self._header, self._text)
            # Icelandic has the form of 1 for 21 too, where "One file" would be wrong.
            is_one_alone = all(rule(number) != rule(1) for number in range(2, 200))
            counts = placeholders_in(sources[0]) == placeholders_in(sources[1])
            singular = rule(1) if rule(1) != rule(2) and (is_one_alone or counts) else None
            strings = {f"msgstr[{form}]": texts[form != singular] for form in range(forms)}
            if (shared := forms - (singular is not None)) > 1:
                doubts.append(f"one plural stands in {shared} forms")
        for doubt in doubts:
            self._translate.flag(self._line(entry), doubt)
        faults = dict.fromkeys([*(fault for each in renderings for fault in each.faults), *doubts])
        lines = _with_strings(entry.written, strings)
        return _marked_fuzzy(lines, list(faults)) if faults else lines

    def _left(self, entry: Entry, message: Any) -> list[str]:
        if (
            message
            and message.pluralizable
            and not all(message.string[: int(_PLURALS.findall(self._header)[0])])
        ):
            self._translate.flag(
                self._line(entry), "left as it is, since only some of its plural forms are empty"
            )
        return entry.written

    @staticmethod
    def _line(entry: Entry) -> int:
        return entry.start + _place(entry.written, "msgid")

    def _start(self, entry: Entry, messages: Sequence[Any]) -> tuple[list[str], bool]:
        """Return the header's lines, and whether the first entry was that."""
        is_header = bool(messages) and not messages[0].id and messages[0].context is None
        self._header = _header(messages[0].string if is_header else "", self._text, self._translate.languages)
        if is_header and self._header == messages[0].string:
            return entry.written, True
        lines = entry.written if is_header else ['msgid ""', 'msgstr ""', ""]
        return _with_strings(lines, {"msgstr": self._header}, width=0), is_header

    def lines(self) -> Iterator[str]:
        for batch in in_batches(entries(self._text)):
            parsed = [(entry, messages_in(entry, self._text)) for entry in batch]
            if not self._header:
                header, is_first = self._start(*parsed[0])
                parsed = parsed[is_first:]
                yield from header
            wanted = [(entry, messages[0] if messages else None) for entry, messages in parsed]
            passages = [
                Passage(self._line(entry), message_pieces(source), spans_lines=False)
                for entry, message in wanted
                for source in _sources(message)
            ]
            renderings = iter(self._translate(passages))
            for entry, message in wanted:
                own = [next(renderings) for _ in _sources(message)]
                yield from self._filled(entry, message, own) if own else self._left(entry, message)


def translate_po(text: Text, translate: PassageTranslator) -> Iterator[str]:
    return _Catalogue(text, translate).lines()
