"""Formats that are not read, known so that none is ever taken for plain text."""

import re

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import Text, ascii_start, format_suffix, open_bytes
from taiyaku.data.formats.parallel.xml_stream import root_name

_UNPACK, _EXPORT = "unpack it", "save its text as TSV, TMX or plain lines"
# No suffix here is also a language's code, as .ts, .rar and .srt are.
_SUFFIXES = {
    ".docx": "a Word document",
    ".pptx": "a PowerPoint presentation",
    ".odt": "an OpenDocument text",
    ".epub": "an EPUB book",
    ".numbers": "a Numbers workbook",
    ".sdltm": "a Trados memory",
    ".sdlppx": "a Trados package",
    ".html": "an HTML page",
    ".yaml": "YAML",
    ".strings": "an Apple strings file",
    ".properties": "a Java properties file",
    ".conllu": "CoNLL-U",
    ".pkl": "a Python pickle",
    ".pickle": "a Python pickle",
}
_SIGNATURES = {
    rb"%PDF-": "a PDF",
    rb"\{\\rtf": "RTF",
    rb"\xd0\xcf\x11\xe0": "an old Office document",
    rb"\xde\x12\x04\x95|\x95\x04\x12\xde": "a compiled gettext catalogue (MO)",
    rb"SQLite format 3": "an SQLite database",
    rb"ARROW1|\xff\xff\xff\xff": "an Arrow file",
}
_ARCHIVES = {
    rb"PK\x03\x04": "zip",
    rb"7z\xbc\xaf": "7z",
    rb"Rar!\x1a": "RAR",
    rb".{257}ustar(\x0000|  \x00)": "tar",
}
_TEXTS = {
    r"WEBVTT": "WebVTT subtitles",
    r"\d+\s+\d+:\d\d:\d\d[,.]\d+ +-->": "SubRip subtitles (SRT)",
    r"\[Script Info\]": "SubStation subtitles (ASS)",
    r"(.*\n)*?S-\d+\t.*\n(T-\d+\t.*\n)?H-\d+\t": "the log of fairseq-generate",
}
_ROOTS = {
    "html": "an HTML page",
    "martif": "a TBX term base",
    "tbx": "a TBX term base",
    "ts": "a Qt Linguist file",
    "resources": "Android resources",
    "cesalign": "an XCES alignment",
    "tt": "TTML subtitles",
    "workbook": "an XML spreadsheet of Excel 2003",
}


def _kind(text: Text) -> tuple[str, str] | None:
    with open_bytes(text.path) as stream:
        head = stream.read(512)
    start, suffix, root = ascii_start(text.path).lstrip(), format_suffix(text.path), root_name(text)
    names = [_SUFFIXES.get(suffix), *(name for sign, name in _SIGNATURES.items() if re.match(sign, head))]
    names += [name for sign, name in _TEXTS.items() if re.match(sign, start)]
    is_page = root == "html" and len(re.findall(r"^\s*<", start, re.MULTILINE)) >= min(2, start.count("\n"))
    if root and (is_page or suffix == ".xml" or start.lower().startswith(("<?xml", "<!doctype"))):
        names.append(_ROOTS.get(root, f"XML with the root <{root}>"))
    if name := next(filter(None, names), None):
        return name, _EXPORT
    archives = (name for sign, name in _ARCHIVES.items() if re.match(sign, head, re.DOTALL))
    return next(((f"a {name} archive", _UNPACK) for name in archives), None)


def refuse_unread(text: Text) -> None:
    if found := _kind(text):
        raise UserError(f"{text} is {found[0]}, a format that is not read here; {found[1]}")
