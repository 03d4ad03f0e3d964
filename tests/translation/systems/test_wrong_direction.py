import pytest

from taiyaku.config.errors import UserError
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.corpus import Pair
from taiyaku.data.own_files import local_file
from taiyaku.translation.systems import read_baseline
from taiyaku.translation.systems.segments import wrong_direction
from tiny import new_job, store_pairs

PAIRS = [Pair(*pair[:2]) for pair in synthetic_pairs("test")[:20]]
ENGLISH, JAPANESE = ([pair[side] for pair in PAIRS] for side in (0, 1))


@pytest.mark.parametrize(
    "outputs",
    [
        JAPANESE[::-1],
        [""] * 20,
        ["the the the the"] * 20,
        [f"{number}." for number in range(20)],
        ENGLISH[:12] + JAPANESE[12:],
        ENGLISH[:3] + [""] * 17,
    ],
    ids=["unrelated", "empty", "one phrase", "no words", "many copies", "a few copies"],
)
def test_a_bad_system_is_not_refused(outputs):
    assert wrong_direction(PAIRS, outputs, "en", "ja") is None


@pytest.mark.parametrize(
    ("outputs", "target"),
    [(ENGLISH, "ja"), (ENGLISH[::-1], "ja"), ([line[4:] for line in ENGLISH], "ain")],
    ids=["copies", "another set's translations", "a language that cannot be identified"],
)
def test_outputs_in_the_source_language_are_found(outputs, target):
    assert wrong_direction(PAIRS, outputs, "en", target).endswith(f"are in en, where {target} is expected")


def test_a_file_for_the_other_direction_is_refused(tmp_path):
    (tmp_path / "out.txt").write_text("\n".join(ENGLISH))
    settings = read_baseline.StageSettings(direction="en-ja", file=local_file(str(tmp_path / "out.txt")))
    with pytest.raises(UserError, match=r"out\.txt is no translation for en-ja: 20 of its 20 outputs"):
        read_baseline.run(settings, new_job(tmp_path, {"set": store_pairs(tmp_path / "set", PAIRS)}))
