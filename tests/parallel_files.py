"""The same pairs, written as each format has them. Two documents hold three pairs each."""

import io
import json
import zipfile
from xml.sax.saxutils import escape

import openpyxl
from odf import opendocument, table, text

from sentences import as_lines

DOCUMENTS = ["d1"] * 3 + ["d2"] * 3


def by_document(lines):
    return {"d1": lines[:3], "d2": lines[3:]}.items()


def json_lines(records):
    return as_lines(json.dumps(record, ensure_ascii=False) for record in records)


def _segments(lines):
    return "".join(f'<seg id="{n}">{escape(line)}</seg>\n' for n, line in enumerate(lines, start=1))


def sgm(kind, *versions):
    documents = (
        f'<doc sysid="s{number}" docid="{name}">\n<p>\n{_segments(part)}</p>\n</doc>\n'
        for number, lines in enumerate(versions)
        for name, part in by_document(lines)
    )
    return f'<{kind} setid="t" srclang="any">\n{"".join(documents)}</{kind}>\n'


def wmt_xml(sources, references=None, systems=None):
    texts = [("src", 'lang="en"', sources)]
    texts += [("ref", f'lang="de" translator="{name}"', lines) for name, lines in (references or {}).items()]
    texts += [("hyp", f'lang="de" system="{name}"', lines) for name, lines in (systems or {}).items()]
    documents = (
        f'<doc id="{name}">'
        + "".join(
            f"<{tag} {keys}><p>{_segments(dict(by_document(lines))[name])}</p></{tag}>"
            for tag, keys, lines in texts
        )
        + "</doc>"
        for name in ("d1", "d2")
    )
    return f'<?xml version="1.0"?>\n<dataset id="t"><collection>{"".join(documents)}</collection></dataset>'


def wmt_json(sources, **references):
    return json_lines(
        {
            "doc_id": name,
            "src_lang": "en",
            "tgt_lang": "de_DE",
            "src_text": "\n\n".join(part),
            "refs": {
                key: {"ref": "\n\n".join(dict(by_document(lines))[name])} for key, lines in references.items()
            },
        }
        for name, part in by_document(sources)
    )


def xliff_12(pairs, languages=("en-GB", "de"), more=""):
    files = (
        f'<file original="{name}" source-language="{languages[0]}" '
        f'target-language="{languages[1]}"><body><group>'
        + "".join(
            f"<trans-unit><source>{one}</source><target>{other}</target></trans-unit>\n"
            for one, other in part
        )
        + f"</group>{more * (name == 'd1')}</body></file>"
        for name, part in by_document(pairs)
    )
    return f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">{"".join(files)}</xliff>'


def xliff_2(pairs, originals=""):
    files = (
        f'<file id="{name}"><unit id="u"><originalData>{originals}</originalData>'
        + "".join(f"<segment><source>{one}</source><target>{other}</target></segment>" for one, other in part)
        + "</unit></file>"
        for name, part in by_document(pairs)
    )
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" '
        f'trgLang="de">{"".join(files)}</xliff>'
    )


def tmx(pairs):
    units = (
        f'<tu><tuv xml:lang="en"><seg>{one}</seg></tuv><tuv xml:lang="de"><seg>{other}</seg></tuv></tu>\n'
        for one, other in pairs
    )
    return f"<tmx><body>\n{''.join(units)}</body></tmx>"


def po(pairs, header="Language: de\\n"):
    entries = (f'#: a.c:1\nmsgid ""\n"{one[:9]}"\n"{one[9:]}"\nmsgstr "{other}"\n' for one, other in pairs)
    return f'# A title\n#, fuzzy\nmsgid ""\nmsgstr "{header}"\n\n' + "\n".join(entries)


def xlsx(corner="A1", **sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        first = sheet[corner]
        for down, row in enumerate(rows):
            for across, value in enumerate(row):
                sheet.cell(first.row + down, first.column + across, value)
    book.save(buffer)
    return buffer.getvalue()


def ods(rows):
    book, buffer, sheet = opendocument.OpenDocumentSpreadsheet(), io.BytesIO(), table.Table(name="Pairs")
    for row in rows:
        sheet.addElement(cells := table.TableRow())
        for value in row:
            cells.addElement(cell := table.TableCell(valuetype="string"))
            cell.addElement(text.P(text=value))
    book.spreadsheet.addElement(sheet)
    book.write(buffer)
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
