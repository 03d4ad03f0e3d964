"""Any text, as other programs write it, comes out of the import unchanged. Past the limit it is refused."""

import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from xopen import xopen

from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Corpus
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS
from taiyaku.data.sources import resolve
from taiyaku.translation.corpus.import_pairs import StageSettings, import_pairs

EN_JA = ("en", "ja")
FIRST = ("A first pair.", "最初の対です。")
AWKWARD = '"\t\n\r,;| a\\{}<&\ufeff\u2028\x85\x0b\0'
# What each format cannot hold.
EXCLUDED = {
    "aligned": "\n\r",
    "tmx": "".join(chr(code) for code in range(32) if chr(code) not in "\t\n\r") + "\ufffe\uffff",
}


def write(folder, form, pairs, packing=""):
    """Return the paths of the pairs, written in that format."""
    names = ["a.en", "a.ja"] if form == "aligned" else [f"a.{form}"]
    paths = [str(folder / f"{name}{packing}") for name in names]
    records = [dict(zip(EN_JA, pair, strict=True)) for pair in pairs]
    for side, path in enumerate(paths):
        with xopen(path, "wb" if form in ("tmx", "parquet") else "wt", threads=0) as file:
            if form == "aligned":
                file.writelines(f"{pair[side]}\n" for pair in pairs)
            elif form == "csv":
                csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows([EN_JA, *pairs])
            elif form == "json":
                json.dump(records, file)
            elif form == "jsonl":
                file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
            elif form == "parquet":
                pq.write_table(pa.Table.from_pylist(records), buffer := pa.BufferOutputStream())
                file.write(buffer.getvalue().to_pybytes())
            else:
                body = etree.SubElement(root := etree.Element("tmx"), "body")
                for record in records:
                    unit = etree.SubElement(body, "tu")
                    for code, text in record.items():
                        etree.SubElement(etree.SubElement(unit, "tuv", lang=code), "seg").text = text
                file.write(etree.tostring(root, encoding="utf-8"))
    return paths


def imported(folder, paths):
    source = resolve(DataSet(path=paths, trust=["languages"]), EN_JA, "")
    import_pairs(StageSettings(source=source, languages=EN_JA, role="test"), folder)
    return [pair[:2] for pair in Corpus(folder).pairs(EN_JA)]


FORMS = pytest.mark.parametrize("form", ["aligned", "csv", "json", "jsonl", "parquet", "tmx"])


@FORMS
@given(data=st.data(), packing=st.sampled_from(["", ".gz", ".xz", ".zst"]))
def test_any_text_is_stored_as_it_was_written(tmp_path_factory, form, data, packing):
    excluded = EXCLUDED.get(form, "")
    segments = st.text(st.characters(codec="utf-8", exclude_characters=excluded)) | st.text(
        [character for character in AWKWARD if character not in excluded]
    )
    # In CSV, a row of nothing but white space is an empty row.
    rows = st.tuples(segments, segments).filter(lambda pair: form != "csv" or "".join(pair).strip())
    pairs = [FIRST, *data.draw(st.lists(rows))]
    folder = tmp_path_factory.mktemp("round-trip")
    assert imported(folder, write(folder, form, pairs, packing)) == pairs


@FORMS
def test_the_limit_on_a_segment_holds_in_every_format(tmp_path, form):
    fitting = [FIRST, ("long " * 190_000, "長い")]
    assert imported(tmp_path, write(tmp_path, form, fitting)) == fitting
    with pytest.raises(UserError, match=r"(line|pair) \d.*: longer than the limit of 1,000,000 characters"):
        imported(tmp_path, write(tmp_path, form, [FIRST, ("a" * (MAX_LINE_CHARACTERS + 1), "長い")]))
