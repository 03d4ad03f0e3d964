import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.files import read_config

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(25))


@pytest.mark.parametrize(
    "text",
    [
        b"name: a\nneurons: {}\n",
        b"\xef\xbb\xbf---\r\nname: a\r\n\r\nneurons: {}",
        b'{"neurons": {}, "name": "a"}',
        b"<<: {name: b}\nname: a\nneurons: {}",
    ],
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "c.yaml").write_bytes(text)
    assert read_config(tmp_path / "c.yaml") == {"name": "a", "neurons": {}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a:\n  decode: 1\n  b: 2\n  decode: 3\n", "the key decode stands twice, on lines 2 and 4"),
        (b"a:\n\tb: 1\n", "line 2 has the character 'tab'"),
        ("name:\u00a0a\n# b\nc:\n  d: 1\n".encode(), "line 1 has the character 'no-break space'"),
        ("a: 1\nb：2\nc: 3\n".encode(), "line 2 has the character 'fullwidth colon'"),
        ("name: a\n# 訳".encode("cp932"), "line 2: this is not UTF-8"),
        (b"", "holds no keys"),
        (b"name: 2026-13-45", "put 2026-13-45 on line 1 in quotes"),
        (b"a: " + b"[" * 5000 + b"]" * 5000, "nested up to 30"),
        (b"a: &a [*a]", "nested up to 30"),
        (BOMB.encode(), "100,000 values"),
        (b"#" * (2 << 20), "larger than a config may be"),
    ],
    ids=range(11),
)
def test_a_file_that_would_be_misread_or_fill_the_memory_is_refused(tmp_path, text, message):
    (tmp_path / "c.yaml").write_bytes(text)
    with pytest.raises(UserError, match=rf"c\.yaml.*{message}"):
        read_config(tmp_path / "c.yaml")
