"""Data that is not what it is given for never reaches training in silence."""

import re

import pytest

from parallel_files import save
from sentences import ENGLISH, GERMAN, OTHER_GERMAN, as_lines, paragraphs, without_line
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Cleaning
from taiyaku.data.catalogue.sets import catalogue
from taiyaku.data.corpus import Corpus, Pair
from taiyaku.data.digests import digest_path
from taiyaku.data.download import locate
from taiyaku.data.sources import resolve
from taiyaku.translation.corpus.import_pairs import StageSettings, import_pairs
from taiyaku.translation.corpus.repeats import HeldOut

LONG_ENGLISH, LONG_GERMAN = paragraphs(700)


@pytest.fixture
def imported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, data=None, role="corpus", languages=("en", "de"), cleaning=None):
        save(tmp_path, {name: as_lines(lines) for name, lines in files.items()})
        source = resolve(DataSet.model_validate(data or list(files)), languages, "")
        run.folder = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
        run.folder.mkdir()
        return import_pairs(
            StageSettings(source=source, languages=languages, role=role, cleaning=cleaning), run.folder
        )

    return run


def table(first, second):
    return {"t.tsv": map("\t".join, zip(first, second, strict=True))}


@pytest.mark.parametrize("role", ["corpus", "train", "test"])
def test_a_shift_is_refused_with_its_line_unless_it_is_trusted(imported, role):
    files = {"t.en": LONG_ENGLISH, "t.de": without_line(LONG_GERMAN, 333)}
    with pytest.raises(
        UserError, match=r"t\.de is shifted against t\.en from about line 33\d.*trust: \[alignment\]"
    ):
        imported(files, role=role)
    facts = imported(files, {"path": list(files), "trust": "alignment"}, role)
    assert "is shifted" in facts["warnings"][0]


def test_a_shift_is_found_in_a_table_in_a_sample_and_in_a_second_reference(imported):
    shifted = without_line(LONG_GERMAN, 333)
    with pytest.raises(UserError, match=r"the de side of t\.tsv is shifted .* pair 33\d"):
        imported(table(LONG_ENGLISH, shifted), {"path": "t.tsv", "sample": 10})
    with pytest.raises(UserError, match="b is shifted against s"):
        imported(
            {"s": LONG_ENGLISH, "a": LONG_GERMAN, "b": shifted},
            {"path": {"en": "s", "de": ["a", "b"]}},
            "test",
        )


@pytest.mark.parametrize(
    ("lines", "turned"),
    [(6, range(3, 6)), (700, range(500, 700)), (700, range(1, 700, 2)), (30_000, range(25_007, 25_040))],
)
def test_columns_that_swap_part_way_are_refused_with_the_place(imported, lines, turned):
    pairs = [
        pair[::-1] if number in turned else pair
        for number, pair in enumerate(zip(*paragraphs(lines), strict=True))
    ]
    with pytest.raises(UserError, match="the sides look swapped from pair") as raised:
        imported(table(*zip(*pairs, strict=True)))
    assert int(re.search(r"pair (\d+)", str(raised.value))[1]) - 1 in turned[:2]


def test_one_turned_pair_does_not_speak_for_a_file_whose_others_show_nothing(imported):
    assert imported(table(["Hund", "1", "2", "3"], ["another", "1", "2", "3"]))["kept"] == 4


def test_a_few_turned_pairs_are_the_filters_business(imported):
    pairs = [
        pair[::-1] if n % 50 == 0 else pair
        for n, pair in enumerate(zip(LONG_ENGLISH, LONG_GERMAN, strict=True))
    ]
    assert imported(table(*zip(*pairs, strict=True)), role="train")["kept"] == 700


def test_a_second_reference_is_stored_checked_and_held_out(imported):
    files = {"s": ENGLISH, "a": GERMAN, "b": OTHER_GERMAN, "c": ENGLISH}
    imported(files, {"path": {"en": "s", "de": ["a", "b"]}}, "test")
    assert [pair.second_others for pair in Corpus(imported.folder).direction("en", "de")] == [
        [line] for line in OTHER_GERMAN
    ]
    assert [pair[:2] for pair in Corpus(imported.folder).direction("de", "en")] == list(
        zip(GERMAN, ENGLISH, strict=True)
    )
    assert HeldOut([imported.folder]).shares_a_side(Pair("x", OTHER_GERMAN[2]))
    with pytest.raises(UserError, match=r"de reference 2 .* looks like English"):
        imported(files, {"path": {"en": "s", "de": ["a", "c"]}}, "test")


def test_a_column_of_documents_does_not_change_what_models_are_trained_on(imported):
    imported(table(["en", *ENGLISH], ["de", *GERMAN]))
    plain = digest_path(imported.folder)
    imported(table(["doc_id\ten", *(f"d\t{line}" for line in ENGLISH)], ["de", *GERMAN]))
    assert digest_path(imported.folder) == plain


def test_a_check_of_languages_that_cannot_hold_drops_nothing_and_says_why(imported):
    facts = imported(
        table(ENGLISH, GERMAN), languages=("en", "bar"), cleaning=Cleaning(check_languages=["bar"])
    )
    assert facts["kept"] == 6
    assert "no pair was dropped for the language of its bar side, because" in facts["warnings"][0]


def test_human_yoruba_survives_the_check_of_languages(imported, real_data):
    files = [str(real_data / f"ntrex/newstest2019-{name}.txt") for name in ("src.eng", "ref.yor")]
    facts = imported({}, files, languages=("en", "yo"), cleaning=Cleaning(check_languages=["yo"]))
    assert 0 < facts["dropped"]["wrong_language"] < 0.03 * 1997


@pytest.mark.usefixtures("real_data")
def test_no_set_of_the_catalogue_meets_an_objection(imported):
    at_hand = [
        name
        for name, entry in catalogue().pairs.items()
        if all(map(locate, resolve(DataSet(name=name), entry.languages, "").remote_files))
    ]
    assert {"tatoeba", "wmt22/de-en"} <= set(at_hand)
    for name in at_hand:
        assert imported({}, name, "train", catalogue().pairs[name].languages)["warnings"] == [], name
