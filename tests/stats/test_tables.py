import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from taiyaku.stats.tables import read_table, write_table


def test_full_precision_and_empty_cells(tmp_path):
    rows = [{"name": "対訳", "score": np.float64(-1 / 3)}, {"name": None, "score": 0.0}, {"name": "=1+1"}]
    write_table(tmp_path / "t.tsv", ["name", "score"], rows)
    expected = "name\tscore\n対訳\t-0.3333333333333333\n\t0.0\n'=1+1\t\n"
    assert (tmp_path / "t.tsv").read_bytes() == expected.encode()


@given(st.text(st.characters(codec="utf-8")))
@example('"a\tb\nc')
@example("a\rb")
@example("'=already marked")
@example("'tis")
def test_any_text_comes_back_as_it_was(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.tsv"
    write_table(path, ["text", "n"], [{"text": text, "n": 1}])
    assert read_table(path) == [{"text": text, "n": "1"}]


def test_a_key_that_is_no_column_is_an_error(tmp_path):
    with pytest.raises(ValueError, match="scroe"):
        write_table(tmp_path / "t.tsv", ["score"], [{"scroe": 1}])
