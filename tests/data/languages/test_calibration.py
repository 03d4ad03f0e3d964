"""Codes, scripts and the calibrated check. The short texts are model-written."""

import pytest

from benchmarks import checks
from sentences import ENGLISH, GERMAN
from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.flores import CODES
from taiyaku.data.formats.lines import read_lines
from taiyaku.data.languages.calibration import LanguageCheck
from taiyaku.data.languages.codes import check_code
from taiyaku.data.languages.sides import contradiction
from taiyaku.translation.scoring.measurement import note_in
from taiyaku.translation.scoring.metrics.table import Scorer

SIMPLIFIED = ["街角的面包店早上六点开门。", "我们的火车因为风暴晚点了。", "她把爷爷的信放在一个木盒子里。"]
TRADITIONAL = ["街角的麵包店早上六點開門。", "我們的火車因為風暴晚點了。", "她把爺爺的信放在一個木盒子裡。"]
UZBEK = [
    "Burchakdagi nonvoyxona soat oltida ochiladi.",
    "Poyezdimiz bo'ron tufayli kechikdi.",
    "U xatlarni qutida saqlaydi.",
]
UZBEK_CYRILLIC = [
    "Бурчакдаги нонвойхона соат олтида очилади.",
    "Поездимиз бўрон туфайли кечикди.",
    "У хатларни қутида сақлайди.",
]
KOREAN = ["모퉁이에 있는 빵집은 아침 여섯 시에 문을 엽니다.", "폭풍 때문에 기차가 늦었습니다."]
SWEDISH = [
    "Bageriet på hörnet öppnar klockan sex på morgonen.",
    "Vårt tåg var försenat på grund av en storm.",
    "Hon sparar breven i en låda av trä.",
]


def off_target(sources, references, language, outputs):
    measured = Scorer(sources, references, f"en-{language}", []).measure(outputs)
    rows = measured.statistics.get("off_target")
    return rows and 100 * sum(row[0] for row in rows) / len(rows), note_in(measured.signatures["off_target"])


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("jp", "is ja"),
        ("cn_Hant", "is zh_Hant"),
        ("ua", "is uk"),
        ("vn", "is vi"),
        ("xx", "qaa"),
        ("zh_Hnat", "not a script"),
    ],
)
def test_a_code_that_is_no_language_is_refused_with_the_likely_one(code, advice):
    with pytest.raises(UserError, match=advice):
        check_code(code)


def test_every_language_of_flores_has_a_usable_code():
    assert [check_code(code) for code in (*CODES, "qaa", "ger", "pt_BR", "es_419")] == [None] * (
        len(CODES) + 4
    )


@pytest.mark.parametrize(
    ("texts", "code", "right"),
    [
        (KOREAN, "kr", "ko"),
        (SWEDISH, "se", "sv"),
        (GERMAN, "nl", "de"),
        (GERMAN, "zu", "de"),
        (TRADITIONAL, "tw", "zh"),
        (TRADITIONAL, "ja", "zh"),
        (TRADITIONAL, "zh_CN", "zh_Hant"),
        (SIMPLIFIED, "zh_Hant", "zh_Hans"),
        (UZBEK, "uz_Cyrl", "uz_Latn"),
    ],
)
def test_a_code_that_the_text_contradicts_is_certainly_wrong(texts, code, right):
    found = contradiction(texts, code)
    assert found.is_certain
    assert f"its code would be {right}" in found.message
    assert contradiction(texts, right) is None


def test_a_small_language_may_pass_for_its_neighbour():
    assert not contradiction(GERMAN, "bar").is_certain


@pytest.mark.parametrize(
    ("code", "right", "wrong"),
    [
        ("zh_Hans", SIMPLIFIED, TRADITIONAL),
        ("zh_TW", TRADITIONAL, SIMPLIFIED),
        ("uz_Latn", UZBEK, UZBEK_CYRILLIC),
        ("uz_Cyrl", UZBEK_CYRILLIC, UZBEK),
    ],
)
def test_another_script_than_was_asked_for_is_off_target(code, right, wrong):
    assert off_target(ENGLISH[:3], right, code, wrong)[0] == 100
    assert not off_target(ENGLISH[:3], right, code, right[::-1])[0]


def test_where_no_check_can_hold_there_is_no_score_but_a_reason():
    assert off_target(ENGLISH[:3], UZBEK_CYRILLIC, "uz_Cyrl", ENGLISH[:3])[1].startswith(
        "it counts only the wrong script"
    )
    score, note = off_target(ENGLISH, GERMAN, "bar", GERMAN)
    assert score is None
    assert "for another language" in note or "knows Bavarian badly" in note


@pytest.mark.parametrize("language", checks.NTREX)
def test_unseen_human_text_passes_and_other_languages_do_not_in_any_case(real_data, language):
    spanish = list(read_lines(real_data / "language-samples/spa.devtest"))[:200]
    rates = checks.language_rates(checks.ntrex(real_data, language), language, spanish)
    assert rates.pop("human") < 3
    assert min(rates.values()) > 95


@pytest.mark.parametrize("language", ["yo", "nn", "de"])
def test_wrong_text_in_a_corpus_is_not_learnt_as_its_own(real_data, language):
    _, english, own = checks.ntrex(real_data, language)
    french = list(read_lines(real_data / "language-samples/fra.devtest"))[:300]
    wrong = [*french, *(line.upper() for line in english[300:500])]
    check = LanguageCheck(language, wrong + own[500:], "en", english, noisy=True)
    caught, lost = (
        sum(check.is_wrong(check.suspect(line)) for line in each) / len(each) for each in (wrong, own[500:])
    )
    assert check.problem is None
    assert caught > 0.95
    assert lost < 0.03


@pytest.mark.parametrize(("language", "stray"), [("ja", "yo"), ("de", "yo"), ("de", "sr_Latn"), ("de", "nn")])
def test_a_well_known_language_is_not_loosened_for_text_of_an_unclear_kind(real_data, language, stray):
    (_, english, own), wrong = checks.ntrex(real_data, language), checks.ntrex(real_data, stray).second[:300]
    check = LanguageCheck(language, wrong + own[300:], "en", english, noisy=True)
    assert sum(check.is_wrong(check.suspect(line)) for line in wrong) > 0.9 * len(wrong)
    assert contradiction(wrong, language).is_certain


def test_a_code_that_allows_two_scripts_says_which_was_written():
    assert "lets outputs in Hant pass" in off_target(ENGLISH[:3], SIMPLIFIED, "zh", TRADITIONAL)[1]


def test_output_in_a_neighbour_that_cannot_be_told_apart_gets_no_score(real_data):
    _, english, nynorsk = checks.ntrex(real_data, "nn")
    bokmaal = [
        "Jeg vet ikke hva hun mener om det.",
        "Det er ikke noe problem for oss å komme hjem.",
        "Han sa at de hadde vært her før.",
    ]
    score, note = off_target(english[:600], nynorsk[:600], "nn", bokmaal * 200)
    assert score is None or score > 95, note
