import csv
import json

import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from taiyaku.config.errors import UserError
from taiyaku.data.export import export_pairs

SEGMENTS = st.text() | st.text('"\t\n\r,; a\\\ufeff\u2028\0')
# A row of nothing but white space is an empty row, which no reader of TSV counts as a pair.
PAIRS = st.lists(st.tuples(SEGMENTS, SEGMENTS).filter(lambda pair: "".join(pair).strip()), min_size=1)


@pytest.mark.parametrize("suffix", ["tsv", "jsonl", "parquet"])
@given(pairs=PAIRS)
@example(pairs=[("a\tb\nc", "d")])
@example(pairs=[("a\r", "b\r"), ("c\r\nd", '""')])
@example(pairs=[('"a"', '"b"'), ("en", "ja")])
def test_any_text_comes_back(read, tmp_path_factory, suffix, pairs):
    out = tmp_path_factory.getbasetemp() / f"round-trip.{suffix}"
    assert export_pairs(({"en": en, "ja": ja} for en, ja in pairs), ["en", "ja"], out) == len(pairs)
    assert read(out) == pairs


def test_other_programs_read_the_records(tmp_path):
    records = [{"en": 'Say "a\tb"\u2028', "ja": "二\n行\r", "similarity": 0.1 + 0.2}]
    for suffix in ("tsv", "jsonl", "parquet"):
        export_pairs(records, list(records[0]), tmp_path / "new" / f"out.{suffix}")
    assert pq.read_table(tmp_path / "new/out.parquet").to_pylist() == records
    assert list(map(json.loads, (tmp_path / "new/out.jsonl").read_text().splitlines())) == records
    with (tmp_path / "new/out.tsv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert rows == [{**records[0], "similarity": "0.30000000000000004"}]


def test_a_failure_leaves_the_earlier_file_and_nothing_else(saved, tmp_path):
    def failing():
        yield {"en": "a", "ja": "b"}
        raise OSError(28, "No space left on device")

    out = saved("out.tsv", "earlier")
    with pytest.raises(UserError, match=r"cannot write .*No space"):
        export_pairs(failing(), ["en", "ja"], out)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "earlier")


def test_an_input_is_never_replaced_even_under_another_name(saved, tmp_path):
    source = saved("in.tsv", "a\tb\n")
    (tmp_path / "link.tsv").symlink_to(source)
    with pytest.raises(UserError, match="also an input"):
        export_pairs([], ["en", "ja"], source, inputs=[tmp_path / "link.tsv"])


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"must end in \.parquet"):
        export_pairs([], ["en", "ja"], tmp_path / "out.csv")
