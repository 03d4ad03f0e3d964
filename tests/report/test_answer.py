from collections import Counter
from pathlib import Path

import pytest

from planted import system_of
from taiyaku.instructions.findings import Standing
from taiyaku.report import answer
from taiyaku.report.records import FinishedRun
from taiyaku.stats.comparisons import Difference
from taiyaku.translation.scoring.findings import Recommendation, ScoredSet, TranslationFindings
from taiyaku.translation.scoring.ranking import Rival


def said(direction="en-de", p=0.001, units=500, met=None, rows=(), test_sets=()):
    difference = Difference(*[-3.0] * len(Difference._fields))
    dev = ScoredSet("dev", direction, {}, units, "segments")
    chosen = Recommendation(
        dev, "chrf", "mix.full", 50, [Rival("original.full", 47, difference, p)], test_sets
    )
    found = TranslationFindings([], {direction: chosen}, [], [], [], [], [], {})
    run = FinishedRun(Path("results/a"), None, systems={"mix.full": system_of("mix.full")})
    results = {("vendor", direction, "mix.full", "chrf"): Counter(met)} if met else {}
    common = {"test_set": "news", "signature": "", "versus": ""}
    part = answer.translation_part(run, found, [common | row for row in rows], results, direction)
    return answer.answer_text(answer.answer_sections([part]))


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (
            {},
            "From English to German, use mix.full. On the dev set it beats the other one by more than "
            "chance.",
        ),
        ({"p": 0.3}, "but original.full may be as good"),
        ({"units": 5}, "That is a guess: 5 segments"),
        ({"met": {"losses": 2, "wins": 1}}, "mix.full is the best of your own, but it loses to vendor."),
        ({"met": {"ties": 2}}, "It is not shown to be better than vendor."),
        ({"met": {"wins": 1}}, "It beats vendor"),
    ],
)
def test_it_says_how_sure_it_is_and_who_is_better(case, words):
    assert words in said(**case)


def test_a_mean_has_the_faults_of_its_own_directions():
    rows = [
        {"system": "mix.full", "direction": way, "metric": "off_target", "score": "90"}
        for way in ("en-de", "fr-en")
    ]
    assert "It has faults: off_target 90% in en-de." in said("en-xx", rows=rows)
    assert "use mix.full" not in said("en-xx", rows=rows)


def test_a_system_that_could_not_be_ranked_is_named():
    rows = [{"system": "late", "direction": "en-de", "metric": "chrf", "score": "70"}]
    assert "That leaves out late" in said(rows=rows, test_sets=["news"])


def test_an_instruction_is_advised_only_where_it_stands_alone():
    standings = [
        Standing("m", "rc", "", "de", ["tgt"], False, False),
        Standing("m", "rc", "", "ja", ["en", "tgt"], False, False),
        Standing("m", "ls", "", "de", ["en"], True, False),
    ]
    [part] = answer.instruction_parts(standings)
    assert part.paragraph.lead == "For m, use the instruction tgt for rc (de)."
    assert "Elsewhere none" in part.paragraph.text
