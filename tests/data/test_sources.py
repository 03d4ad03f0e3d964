import os
import re
from collections import Counter
from pathlib import Path

import pytest
from pydantic import ValidationError

from taiyaku.config.base import describe
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.data.own_files import path_of
from taiyaku.data.reading import read_source
from taiyaku.data.sources import Source, resolve

PUBLISHED_SIZES = {
    "tatoeba": {None: 44_917},
    "tatoeba-challenge": {None: 13_862},
    "tanaka": {None: 50_000},
    "tanaka/dev": {None: 500},
    "tanaka/test": {None: 500},
    "bsd": {None: 2_120},
    "bsd/dev": {None: 2_051},
    "kftt": {None: 1_160},
    "kftt/dev": {None: 1_166},
    "kftt/tune": {None: 1_235},
    "flores200": {None: 1_012},
    "flores200/dev": {None: 997},
    "wmt20": {"en-ja": 1_000, "ja-en": 993},
    "wmt20/dev": {None: 1_998},
    "wmt21": {"en-ja": 1_000, "ja-en": 1_005},
    "wmt22": {"en-ja": 2_037, "ja-en": 2_008},
}


def resolved(spelling, languages=("en", "ja")):
    return resolve(DataSet.model_validate(spelling), languages, "translation.corpus")


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("a.en", "a.ja", "a.tsv", "b.tsv", "corpus", "bsd"):
        (tmp_path / name).write_text(f"{name}\tあ\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", PUBLISHED_SIZES)
def test_catalogue_sets_have_their_published_sizes_and_sides(real_data, name):
    pairs = list(read_source(resolved(name, ("ja", "en")), ("ja", "en"), complete=True, warn=pytest.fail))
    assert Counter(pair.direction for pair in pairs) == PUBLISHED_SIZES[name]
    with_kana = sum(bool(re.search("[ぁ-ヿ]", pair.first)) and pair.second.isascii() for pair in pairs)
    assert with_kana > 0.55 * len(pairs)
    assert len({pair.document for pair in pairs}) == (69 if name.startswith("bsd") else 1)


def test_every_catalogue_set_is_pinned_and_documented():
    manual = (Path(__file__).parents[2] / "docs/reference/data.md").read_text()
    for name in catalogue().pairs:
        source = resolve(DataSet(name=name), catalogue().pairs[name].languages, "")
        assert source.synthetic or source.remote_files
        assert source.synthetic or all(part.size for part in source.parts)
        for file in source.remote_files:
            # No checksum of JParaCrawl's archive is published.
            assert file.manual or name == "jparacrawl" or re.fullmatch("([0-9a-f]{32}){1,2}", file.checksum)
        assert any(f"`{name}`" in row and source.licence in row for row in manual.splitlines()), name


@pytest.mark.parametrize(
    ("spelling", "label", "downloads"),
    [
        ("bsd", "bsd", 1),
        ("./bsd", "./bsd", 0),
        ({"path": "bsd"}, "bsd", 0),
        ("corpus", "corpus", 0),
        (["a.en", "a.ja"], "a.en + a.ja", 0),
        ({"name": "wmt22", "sample": 5}, "wmt22", 4),
        ({"path": "a.tsv", "columns": {"ja": 1, "en": "2"}, "encoding": "cp932"}, "a.tsv", 0),
    ],
)
def test_each_spelling_gives_a_source_that_survives_json(project, spelling, label, downloads):
    source = resolved(spelling)
    assert (source.label, len(source.remote_files)) == (label, downloads)
    assert Source.model_validate_json(source.model_dump_json()) == source
    assert str(project) not in source.model_dump_json()


def test_a_source_changes_with_content_and_with_nothing_idle(project):
    before = resolved("a.tsv")
    os.utime("a.tsv", (0, 0))
    assert resolved({"path": "a.tsv", "decontaminate": False, "seed": 3}) == before
    Path("a.tsv").write_text("edited\tあ\n")
    os.utime("a.tsv", (0, 0))
    assert resolved("a.tsv") != before
    with pytest.raises(UserError, match="has changed since"):
        path_of(before.local_files[0])


def test_another_address_keeps_the_checksum():
    [mirrored] = resolved({"name": "bsd", "urls": {"test.json": "https://mirror.example/t"}}).remote_files
    [published] = resolved("bsd").remote_files
    assert (mirrored.url, mirrored.sha256) == ("https://mirror.example/t", published.sha256)
    assert published.url != mirrored.url


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("absent.tsv", "absent.tsv does not exist"),
        ("*.tmx", "no file matches"),
        ("tatoba", "did you mean tatoeba"),
        ({"path": {"en": "a.en", "de": "a.ja"}}, "`path` needs the keys en and ja"),
        (["a.ja", "a.en"], "wrong way round"),
        (["a.en", "./a.en"], "both languages"),
        ({"path": ["a.en", "a.ja"], "columns": [1, 2]}, "does not apply"),
        ({"path": "a.tsv", "columns": [2, 2]}, "two different columns"),
        ({"path": "a.tsv", "columns": {"en": 1, "de": 2}}, "needs the keys en and ja"),
        ({"name": "bsd", "urls": {"dev.json": "https://mirror.example"}}, "files of bsd are: bsd/test.json"),
        ({"name": "bsd", "checksums": {"dev.json": "0" * 64}}, "`checksums` names dev.json"),
        ({"name": "sacrebleu/wmt20+wmt21", "urls": {"test.tgz": "https://a.example"}}, "wmt21/test.tgz"),
        ({"name": "bsd", "urls": {"test.json": "file:///a"}}, "needs an http or https address"),
        ({"name": "corpus", "size": 1}, "neither a set in the catalogue"),
    ],
)
def test_a_bad_data_set_is_refused_under_its_key(project, spelling, message):
    with pytest.raises(UserError, match=rf"^translation\.corpus: .*{message}"):
        resolved(spelling)


def test_a_set_without_the_language_pair_is_refused():
    with pytest.raises(UserError, match="holds en and ja, not en and de"):
        resolved("tatoeba", ("en", "de"))


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        (7, "7 is not a catalogue name"),
        (["a", "", "c"], "path: give one path"),
        ({}, "exactly one of"),
        ({"name": "bsd", "split": "test"}, "exactly one of"),
        ({"name": "bsd", "encoding": "cp932"}, "need `path`"),
        ({"split": "dev", "sample": 5}, "does not apply to `split`"),
        ({"path": "a", "encoding": "base64"}, "encoding: 'base64' is not a text encoding"),
        ({"path": "a", "columns": [0, 1]}, "columns: 0 is not a column"),
        ({"path": "a", "sample": True}, "sample: "),
        ({"path": "a", "size": 5}, "so they need `name`"),
        ({"name": "bsd", "checksums": {"test.json": "abc"}}, "checksums.test.json: 'abc' is not a SHA-256"),
    ],
)
def test_a_bad_spelling_says_what_is_wrong(spelling, message):
    with pytest.raises(ValidationError) as raised:
        DataSet.model_validate(spelling)
    assert message in describe(raised.value)
