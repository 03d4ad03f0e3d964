import random

import pytest

from benchmarks import checks
from sentences import paragraphs, without_line
from taiyaku.data.alignment import MOST_AT_ONCE, find_shift

ENGLISH, GERMAN = paragraphs(900)


@pytest.mark.parametrize("lost", [1, 3, 40, 200])
def test_lost_lines_are_placed_with_their_number(lost):
    cut = GERMAN[:400] + GERMAN[400 + lost :] + [""] * lost
    assert find_shift(ENGLISH, cut) == (pytest.approx(400 + lost, abs=lost + 3), -lost)
    assert find_shift(cut, ENGLISH) == (pytest.approx(400, abs=3), lost)


def test_a_header_on_one_side_is_a_shift_from_the_start():
    assert find_shift(ENGLISH[:60], ["German", *GERMAN[:59]]) == (0, 1)


def test_a_short_shift_between_two_parts_of_a_long_text_is_found():
    english, german = paragraphs(MOST_AT_ONCE + 2000)
    start = MOST_AT_ONCE - 50
    german[start : start + 100] = without_line(german[start : start + 100], 1)
    assert find_shift(english, german, skipped=7).start == pytest.approx(start + 7, abs=3)


@pytest.mark.parametrize(
    "output",
    [
        GERMAN,
        GERMAN[::-1],
        sorted(GERMAN, key=len),
        [""] * 900,
        ["Ja."] * 900,
        [line[:20] for line in GERMAN],
        [line * (1 + 9 * (number % 7 == 0)) for number, line in enumerate(GERMAN)],
        *(paragraphs(900, seed)[1] for seed in range(1, 6)),
    ],
)
def test_a_system_that_is_merely_bad_is_not_shifted(output):
    assert find_shift(ENGLISH, output) is None


@pytest.mark.parametrize("period", [2, 3, 6, 12, 30])
def test_texts_that_repeat_themselves_do_not_agree_by_chance(period):
    assert find_shift(ENGLISH[:period] * 40, GERMAN[100 : 100 + period] * 40) is None


def test_real_files_pass_and_their_shifts_do_not(real_data):
    texts, draw = list(checks.sound_texts(real_data)), random.Random(2)
    assert len(texts) > 40
    assert [text.name for text in texts if find_shift(text.first, text.second)] == []
    assert sum(len(checks.shift_errors(text, 3, draw)) for text in texts) >= 0.95 * 3 * len(texts)
