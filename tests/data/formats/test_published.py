import copy
import hashlib
import shutil
import tracemalloc
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from sacrebleu.dataset import DATASETS

from archives import tar_of
from file_server import serving
from published_sets import StandIns
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.download import how_to_supply, locate
from taiyaku.data.reading import read_source
from taiyaku.data.sources import Source, resolve

EN_JA = ("en", "ja")
TIDY = StandIns((f'"Say {n}" & <b>go</b>, {{now}}', f"「{n}」と言って。") for n in count())
UNTIDY = StandIns((f"Two  spaces &amp; {n}", f"全角\u3000空白\u2028{n}") for n in count())
CRAWL = "en-ja/en-ja.bicleaner05.txt"


def resolved(**keys):
    return resolve(DataSet(**keys), EN_JA, "set")


def read(complete=True, **keys):
    warnings = []
    source = Source.model_validate_json(resolved(**keys).model_dump_json())
    return list(read_source(source, EN_JA, complete=complete, warn=warnings.append)), warnings


@pytest.fixture(autouse=True)
def supply(tmp_path, monkeypatch):
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("TAIYAKU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def put(name, content):
        content = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_bytes(content)
        return {name: hashlib.sha256(content).hexdigest()}

    return put


def served(stand_ins, name):
    with serving(stand_ins.files) as server:
        return read(**stand_ins.keys(name, resolved(name=name).remote_files, server.url))


@pytest.mark.parametrize("name", TIDY.sets)
def test_each_set_is_downloaded_and_read_and_says_that_it_is_a_stand_in(name):
    pairs, warnings = served(TIDY, name)
    assert [(pair.first, pair.second, pair.direction) for pair in pairs] == TIDY.sets[name]
    assert any(" pairs, not the " in warning for warning in warnings)
    is_pinned = any(file.checksum for file in resolved(name=name).remote_files)
    assert any("may not be the published set" in warning for warning in warnings) == is_pinned


@pytest.mark.parametrize(
    ("name", "registered", "direction"),
    [
        *(
            (f"sacrebleu/{name}", name, way)
            for name in ("wmt20", "wmt21", "wmt22")
            for way in ("en-ja", "ja-en")
        ),
        *((f"sacrebleu/{name}", name, "en-ja") for name in ("wmt20/dev", "wmt20/robust/set1")),
        *(
            (f"sacrebleu/{name}/{way}", name, way)
            for name in ("mtnt2019", "wmt20/robust/set2")
            for way in ("en-ja", "ja-en")
        ),
    ],
)
def test_a_registered_set_is_what_sacrebleu_makes_of_the_same_archive(tmp_path, name, registered, direction):
    [file] = resolved(name=name).remote_files
    theirs = copy.copy(DATASETS[registered])
    assert ([file.url], [file.md5]) == (theirs.data, theirs.md5)
    (archive := tmp_path / Path(file.name).name).write_bytes(UNTIDY.files[file.name])
    shutil.unpack_archive(archive, tmp_path / "raw")
    theirs.data, theirs.langpairs = [], {direction: theirs.langpairs[direction]}
    theirs._rawdir, theirs._outdir = str(tmp_path / "raw"), str(tmp_path)
    paths = [theirs.get_source_file(direction), *theirs.get_reference_files(direction)]
    if has_documents := "docid" in theirs.fieldnames(direction):
        paths.append(theirs.get_files(direction)[theirs.fieldnames(direction).index("docid")])
    columns = [Path(path).read_text().split("\n")[:-1] for path in paths]

    pairs = [pair for pair in served(UNTIDY, name)[0] if pair.direction in (None, direction)]
    ours = [pair[:2] if direction == "en-ja" else pair[1::-1] for pair in pairs]
    assert ours == list(zip(*columns[:2], strict=True))
    assert [pair.document for pair in pairs] == (columns[2] if has_documents else [None] * len(pairs))


def aspec(size, end="\n"):
    return "".join(f"A-1 ||| {n} ||| 文{n} ||| Sentence {n}{end}" for n in range(size))


def test_a_manual_set_is_asked_for_and_then_read(supply):
    [file] = resolved(name="aspec").remote_files
    assert locate(file) is None
    assert "jipsti.jst.go.jp" in how_to_supply(file)
    supply("aspec/test.txt", "\ufeff" + aspec(1812, "\r\n"))
    pairs, warnings = read(name="aspec")
    assert (len(pairs), pairs[-1][:2], warnings) == (1812, ("Sentence 1811", "文1811"), [])


def test_a_replaced_file_without_a_checksum_changes_the_source(supply):
    supply("aspec/test.txt", aspec(1812))
    before = resolved(name="aspec")
    supply("aspec/test.txt", aspec(1812).replace("Sentence", "Line"))
    assert resolved(name="aspec") != before


def test_a_set_of_another_size_is_refused_until_the_config_expects_it(supply):
    supply("aspec/test.txt", aspec(1811))
    with pytest.raises(
        UserError, match=r"1,811 pairs, not the published 1,812; check aspec/test\.txt.*1811`"
    ):
        read(name="aspec")
    with pytest.raises(UserError, match="has 1,811 pairs, but its `size` is 1,810"):
        read(name="aspec", size=1810)
    assert read(name="aspec", size=1811)[1] == ["aspec has 1,811 pairs, not the published 1,812"]


def test_each_direction_is_counted_apart(supply):
    checksums = supply("wmt22/v1.1.tar.gz", StandIns([("a", "あ")] * 50_000, 2037).files["wmt22/v1.1.tar.gz"])
    with pytest.raises(UserError, match="2,037 ja-en pairs, not the published 2,008"):
        read(name="sacrebleu/wmt22", checksums=checksums)


def test_an_unconfirmed_size_may_be_a_little_off(supply):
    def with_lines(size):
        archive = tar_of({"MTNT2019/ja-en.final.tsv": "1\t1\tあ\ta\n" * size})
        return read(name="sacrebleu/mtnt2019/ja-en", checksums=supply("mtnt2019/MTNT2019.tar.gz", archive))

    assert with_lines(1112)[1][1:] == ["sacrebleu/mtnt2019/ja-en has 1,112 pairs, not the reported 1,111"]
    assert with_lines(1111)[1][1:] == []
    with pytest.raises(UserError, match="1,022 pairs, not the reported 1,111"):
        with_lines(1022)


def test_the_published_checksum_holds_at_another_address():
    with serving(TIDY.files) as server, pytest.raises(UserError, match=r"did not send.*its MD5 is"):
        read(name="sacrebleu/wmt22", urls={"v1.1.tar.gz": f"{server.url}/wmt22/v1.1.tar.gz"}, size=8)


def test_another_release_of_the_corpus_is_refused_at_its_first_line(supply):
    supply("jparacrawl/en-ja.tar.gz", tar_of({CRAWL: "a.example\t0.7\tHello.\tやあ。\n"}))
    with pytest.raises(UserError, match=r"bicleaner05\.txt in .*gz, line 1: 4 columns, where this set has 5"):
        read(complete=False, name="jparacrawl")


def test_an_odd_line_is_counted_in_a_corpus_and_refused_in_a_test_set(supply):
    supply(
        "jparacrawl/en-ja.tar.gz", tar_of({CRAWL: "a\tb\t1\tOne\t一\na\tb\t1\tT\two\t二\na\tb\t1\tSix\t六\n"})
    )
    pairs, warnings = read(complete=False, name="jparacrawl", size=3)
    assert [pair[:2] for pair in pairs] == [("One", "一"), ("", ""), ("Six", "六")]
    assert "1 lines without 5 columns count as empty, from line 2" in warnings[0]
    with pytest.raises(UserError, match="line 2: 6 columns"):
        read(name="jparacrawl", size=3)


def test_the_corpus_is_streamed(supply):
    text = "".join(f"a\tb\t1\t{hashlib.sha512(b'%d' % n).hexdigest() * 8}\tあ\n" for n in range(20_000))
    supply("jparacrawl/en-ja.tar.gz", tar_of({CRAWL: text}))
    source = resolved(name="jparacrawl", size=20_000)
    tracemalloc.start()
    sides = Counter(pair.second for pair in read_source(source, EN_JA, complete=False, warn=str))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sides == {"あ": 20_000}
    assert peak < len(text) / 4


@pytest.mark.parametrize(
    ("japanese", "message"),
    [
        ('<seg id="1">あ</seg>\n' * 2, r"en\.xml in .* has 1 lines and .*ja\.xml in .* has 2"),
        ('<seg id="1">あ\n<seg id="2">い</seg>\n', r"ja\.xml in .*, line 1: this segment does not end"),
        ("あ".encode("cp932"), r"ja\.xml in .*, line 1: this is not utf-8"),
    ],
)
def test_broken_markup_is_placed(supply, japanese, message):
    stem = "en-ja/IWSLT17.TED.tst2015.en-ja"
    supply("ted/en-ja.tgz", tar_of({f"{stem}.en.xml": '<seg id="1">a</seg>\n', f"{stem}.ja.xml": japanese}))
    with pytest.raises(UserError, match=message):
        read(name="ted/tst2015")


@pytest.mark.parametrize("content", ["<dataset><doc>", "<doc/>", "<doc><src><seg>a</seg></src></doc>"])
def test_broken_xml_is_named(supply, content):
    checksums = supply("wmt21/test.tgz", tar_of({"test/newstest2021.en-ja.xml": content}))
    with pytest.raises(UserError, match=r"en-ja\.xml in .*not (WMT's|readable as) XML"):
        read(name="sacrebleu/wmt21", checksums=checksums)
