"""Sets of one language or of many, from files as users have them."""

import gzip
import json
import random

import pytest

from sentences import ENGLISH, FRENCH, GERMAN, as_lines, without_line
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Corpus
from taiyaku.data.rows import check_multiway
from taiyaku.data.sources import languages_of, resolve
from taiyaku.translation.corpus.import_pairs import StageSettings, import_pairs

STUDY = ("en", "de", "fr")
TEXTS = {"en": ENGLISH, "de": GERMAN, "fr": FRENCH}
ROWS = list(zip(ENGLISH, GERMAN, FRENCH, strict=True))
BY_LANGUAGE = {"path": {code: f"a.{code}" for code in STUDY}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code, lines in TEXTS.items():
        (tmp_path / f"a.{code}").write_text(as_lines(lines))
    return tmp_path


@pytest.fixture
def imported(tmp_path_factory):
    def run(data, role="corpus", **settings):
        data, out = DataSet.model_validate(data), tmp_path_factory.mktemp("out")
        own = languages_of(data, STUDY)
        languages = tuple(code for code in STUDY if code in own)
        source = resolve(data, own, "")
        facts = import_pairs(StageSettings(source=source, languages=languages, role=role, **settings), out)
        return list(Corpus(out).rows()), facts

    return run


def sides(rows):
    return [row.sides for row in rows]


def table(rows, separator="\t"):
    return as_lines(separator.join(side or "" for side in row) for row in rows)


def tmx(rows):
    units = (
        "".join(
            f'<tuv xml:lang="{code}"><seg>{side}</seg></tuv>'
            for code, side in zip(STUDY, row, strict=True)
            if side
        )
        for row in rows
    )
    return f"<tmx><body>{''.join(f'<tu>{unit}</tu>' for unit in units)}</body></tmx>"


@pytest.mark.parametrize(
    "data",
    [
        BY_LANGUAGE,
        {"path": {"fr": "a.fr", "en": "a.en", "de": "a.de"}},
        ["a.en", "a.de", "a.fr"],
        {"path": ["a.fr", "a.en", "a.de"], "languages": "fr, en, de"},
        "a.*",
        "named.tsv",
        {"path": "bare.tsv", "columns": [1, 2, 3]},
        "units.tmx",
    ],
)
def test_every_layout_gives_the_same_rows(folder, imported, data):
    (folder / "named.tsv").write_text(table([("French", "German", "English"), *(row[::-1] for row in ROWS)]))
    (folder / "bare.tsv").write_text(table(ROWS))
    (folder / "units.tmx").write_text(tmx(ROWS))
    rows, facts = imported(data)
    assert sides(rows) == ROWS
    assert (facts["read"], facts["kept"], facts["warnings"]) == (12, 12, [])


@pytest.mark.parametrize("write", [lambda rows: table([STUDY, *rows]), tmx])
def test_a_row_keeps_the_sides_that_it_has(folder, imported, write):
    gaps = [(1, 1, 1), (1, 0, 1), (0, 0, 1), (0, 1, 1), (1, 0, 0), (1, 1, 0)]
    holed = [
        tuple(side if kept else None for side, kept in zip(*each, strict=True))
        for each in zip(ROWS, gaps, strict=True)
    ]
    (folder / "holed.txt").write_text(write(holed))
    rows, facts = imported("holed.txt")
    assert sides(rows) == [holed[number] for number in (0, 1, 3, 5)]
    assert (facts["read"], facts["kept"], facts["dropped"]) == (7, 5, {"empty": 2})


def test_a_table_with_a_pair_in_each_row_joins_no_two_of_them(folder, imported):
    records = [{"src_lang": "en", "tgt_lang": "de", "src": en, "tgt": de} for en, de, _ in ROWS[:3]]
    records += [{"src_lang": "fr", "tgt_lang": "en", "src": fr, "tgt": en} for en, _, fr in ROWS[3:]]
    records.insert(2, {"src_lang": "en", "tgt_lang": "es", "src": "Hello.", "tgt": "Hola."})
    (folder / "long.jsonl").write_text(as_lines(map(json.dumps, records)))
    rows, facts = imported("long.jsonl")
    assert sides(rows) == [(en, de, None) for en, de, _ in ROWS[:3]] + [
        (en, None, fr) for en, _, fr in ROWS[3:]
    ]
    assert (facts["read"], facts["dropped"]) == (7, {"other_languages": 1})
    assert "1 rows pair no language with en" in facts["warnings"][0]


def test_a_folder_whose_files_hold_different_pairs_is_refused(folder, imported):
    for name, code, chosen in (("x", "de", ROWS[:3]), ("y", "fr", ROWS[3:])):
        (folder / "both").mkdir(exist_ok=True)
        (folder / f"both/{name}.tmx").write_text(
            tmx([(en, de, None) if code == "de" else (en, None, fr) for en, de, fr in chosen])
        )
    with pytest.raises(UserError, match=r"x.tmx has no text in fr|y.tmx has no text in de"):
        imported("both")


def test_a_repeated_or_faulty_pair_leaves_the_rest_of_its_row(folder, imported):
    again, short = (ENGLISH[0], GERMAN[0], FRENCH[1]), (ENGLISH[2], "Ja.", FRENCH[2])
    (folder / "t.tsv").write_text(table([STUDY, ROWS[0], again, ROWS[0], short]))
    rows, facts = imported("t.tsv", cleaning={"min_length": 5})
    assert sides(rows) == [ROWS[0], (ENGLISH[0], None, FRENCH[1]), (ENGLISH[2], None, FRENCH[2])]
    assert (facts["read"], facts["kept"], facts["dropped"]) == (8, 4, {"duplicate": 3, "below_min_length": 1})


def test_each_language_of_a_test_set_may_have_further_references(folder, imported):
    (folder / "b.fr").write_text(as_lines(line.upper() for line in FRENCH))
    rows, _ = imported({"path": BY_LANGUAGE["path"] | {"fr": ["a.fr", "b.fr"]}}, "test")
    assert [row.others for row in rows] == [([], [], [line.upper()]) for line in FRENCH]


def test_a_blank_in_a_multi_way_test_set_is_no_segment(folder, imported):
    (folder / "a.fr").write_text(as_lines(["", *FRENCH[1:]]))
    assert sides(imported(BY_LANGUAGE, "test")[0]) == [(*ROWS[0][:2], None), *ROWS[1:]]


@pytest.mark.parametrize("data", [BY_LANGUAGE, {"path": "a.*"}])
def test_files_of_unequal_length_are_refused_before_any_job(folder, data):
    check_multiway(resolve(DataSet(**data), STUDY, ""))
    (folder / "a.fr").write_text(as_lines(FRENCH[:-1]))
    with pytest.raises(UserError, match=r"a.en has 6 lines and a.fr has 5"):
        check_multiway(resolve(DataSet(**data), STUDY, ""))


def test_a_list_of_files_needs_one_for_each_language():
    with pytest.raises(UserError, match="an aligned file for each of en, de, not 3 files"):
        resolve(DataSet(path=["a.en", "a.de", "a.fr"]), STUDY[:2], "")


def test_a_shift_in_the_third_file_is_found(folder, imported):
    draw = random.Random(0)
    chosen = [draw.choices(ROWS, k=draw.randint(1, 5)) for _ in range(400)]
    for side, code in enumerate(STUDY):
        lines = [" ".join(row[side] for row in rows) for rows in chosen]
        (folder / f"a.{code}").write_text(as_lines(without_line(lines, 200) if code == "fr" else lines))
    with pytest.raises(UserError, match=r"a\.fr.*trust: \[alignment\]"):
        imported(BY_LANGUAGE)


def test_one_column_of_targets_cannot_serve_two_languages(folder, imported):
    (folder / "t.tsv").write_text(table([("source", "target"), *(row[:2] for row in ROWS)]))
    with pytest.raises(UserError, match=r"looks like German, not French|same text for de and fr"):
        imported("t.tsv")


def test_a_language_without_any_text_is_an_error(folder, imported):
    (folder / "t.tsv").write_text(table([STUDY, *((*row[:2], None) for row in ROWS)]))
    with pytest.raises(UserError, match="has no usable text in fr"):
        imported("t.tsv")


@pytest.mark.parametrize(
    ("data", "languages"),
    [
        (["a.fr", "a.en"], ("fr", "en")),
        ({"path": "t.tsv", "columns": {"fr": 1, "de": 2}}, ("de", "fr")),
        ("wmt22/de-en", ("en", "de")),
        ("flores200", STUDY),
        ("t.tsv", STUDY),
    ],
)
def test_a_sets_languages_follow_from_how_it_is_named(data, languages):
    assert languages_of(DataSet.model_validate(data), STUDY) == languages


def test_a_catalogue_set_needs_only_the_files_of_the_languages_that_are_used():
    source = resolve(DataSet(name="multi30k/test"), ("fr", "en"), "")
    assert [file.name[-2:] for file in source.remote_files] == list(source.languages) == ["en", "fr"]


def test_multi30k_is_read_whole_or_by_its_side(real_data, imported):
    rows, _ = imported("multi30k/test", "test")
    alone, _ = imported({"name": "multi30k/test", "languages": ["fr"]})
    assert len(rows) == 1000
    assert [row.sides[2:] for row in rows] == sides(alone)
    assert rows[0].sides[1] == (real_data / "multi30k/test_2016_flickr.de").read_text().splitlines()[0]


PAGES = [f"{ENGLISH[0]}\n\n{ENGLISH[1]}", f"{ENGLISH[2]}\t{ENGLISH[3]}", " ".join(ENGLISH) * 100]


@pytest.mark.parametrize("key", ["text", "Content", "en"])
def test_documents_stay_whole_however_long(folder, imported, key):
    records = [{"source": "common-crawl", key: page, "id": 1} for page in [*PAGES, PAGES[0], " "]]
    (folder / "web.jsonl.gz").write_bytes(gzip.compress(as_lines(map(json.dumps, records)).encode()))
    rows, facts = imported({"path": {"en": "web.jsonl.gz"}})
    assert sides(rows) == [(page,) for page in PAGES]
    assert facts["dropped"]["duplicate"] == 1


def test_each_line_of_plain_text_is_a_document(folder, imported):
    (folder / "web.txt").write_bytes("\r\n\r\n".join(PAGES[1:]).encode("utf-8-sig"))
    rows, _ = imported({"path": "web.txt", "languages": ["en"]})
    assert sides(rows) == [(page,) for page in PAGES[1:]]


def test_monolingual_text_in_another_language_is_refused(imported):
    with pytest.raises(UserError, match="looks like German, not French"):
        imported({"path": {"fr": "a.de"}})


def test_a_file_of_another_language_among_many_is_named(folder, imported):
    (folder / "a.en").write_text(as_lines(f"{line} {number}" for number in range(50) for line in ENGLISH))
    with pytest.raises(UserError, match=r"a\.de looks like German, not English"):
        imported({"path": {"en": "a.*"}})


@pytest.mark.parametrize("other", ["de", "German", "deu_Latn"])
def test_records_that_name_another_language_are_left_out(folder, imported, other):
    labelled = {"eng_Latn": ENGLISH, other: GERMAN}
    records = [{"text": text, "lang": label} for label, texts in labelled.items() for text in texts]
    (folder / "web.jsonl").write_text(as_lines(map(json.dumps, records)))
    rows, facts = imported({"path": {"en": "web.jsonl"}})
    assert (sides(rows), facts["dropped"]) == ([(text,) for text in ENGLISH], {"other_languages": 6})


@pytest.mark.parametrize(("name", "before"), [("sentences.tsv", ["eng"]), ("sentences.txt", [])])
def test_a_table_without_a_header_is_never_taken_for_text(folder, imported, name, before):
    (folder / name).write_text(table([str(number), *before, text] for number, text in enumerate(ENGLISH)))
    with pytest.raises(UserError, match="which column holds the text"):
        imported({"path": {"en": name}})
    rows, _ = imported({"path": {"en": name}, "columns": [2 + len(before)]})
    assert sides(rows) == [(text,) for text in ENGLISH]
