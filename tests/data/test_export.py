import csv
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from taiyaku.config.errors import UserError
from taiyaku.data.export import PairsFile

SEGMENTS = st.text() | st.text('"\t\n\r,; a\\\ufeff\u2028\0')
# A row of nothing but white space is an empty row, which no reader of TSV counts as a pair.
PAIRS = st.lists(st.tuples(SEGMENTS, SEGMENTS).filter(lambda pair: "".join(pair).strip()), min_size=1)


@pytest.mark.parametrize("suffix", ["tsv", "jsonl", "parquet"])
@given(pairs=PAIRS)
@example(pairs=[("a\tb\nc", "d")])
@example(pairs=[("", "0\r\n")])
@example(pairs=[("a\r", "b\r"), ("c\r\nd", '""')])
@example(pairs=[('"a"', '"b"'), ("en", "ja")])
def test_any_text_comes_back(read, tmp_path_factory, suffix, pairs):
    out = tmp_path_factory.getbasetemp() / f"round-trip.{suffix}"
    assert PairsFile(out, ["en", "ja"]).write({"en": en, "ja": ja} for en, ja in pairs) == len(pairs)
    assert read(out) == pairs


def test_other_programs_read_the_records(tmp_path):
    records = [{"en": 'Say "a\tb"\u2028', "ja": "二\n行\r", "similarity": 0.1 + 0.2}]
    for suffix in ("tsv", "jsonl", "parquet"):
        PairsFile(tmp_path / "new" / f"out.{suffix}", list(records[0])).write(records)
    assert pq.read_table(tmp_path / "new/out.parquet").to_pylist() == records
    assert list(map(json.loads, (tmp_path / "new/out.jsonl").read_text().splitlines())) == records
    with (tmp_path / "new/out.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert rows == [{**records[0], "similarity": "0.30000000000000004"}]


def test_a_failure_leaves_the_earlier_file_and_nothing_else(saved, tmp_path):
    def failing():
        yield {"en": "a", "ja": "b"}
        raise OSError(28, "No space left on device")

    out = saved("out.tsv", "en\tja\n")
    with pytest.raises(UserError, match=r"cannot write .*No space"):
        PairsFile(out, ["en", "ja"]).write(failing())
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "en\tja\n")


def test_an_input_is_never_replaced_even_under_another_name(saved, tmp_path):
    source = saved("in.tsv", "a\tb\n")
    (tmp_path / "link.tsv").symlink_to(source)
    with pytest.raises(UserError, match="also an input"):
        PairsFile(source, ["en", "ja"], [tmp_path / "link.tsv"])


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"must end in \.parquet"):
        PairsFile(tmp_path / "out.csv", ["en", "ja"])


@pytest.mark.parametrize("suffix", ["tsv", "jsonl", "parquet"])
def test_only_pairs_with_the_same_columns_are_replaced(tmp_path, suffix):
    out = tmp_path / f"out.{suffix}"
    PairsFile(out, ["en", "ja"]).write([{"en": "a\nb", "ja": "c"}])
    assert PairsFile(out, ["ja", "en"]).write([{"en": "a", "ja": "b"}] * 2) == 2
    for columns in (["en", "de"], ["en", "ja", "similarity"]):
        with pytest.raises(UserError, match="is not a file of pairs"):
            PairsFile(out, columns)
    for content in (b"the cat\tneko\n", b"\xff\x00", b'["en", "ja"]\n'):
        out.write_bytes(content)
        with pytest.raises(UserError, match="is not a file of pairs"):
            PairsFile(out, ["en", "ja"])
