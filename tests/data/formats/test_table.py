import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from taiyaku.config.errors import UserError
from taiyaku.data.formats import readers
from taiyaku.data.formats.tables.columns import Field, TableRequest


def read_table(path, columns, **options):
    return readers.read_table(TableRequest(path, [Field(column) for column in columns], **options))


def test_rows_carry_the_line_that_they_start_on(saved):
    path = saved("reviews.csv", 'Shop reviews\n\nStars,Customer Review\n5,"Good.\nVery good."\n\n1,Bad.\n')
    assert list(read_table(path, ["customer_review", "stars"])) == [
        ("line 4", ("Good.\nVery good.", "5")),
        ("line 7", ("Bad.", "1")),
    ]


def test_a_header_cell_may_span_lines(saved):
    path = saved("reviews.csv", '"Review\ntext",stars\nGood.,5\n')
    assert list(read_table(path, ["review text"])) == [("line 3", ("Good.",))]


def test_columns_without_a_header_need_numbers(saved):
    path = saved("words.csv", "A big dog\tbig\tlarge, huge\nA tiny cat\ttiny\tsmall\n")
    assert [row.values for row in read_table(path, [3, 2])] == [("large, huge", "big"), ("small", "tiny")]
    with pytest.raises(UserError, match="line 1: cannot tell which columns hold sentence and word"):
        list(read_table(path, ["sentence", "word"]))
    with pytest.raises(UserError, match="line 1: no column 4"):
        list(read_table(path, [1, 4]))


def test_lists_come_through_json_and_parquet(saved, tmp_path):
    lines = saved("items.jsonl", '\n{"question": "Who?", "answers": {"text": ["I", "me"]}}\n')
    table = tmp_path / "items.parquet"
    pq.write_table(pa.Table.from_pylist([{"question": "Who?", "answers": {"text": ["I", "me"]}}]), table)
    assert list(read_table(lines, ["question", "answers.text"])) == [("line 2", ("Who?", ["I", "me"]))]
    assert list(read_table(table, ["question", "answers.text"])) == [("row 1", ("Who?", ["I", "me"]))]


@pytest.mark.parametrize(
    ("name", "content"), [("a.tsv", "a\tb\n1\t2\n3\n"), ("a.jsonl", '\n{"a": 1, "b": 2}\n{"a": 3}\n')]
)
def test_a_short_row_is_an_error_unless_the_caller_takes_gaps(saved, name, content):
    path = saved(name, content)
    assert [row.values for row in read_table(path, ["a", "b"], complete=False)] == [("1", "2"), ("3", None)]
    with pytest.raises(UserError, match=r"line 3: .* is missing"):
        list(read_table(path, ["a", "b"]))


def test_parquet_that_unpacks_out_of_proportion_is_refused(tmp_path):
    path = tmp_path / "large.parquet"
    pq.write_table(pa.table({"text": ["a" * 40_000_000]}), path, compression="zstd")
    with pytest.raises(UserError, match="unpacks to over"):
        list(read_table(path, ["text"]))
