import numpy as np
import pytest

from planted import instruction_rows
from taiyaku.instructions.findings import best_instructions, instruction_claims, neuron_claim
from taiyaku.report.published.beside import read_paper
from taiyaku.stats.comparisons import ALPHA, Difference, pool
from taiyaku.stats.verdicts import judge

SIZES = {"de": 600, "ja": 600}


def generated(task, lead, sizes=SIZES, random=None, model="m", **keys):
    scores = {("accuracy", None): {"en": 50, "tgt": 50 + lead}}
    return instruction_rows(random or np.random.default_rng(0), model, task, sizes, scores, **keys)[0]


def classified(english, target, sizes=SIZES):
    scores = {
        ("macro_f1", "en"): {"en": 50, "tgt": 50 + english},
        ("macro_f1", "tgt"): {"en": 50, "tgt": 50 + target},
    }
    return instruction_rows(np.random.default_rng(0), "m", "topic", sizes, scores)[0]


def neuron_rows(changes, instances=100, error=0.01):
    """`changes` has the change in the share of each language's own neurons, and of the English ones."""
    return [
        {"model": "m", "language": language, "neuron_language": owner, "instruction": "tgt", "versus": "en"}
        | {"delta": str(delta), "delta_low": str(delta - 2 * error), "delta_high": str(delta + 2 * error)}
        | {"p_value": "0.0001" if abs(delta) > 4 * error else "0.5", "units": str(instances)}
        for language, both in changes.items()
        for owner, delta in zip((language, "en"), both, strict=True)
    ]


@pytest.mark.parametrize(
    ("leads", "verdict"),
    [
        ((10, -10), "supported"),
        ((10, 0, -10), "supported"),
        ((10, 20), "contradicted"),
        ((-10, -10), "contradicted"),
        ((10, -1), "inconclusive"),
        ((10, 10, 1), "inconclusive"),
        ((0, 0), "inconclusive"),
        ((10,), None),
    ],
)
def test_the_best_language_depends_on_the_task_only_when_each_wins_one(leads, verdict):
    rows = [row for number, lead in enumerate(leads) for row in generated(f"own{number}", lead)]
    found = judge(instruction_claims(rows))[0]
    assert found.verdict == verdict
    assert [check.difference.delta for check in found.checks] == pytest.approx(
        leads if verdict else [], abs=0.2
    )


@pytest.mark.parametrize(
    ("leads", "verdict"),
    [
        ((-10, 10), "supported"),
        ((10, -10), "contradicted"),
        ((-20, -10), "contradicted"),
        ((-10, 1), "inconclusive"),
    ],
)
def test_the_labels_language_must_win_under_both_label_sets(leads, verdict):
    assert judge(instruction_claims(classified(*leads)))[1].verdict == verdict


def test_an_effect_of_the_labels_is_not_taken_for_one_of_the_task():
    found = judge(instruction_claims(classified(-10, 10) + generated("quiz", -10)))
    assert [each.verdict for each in found] == ["inconclusive", "supported", None, None]
    assert "not_found patterns" in found[3].sentence


def test_many_tiny_sets_give_no_verdict_and_do_not_dilute_a_large_one():
    tiny = dict.fromkeys(["de", "es", "fr", "id", "ja", "ko", "zh"], 4)
    rows = generated("a", 50, tiny) + generated("b", -50, tiny) + classified(-50, 50, tiny)
    assert [(each.verdict, each.p_adjusted) for each in judge(instruction_claims(rows))[:2]] == [
        ("inconclusive", 1)
    ] * 2

    scores = {("accuracy", None): {"de": {"en": 50, "tgt": 60}, "ja": {"en": 100, "tgt": 0}}}
    mixed = instruction_rows(np.random.default_rng(0), "m", "a", {"de": 600, "ja": 4}, scores)[0]
    found = judge(instruction_claims(mixed + generated("b", -10)))[0]
    assert (found.verdict, found.checks[0].difference.delta) == ("supported", pytest.approx(10))


def test_models_that_share_their_errors_add_no_certainty():
    one = Difference(2.0, -0.5, 4.5, 0.117)
    assert pool([one] * 5) == pytest.approx(one, abs=1e-3)
    assert pool([Difference(100, 100, 100, 0.125)] * 3).p_value == 0.125
    heavy_tailed = [Difference(10, 5, 15, 0.02), Difference(10, 9, 11, 0.0001)]
    assert pool(heavy_tailed).p_value == pytest.approx(0.0036, abs=2e-4)


@pytest.mark.parametrize(
    ("changes", "instances", "verdict"),
    [
        ((0.4, -0.2), 100, "supported"),
        ((-0.4, 0.2), 100, "contradicted"),
        ((0.4, 0.2), 100, "contradicted"),
        ((0.4, -0.005), 100, "inconclusive"),
        ((0.4, -0.2), 8, "inconclusive"),
    ],
)
def test_the_instruction_must_raise_its_own_neurons_and_lower_englishs(changes, instances, verdict):
    (found,) = judge([neuron_claim(neuron_rows({"de": changes, "ja": changes}, instances))])
    assert found.verdict == verdict
    assert [check.difference.delta for check in found.checks] == pytest.approx(
        [100 * each for each in changes]
    )
    assert judge([neuron_claim([])])[0].verdict is None


def test_the_papers_own_effects_at_its_own_sizes_are_supported():
    numbers, random, rows = read_paper("enomoto").numbers, np.random.default_rng(0), []
    # The paper gives no sizes. These are the catalogue's, and for Japanese mrc, which has none, a guess.
    sizes = {
        "ls": {"de": 570, "es": 593, "fr": 569, "ja": 570, "zh": 457},
        "mrc": {"de": 2204, "es": 1910, "fr": 3188, "id": 565, "ja": 455, "ko": 276, "zh": 3493},
        "rc": dict.fromkeys(["de", "es", "fr", "id", "ja", "ko", "zh"], 4000),
    }
    for model in range(3):

        def published(table, key, scale=1, model=model):
            return {name: scale * numbers[table][key][name][model] for name in ("en", "tgt")}

        for task in ("ls", "mrc"):
            scores = {
                ("accuracy", None): published("scores", task),
                ("off_target", None): published("off_target", task),
            }
            rows += instruction_rows(random, str(model), task, sizes[task], scores, 2000)[0]
        scores = {("macro_f1", labels): published("scores", f"rc.{labels}") for labels in ("en", "tgt")}
        rows += instruction_rows(random, str(model), "rc", sizes["rc"], scores, 2000)[0]
        counted = {code: sizes["mrc"][code] for code in ("es", "ja")}
        rates = {code: published("not_found", f"mrc.{code}", 100 / size) for code, size in counted.items()}
        rows += instruction_rows(random, str(model), "mrc", counted, {("not_found", None): rates}, 2000)[0]
    english, target = numbers["language_activation"].values()
    changes = {
        code: [(target[code][each] - english[code][each]) / 100 for each in (code, "en")] for code in target
    }
    found = judge([*instruction_claims(rows), neuron_claim(neuron_rows(changes))])
    print(*(f"{each.p_adjusted:.4f} {each.sentence}" for each in found), sep="\n")
    assert [each.verdict for each in found] == ["supported"] * 5
    assert [check.difference.delta for check in found[0].checks] == pytest.approx(
        [2.53, -7.85, -2.04], abs=0.1
    )


def test_a_rates_claim_names_only_the_tasks_that_were_large_enough_to_count():
    random, rates = np.random.default_rng(0), {("off_target", None): {"en": 60, "tgt": 20}}
    rows = instruction_rows(random, "m", "large", SIZES, rates)[0]
    rows += instruction_rows(random, "m", "tiny", {"de": 15, "ja": 15}, rates)[0]
    several = [row | {"wordings": "3"} for row in rows]
    assert judge(instruction_claims(several))[2].sentence.startswith("On large, the")


@pytest.mark.parametrize(("english", "target"), [(1, 1), (1, 3), (3, 1), (3, 3)])
def test_a_verdict_on_one_wording_is_worded_as_being_about_that_wording(english, target):
    counts = {"en": str(english), "tgt": str(target)}
    rows = [row | {"wordings": counts[row["instruction"]]} for row in classified(-10, 10)]
    found, lone = judge(instruction_claims(rows))[1], 1 in (english, target)
    assert found.verdict == "supported"
    assert found.claim.endswith("(for these wordings only)") == lone
    assert found.sentence.startswith("An instruction of topic has one wording") == lone
    assert {standing.one_wording for standing in best_instructions(rows, [])} == {lone}


@pytest.mark.parametrize("trials", [200, pytest.param(2000, marks=pytest.mark.slow)])
def test_a_dependence_on_the_task_is_rarely_found_where_one_language_never_loses(trials):
    random, wrong = np.random.default_rng(0), 0
    for _ in range(trials):
        rows = []
        for task, lead in (("a", 40), ("b", 0), ("c", 0)):
            rows += generated(task, lead, {"de": 100}, random, resamples=500, exact=False)
        outcome = instruction_claims(rows)[0].outcome
        wrong += outcome.holds and outcome.p_value < ALPHA
    print(wrong / trials)
    assert 0 < wrong / trials < ALPHA


def test_an_instruction_is_best_only_where_it_beats_every_other():
    by_language = {
        "de": {"en": 40, "tgt": 60, "tgt-mt": 30},
        "fr": {"en": 40, "tgt": 60, "tgt-mt": 60.5},
        "ja": {"en": 50, "tgt": 50, "tgt-mt": 49},
        "ko": {"en": 0, "tgt": 100, "tgt-mt": 0},
    }
    sizes = {"de": 400, "fr": 400, "ja": 400, "ko": 12}
    tables = instruction_rows(np.random.default_rng(0), "m", "own", sizes, {("accuracy", None): by_language})
    found = {each.language: None if each.too_few else each.unbeaten for each in best_instructions(*tables)}
    assert found == {
        "mean": None,
        "de": ["tgt"],
        "fr": ["tgt-mt", "tgt"],
        "ja": ["en", "tgt", "tgt-mt"],
        "ko": None,
    }
