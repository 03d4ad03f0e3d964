import gzip
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from taiyaku.config.errors import UserError
from taiyaku.data.formats.lines import MAX_LINE_CHARACTERS, read_lines


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("a\nb\n", ["a", "b"]),
        ("\ufeffa\r\nb", ["a", "b"]),
        ("\na\n\n", ["", "a", ""]),
        ("", []),
        ("\ufeff", []),
        (
            "a\rb\x0b\x0c\x1c\x85\u2028\u2029\0c\n\ufeffd\n",
            ["a\rb\x0b\x0c\x1c\x85\u2028\u2029\0c", "\ufeffd"],
        ),
    ],
)
def test_only_line_feeds_end_lines(saved, content, lines):
    assert list(read_lines(saved("text", content))) == lines


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\n"))))
def test_any_text_survives_a_windows_editor(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes("".join(f"{line}\r\n" for line in lines).encode("utf-8-sig"))
    assert list(read_lines(path)) == lines


@pytest.mark.parametrize("suffix", ["gz", "xz", "zst", "bz2"])
def test_compressed_files_are_read_whole_or_refused(tmp_path, suffix):
    path = tmp_path / f"text.{suffix}"
    lines = [f"行 {number}" for number in range(3000)]
    for half in (lines[:1500], lines[1500:]):
        with xopen(path, "at", threads=0) as file:
            file.writelines(f"{line}\n" for line in half)
    assert list(read_lines(path)) == lines
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match="damaged or cut short"):
        list(read_lines(path))


@pytest.mark.parametrize("encoding", ["cp932", "utf-16"])
def test_other_encodings_need_their_name(saved, encoding):
    path = saved("text", "表①\r\nソ\r\n", encoding)
    assert list(read_lines(path, encoding)) == ["表①", "ソ"]
    with pytest.raises(UserError, match=r"line 1: this is not utf-8 text; set `encoding`"):
        list(read_lines(path))


def test_a_bad_byte_far_into_a_file_is_placed_on_its_line(saved):
    with pytest.raises(UserError, match="line 20001: "):
        list(read_lines(saved("text", "日本語の文\n".encode() * 20_000 + b"caf\xe9\n" + b"more\n" * 9)))


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("a\rb\r\rc", ["a", "b", "", "c"]),
        ("a\rb\r\n", ["a", "b"]),
        ("a\rb\nc\r\n", ["a\rb", "c"]),
        ("line\r" * 300_000, ["line"] * 300_000),
    ],
    ids=range(4),
)
def test_a_carriage_return_ends_lines_only_where_no_line_feed_does(saved, content, lines):
    assert list(read_lines(saved("text", content))) == lines


def test_the_line_limit_is_exact_and_needs_little_memory(saved):
    longest = "a" * MAX_LINE_CHARACTERS
    assert list(read_lines(saved("text", f"\ufeff{longest}\r\nb"))) == [longest, "b"]
    path = saved("text.gz", gzip.compress(b"first\n" + b"a" * 30_000_000, 1))
    tracemalloc.start()
    with pytest.raises(UserError, match="line 2: longer than the limit"):
        list(read_lines(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8_000_000


def test_a_file_that_unpacks_out_of_proportion_is_refused(saved):
    path = saved("text.gz", gzip.compress((b"a" * 99_999 + b"\n") * 100) * 100)
    with pytest.raises(UserError, match="unpacks to over"):
        sum(1 for _ in read_lines(path))


def test_a_missing_file_and_an_unknown_encoding_are_named(saved, tmp_path):
    with pytest.raises(UserError, match=r"cannot read .*absent"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(UserError, match="'sjis-win' is not a text encoding"):
        list(read_lines(saved("text", "a"), "sjis-win"))
