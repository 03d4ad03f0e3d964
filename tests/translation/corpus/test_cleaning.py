"""Cleaning before embedding. The sentences in German, Ukrainian and Russian are model-written."""

import pytest
from pydantic import ValidationError

from taiyaku.config.base import describe
from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Cleaning, Filter
from taiyaku.data.corpus import Corpus, Pair
from taiyaku.data.languages.scripts import character_weights, text_length
from taiyaku.data.sources import resolve
from taiyaku.translation.corpus.cleaning import check_cleaning, fault, language_checks
from taiyaku.translation.corpus.import_pairs import StageSettings, import_pairs

DE_UK = ("de", "uk")
SOUND = [
    ("Der Zug fährt morgen um neun Uhr ab.", "Потяг відправляється завтра о дев'ятій годині."),
    ("DAS MUSEUM IST AM MONTAG GESCHLOSSEN", "У ПОНЕДІЛОК МУЗЕЙ ЗАЧИНЕНО"),
    ("Hallo.", "Доброго дня."),
    ("12:30", "12:30"),
]
FAULTY = {
    "below_min_length": [("A", "А")],
    "above_max_length": [("Das ist sehr gut. " * 9, "Це дуже добре. " * 9)],
    "length_ratio": [("Vielen Dank.", "Щиро дякуємо за те, що ви завітали сьогодні до нашої крамниці.")],
    "wrong_language": [
        ("Der Zug fährt morgen um zehn Uhr ab.", "Поезд отправляется завтра в десять часов."),
        ("The museum is closed on Mondays.", "У понеділок музей зачинено."),
    ],
}
ALL = {"min_length": 2, "max_length": 100, "max_length_ratio": 2, "check_languages": ["de", "uk"]}


def clean(folder, pairs, languages=DE_UK, **keys):
    (folder / "in.tsv").write_text("".join(f"{first}\t{second}\n" for first, second in pairs))
    source = resolve(DataSet(path=str(folder / "in.tsv")), languages, "")
    settings = StageSettings(
        source=source, languages=languages, role="corpus", cleaning=Filter(**keys).cleaning()
    )
    return import_pairs(settings, folder), [pair[:2] for pair in Corpus(folder).pairs(languages)]


@pytest.mark.parametrize(
    ("keys", "reasons"),
    [([], []), (ALL, FAULTY), *(([key], [reason]) for key, reason in zip(ALL, FAULTY, strict=True))],
)
def test_each_setting_drops_and_counts_its_own_fault(tmp_path, keys, reasons):
    pairs = SOUND + [pair for each in FAULTY.values() for pair in each]
    facts, kept = clean(tmp_path, pairs, **{key: ALL[key] for key in keys})
    assert facts["dropped"] == {reason: len(FAULTY[reason]) for reason in reasons}
    assert kept == [pair for pair in pairs if not any(pair in FAULTY[reason] for reason in reasons)]
    assert (facts["read"], facts["kept"]) == (len(pairs), len(kept))


def test_only_the_listed_sides_are_identified(tmp_path):
    _, kept = clean(tmp_path, FAULTY["wrong_language"], check_languages=["uk"])
    assert kept == FAULTY["wrong_language"][1:]


def test_swapped_sides_are_named_as_the_reason_that_nothing_is_left(tmp_path):
    with pytest.raises(UserError, match="the sides look swapped"):
        clean(tmp_path, [SOUND[0][::-1]], check_languages=["de", "uk"])


@pytest.mark.parametrize(
    ("text", "length"), [(" a  b\n", 3), ("猫が好き", 10), ("고양이 OK", 9), ("แมว", 3), ("𠮷", 3), ("", 0)]
)
def test_lengths_weigh_each_script(text, length):
    assert text_length(text) == length
    assert sum(character_weights()[ord(each)] for each in " ".join(text.split())) == length


def test_only_a_language_of_the_pair_can_be_checked():
    check_cleaning(Cleaning(check_languages=["de"]), ("de", "lua"), "key")
    with pytest.raises(UserError, match=r"^key: fr is neither de nor lua"):
        check_cleaning(Cleaning(check_languages=["fr"]), ("de", "lua"), "key")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"check_languages": True}, "check_languages: list the languages"),
        ({"check_languages": [False]}, "False is not a language code"),
        ({"min_length": 9, "max_length": 8}, "min_length (9) is above"),
        ({"max_length_ratio": 0.5}, "max_length_ratio: Input should be greater than 1"),
    ],
)
def test_bad_settings_get_one_line(keys, message):
    with pytest.raises(ValidationError) as raised:
        Filter(**keys)
    assert message in describe(raised.value)


def test_the_band_is_no_part_of_the_cleaning():
    assert Filter(min=0.1).cleaning() is None
    assert Filter(min=0.1, **ALL).cleaning() == Filter(**ALL | {"check_languages": ["uk", "de"]}).cleaning()


@pytest.mark.parametrize(
    ("keys", "band"),
    [
        ({"encoder": "models/LEALLA-large/"}, (0.4, 0.95)),
        ({"encoder": None}, (0.4, 0.95)),
        ({"encoder": "a/LaBSE", "min": 0.6}, (0.6, 0.95)),
        ({"encoder": "setu4993/LEALLA-small", "min": 0.4, "max": 0.95}, (0.4, 0.95)),
    ],
)
def test_a_band_is_the_papers_encoders_or_the_users_own(keys, band):
    assert (Filter(**keys).min, Filter(**keys).max) == band


def test_real_text_is_kept_in_its_own_language_and_dropped_in_any_other(real_data):
    files = {"en": "eng", "de": "deu", "es": "spa", "fr": "fra", "zh": "cmn_Hans", "ja": "jpn", "ko": "kor"}
    text = {
        language: (real_data / f"language-samples/{name}.devtest").read_text().splitlines()[::4]
        for language, name in files.items()
    }
    cleaning = Cleaning(max_length_ratio=2, check_languages=list(files))
    for language, other in {"de": "en", "es": "fr", "fr": "es", "zh": "ja", "ja": "zh", "ko": "ja"}.items():
        sound, wrong = (list(map(Pair, text["en"], text[each])) for each in (language, other))
        checks = language_checks(sound + wrong[:40], cleaning, ("en", language), pytest.fail)
        assert sum(bool(fault(pair, cleaning, checks)) for pair in sound) <= 0.02 * len(sound)
        assert sum(bool(fault(pair, cleaning, checks)) for pair in wrong) > 0.95 * len(wrong)
