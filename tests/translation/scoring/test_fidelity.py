import pytest

from taiyaku.translation.scoring.metrics.fidelity import changes_numbers, changes_placeholders, repeats
from taiyaku.translation.scoring.metrics.table import Scorer


@pytest.mark.parametrize(
    ("source", "output", "changed"),
    [
        ("Hi %(name)s, {n} new", "{n} neue, %(name)s", False),
        ("Hi %(name)s", "Hallo %(Name)s", True),
        ("%s of %s", "%s", True),
        ("Hi {name}", "Hallo { name }", True),
        ("Hi", "Hallo {0}", True),
        ('<a href="x">Go</a>', '<a href="y">Los</a>', True),
        ("<b>Go</b>", "<b>Los", True),
        ("See https://a.example/b.", "「https://a.example/b」を見て。", False),
        ("See https://a.example/help", "Siehe https://a.example/hilfe", True),
        ("Run `make all`", "Starte `mach alles`", True),
        ("50% of a < b, 100% sure", "50%ig von a<b, 100 % sicher", False),
    ],
)
def test_placeholders(source, output, changed):
    assert changes_placeholders(output, source, source) == changed


@pytest.mark.parametrize(
    ("source", "reference", "output", "changed"),
    [
        ("1,234.5 m", None, "1.234,5 m", False),
        ("10,000", None, "10 000", False),
        ("1,00,000", None, "100000", False),
        ("on 03/12/2020 at 9:05", None, "am 12.3.2020 um 09:05", False),
        ("25 cats", None, "２５匹", False),
        ("25 cats", None, "٢٥", False),
        ("um 18 Uhr", None, "at 18:00", False),
        ("1.5 mg", None, "15 mg", True),
        ("1.05 mg", None, "1,5 mg", True),
        ("in 1984", None, "1948", True),
        ("room 12", None, "Zimmer", True),
        ("a room", None, "Zimmer 12", True),
        ("two cats", "2匹", "2匹", False),
        ("2 cats", "zwei Katzen", "zwei Katzen", False),
        ("at 5 pm", "um 17 Uhr", "um 17 Uhr", False),
    ],
)
def test_numbers(source, reference, output, changed):
    assert changes_numbers(output, source, reference or source) == changed


@pytest.mark.parametrize(
    ("output", "reference", "repeated"),
    [
        ("Das ist das, was das Kind will.", "x", False),
        ("Er ist ist ist ist ist ist da.", "x", True),
        ("Er kam gestern spät nach Hause. Er kam gestern spät nach Hause.", "x", True),
        ("猫がいます、" * 4, "猫がいます。", True),
        ("ha" * 100, "x", True),
        ("Lauf weg, schnell! " * 3, "Renn fort, rasch! " * 3, False),
        ("", "x", False),
    ],
)
def test_repeats(output, reference, repeated):
    assert repeats(output, "x", reference) == repeated


def test_an_output_is_faulty_only_if_no_reference_excuses_it():
    scorer = Scorer(["at 5 pm"] * 2, [["um 5", "um 17 Uhr"]] * 2, "en-de", ["chrf"])
    assert scorer.measure(["17 Uhr", "18 Uhr"]).statistics["changed_numbers"] == [[0, 1], [1, 1]]
