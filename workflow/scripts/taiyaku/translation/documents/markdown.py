"""Markdown. The parser says where the running text is, and all else in the file stays as it was written."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference

from taiyaku.data.formats.lines import Text
from taiyaku.models.generation.protected import Kept, Piece, Pieces, has_words
from taiyaku.translation.documents.passages import UNCHANGED, Passage, PassageTranslator, kept, split_by

_INLINE = re.compile(
    "|".join(
        [
            # Hard breaks, and what starts an alert, a footnote, a task or a block of some site generators.
            r"(?P<breaks>(?:(?<![ ])[ ]{2,}+|\\)\n|\n(?=\[\^[^\]]+\]:|:[ :]|!!!)|^\[\^[^\]]+\]:\s*|^: +"
            r"|\A\[(?:![A-Z]+\]|[ xX]\](?=\s))\s*|^(?::::|!!!)[^\n]*\n?[ ]*|(?<!\s)\s*+\{:? ?#[^{}\n]+\}\Z)",
            r"(?P<alone>\\\(.{1,500}?\\\)|\\[^\w\s]|\\_|<code>.*?</code>|<!--.*?-->|<[a-z]+:[^\s<>]+>"
            r"|<[^\s<>@]+@[^\s<>]+>|\[\^[^\]]+\]"
            r"|\$\$.+?\$\$|\$(?=\S)[^$\n]+(?<=\S)\$(?!\d)|(?<!\w):[a-z][a-z_]+:(?!\w)|!?\[\]\([^()]*\))",
            r"(?P<shortcut>!?\[(?P<label>[^\[\]]+)\](?:\[\])?(?![(\[]))",
            r"(?P<opens>!?\[(?=(?:[^\[\]]|\[[^\[\]]*\])*\][(\[]))",
            r"(?P<closes>\]\((?:[^()]|\([^()]*\))*\)|\]\[[^\[\]]*\])",
            UNCHANGED,
            r"(?P<emphasis>\*+|~~|(?<![^\W_])_+|_+(?![^\W_]))",
        ]
    ),
    re.DOTALL | re.MULTILINE,
)
_STARTS_A_BLOCK = re.compile(r"^(\d+)?((?(1)[.)]|[-+>#=~]))(?=#*\s|[-=]*$|~~)", re.MULTILINE)
_DISPLAYED_MATHS = re.compile(r"^ *\$\$ *\n[^$`]*\n *\$\$ *$", re.MULTILINE)
_FRONT_MATTER = ("---", "+++")


class _Span(NamedTuple):
    """One stretch of running text, with where it stands."""

    content: str
    first: int
    start: int
    last: int
    stop: int
    """Lines count from 0, and `start` and `stop` are places in the first and in the last."""
    margin: str
    """What its further lines start with."""
    in_table: bool


def _pieces(content: str, references: dict[str, Any]) -> list[Piece]:
    def part(found: re.Match[str]) -> Sequence[Piece]:
        text = found[0]
        if found["breaks"]:
            return [Kept(text, "breaks")]
        if found["alone"]:
            return [Kept(text)]
        if label := found["label"]:
            opening = text[: text.index("[") + 1]
            if normalizeReference(label) not in references:
                return [opening, *_pieces(label, references), text[len(opening + label) :]]
            # The text was the link's name too, which must outlast its translation.
            return [
                Kept(opening, "opens", True),
                *_pieces(label, references),
                Kept(f"][{label}]", "closes", True),
            ]
        if found["opens"] or found["closes"]:
            return [Kept(text, "opens" if found["opens"] else "closes", True)]
        if not found["emphasis"]:
            return [kept(text)]
        before, after = content[: found.start()][-1:].strip(), content[found.end() :][:1].strip()
        if not (before or after):
            return [text]
        closes = bool(before) and (not after or (open_marks[text[0]] > 0 and before not in "(["))
        open_marks[text[0]] += -len(text) if closes else len(text)
        return [Kept(text, "closes" if closes else "opens", True)]

    open_marks = Counter[str]()
    return list(split_by(_INLINE, content, part))


def _front_matter(lines: Sequence[str]) -> int:
    """Return how many lines it takes. The parser would read it as a rule and a heading."""
    first = next(filter(str.strip, lines[1:]), "")
    if not first or lines[0].rstrip() not in _FRONT_MATTER or not re.match(r"#|[\w\"'-]+\s*[:=]", first):
        return 0
    ends = (lines[0].rstrip(), "...")
    if first.startswith("#") and not lines[1].strip():
        return 0
    return next((number for number, line in enumerate(lines[1:], start=2) if line.rstrip() in ends), 0)


def _for_the_parser(lines: Sequence[str]) -> str:
    """Hide what it does not know, and would take for text. All keeps its line."""
    skipped = _front_matter(lines)
    # It would end a line at a stray carriage return, and count on from there.
    shown = "\n".join([""] * skipped + list(lines[skipped:])).replace("\r", " ")
    return _DISPLAYED_MATHS.sub(lambda found: "\n" * found[0].count("\n"), shown)


def _spans(tokens: Sequence[Any], lines: Sequence[str], translate: PassageTranslator) -> Iterator[_Span]:
    taken, is_aside = dict[int, int](), False
    for before, token in zip([*tokens[:1], *tokens], tokens, strict=False):
        # The parser takes the further paragraphs of a site generator's note for code.
        if token.type == "inline":
            is_aside = token.content.startswith(("!!!", "???"))
        if is_aside and (token.type == "code_block" or re.match(r'!!!.*"', token.content)):
            translate.flag(token.map[0] + 1, "left as it is, since its layout was not understood")
        if token.type == "html_block":
            visible = re.sub(
                r"(?is)<!--.*?-->|<(pre|script|style)\b.*?</\1>|<[^>]*>|&\w+;", "", token.content
            )
            if has_words([visible]):
                translate.flag(token.map[0] + 1, "left as it is, since it is a block of HTML")
        if token.type != "inline" or not has_words([token.content]):
            continue
        in_table, first = before.type in ("th_open", "td_open"), token.map[0]
        own = [
            line.strip()
            for line in (token.content.replace("|", r"\|") if in_table else token.content).split("\n")
        ]
        places = [
            lines[first].find(line, taken.get(first, 0)) if in_table else lines[number].rfind(line)
            for number, line in enumerate(own, start=first)
        ]
        if min(places) < 0:
            translate.flag(first + 1, "left as it is, since its layout was not understood")
            continue
        taken[first] = stop = places[-1] + len(own[-1])
        content = own[0] if in_table else re.sub(r"\n[ \t]+", "\n", token.content.strip())
        margin = lines[first + 1][: places[1]] if len(own) > 1 else ""
        yield _Span(content, first, places[0], first + len(own) - 1, stop, margin, in_table)


def _written(pieces: Pieces, source: Pieces, in_table: bool) -> str:
    """Escape the marks that the model has brought in, so that its text stays text."""
    own = {character for piece in source if isinstance(piece, str) for character in piece}
    marks = str.maketrans({mark: f"\\{mark}" for mark in {*r"\`*_[]<", *"|" * in_table} - own})
    text = "".join(piece.translate(marks) if isinstance(piece, str) else piece.text for piece in pieces)
    return text if in_table else _STARTS_A_BLOCK.sub(r"\1\\\2", text)


def _formatting(parser: MarkdownIt, text: str, environment: dict[str, Any]) -> Counter[tuple[str, str]]:
    children = parser.parseInline(text, environment)[0].children or []
    return Counter(
        (token.type, str(token.attrGet("href") or token.attrGet("src") or ""))
        for token in children
        if token.type not in ("text", "softbreak")
    )


def translate_markdown(text: Text, translate: PassageTranslator) -> Iterator[str]:
    lines, environment = list(text.lines()), dict[str, Any]()
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    spans = list(_spans(parser.parse(_for_the_parser(lines), environment), lines, translate))
    for label, reference in environment.get("references", {}).items():
        if label.startswith("^") and "/" not in reference["href"]:
            translate.flag(reference["map"][0] + 1, "left as it is, since its layout was not understood")
    passages = [
        Passage(span.first + 1, _pieces(span.content, environment.get("references", {}))) for span in spans
    ]
    edits = []
    for span, passage, rendering in zip(spans, passages, translate(passages), strict=True):
        if not has_words(passage.pieces):
            continue
        written = _written(rendering.pieces, passage.pieces, span.in_table)
        if _formatting(parser, written, environment) != _formatting(parser, span.content, environment):
            translate.flag(passage.line, f"its formatting changed: {written!r:.80}")
        edits.append((span, written.replace("\n", "\n" + span.margin)))
    for span, written in reversed(edits):
        whole = lines[span.first][: span.start] + written + lines[span.last][span.stop :]
        lines[span.first : span.last + 1] = whole.split("\n")
    yield from lines
