"""The SGM files of WMT up to 2020, NIST and IWSLT, each of one language.

They are neither SGML nor XML: their text holds bare `&` and `<`, so no parser of markup can read them.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS, Text, ascii_start
from taiyaku.data.formats.parallel.xml_stream import root_name
from taiyaku.data.formats.request import PairRequest, Segment
from taiyaku.data.languages.codes import parse

_TAG = re.compile(r"<(seg|doc|srcset|refset|tstset)(\s[^>]*)?>", re.IGNORECASE)
_END = re.compile(r"</seg\s*>|(<seg[\s>])", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s/]+))""")
_ENTITY = re.compile(r"&(amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);")


def is_sgml(text: Text) -> bool:
    return (
        root_name(text) in ("mteval", "srcset", "refset", "tstset", "doc", "seg")
        and "<seg" in ascii_start(text.path).lower()
    )


def squeezed(text: str | None) -> str:
    # As sacreBLEU does with marked-up sets. This also turns U+3000 into a space.
    return " ".join((text or "").split())


def _tags(text: Text) -> Iterator[tuple[str, dict[str, str], str]]:
    """Yield each tag that matters, with its attributes, and a segment with its text too."""
    lines = enumerate(text.lines(), start=1)
    for number, line in lines:
        while tag := _TAG.search(line):
            name, line, content = tag[1].lower(), line[tag.end() :], ""
            attributes = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(tag[2] or "")}
            if name == "seg" and not tag[0].endswith("/>"):
                while not (end := _END.search(line)) and len(content) <= MAX_LINE_CHARACTERS:
                    if not (following := next(lines, None)):
                        break
                    content, line = f"{content}{line} ", following[1]
                if not end or end[1]:
                    raise UserError(f"{text}, line {number}: this segment does not end with </seg>")
                content, line = content + line[: end.start()], line[end.end() :]
            yield name, attributes, content


def _versions(text: Text) -> Iterator[tuple[int, str, Segment]]:
    """Yield each segment with its version and its id. Each reference of a file repeats its documents."""
    makers: dict[str | None, list[tuple[str | None, ...]]] = defaultdict(list)
    version, document, outer = 0, None, None
    for name, attributes, content in _tags(text):
        if name == "seg":
            yield version, attributes.get("id", ""), Segment(squeezed(content), document)
        elif name == "doc":
            document, maker = attributes.get("docid"), (outer, attributes.get("sysid"))
            makers[document] += [maker] * (maker not in makers[document])
            version = makers[document].index(maker)
        else:
            outer = attributes.get("refid") or attributes.get("sysid")


def read_published_sgml(request: PairRequest) -> Iterator[Segment]:
    """Entities stay as text, as in sacreBLEU's copy of a set."""
    return (segment for _, _, segment in _versions(request.text))


def _version(request: PairRequest, wanted: int) -> Iterator[Segment]:
    """Files are matched line by line, so numbers that say otherwise must not pass in silence."""
    last: tuple[str | None, int] | None = None
    for version, number, segment in _versions(request.text):
        if version != wanted:
            continue
        # Some files count each paragraph from 1.
        if (
            number.isdecimal()
            and last
            and last[0] == segment.document
            and int(number) not in (last[1] + 1, 1)
        ):
            problem = f"{request.text}: segment {number} follows segment {last[1]}"
            if int(number) < last[1]:
                raise UserError(f"{problem}; put the segments in the order of their numbers")
            request.warn(f"{problem}; check that the other files skip the same")
        last = (segment.document, int(number)) if number.isdecimal() else None
        yield segment._replace(text=_ENTITY.sub(lambda entity: html.unescape(entity[0]), segment.text))


def read_sgml(request: PairRequest) -> Iterator[Segment]:
    text, (name, attributes, _) = request.text, next(_tags(request.text), ("", {}, ""))
    label = attributes.get("srclang" if name == "srcset" else "trglang")
    if label and label != "any" and parse(label):
        request.check_label(request.role != "source", label)
    count = 1 + max((version for version, _, _ in _versions(text)), default=-1)
    if not count:
        raise UserError(f"{text} is SGML without any <seg>")
    if count > 1 and request.role == "hypothesis":
        raise UserError(f"{text} holds the outputs of {count} systems; give each a file of its own")
    for first, *others in zip_longest(*(_version(request, version) for version in range(count))):
        if not first or not all(other and other.document == first.document for other in others):
            raise UserError(f"{text}: its {count} references do not have the same documents and segments")
        yield first._replace(others=tuple(other.text for other in others))
