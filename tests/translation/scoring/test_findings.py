from dataclasses import replace

import numpy as np
import pytest

from planted import measurements, one_run, study
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import Margins, Statistics
from taiyaku.config.study import parse_study
from taiyaku.plan.commands import as_json
from taiyaku.plan.scoring_jobs import design_of
from taiyaku.report.published.beside import read_paper
from taiyaku.stats.comparisons import ALPHA
from taiyaku.stats.verdicts import Finding, judge, read_findings, write_findings
from taiyaku.translation.scoring import effects
from taiyaku.translation.scoring import findings as stage
from taiyaku.translation.scoring.claims import translation_claims

SETTINGS = Statistics(resamples=2000)
FORMATS = ["original", "monolingual", "de-fr", "fr-de", "mix"]
CLAIMS = ["direction", "monolingual", "mix", "baseline", "alone"]
AS_CLAIMED = {"baseline": 28, "original": 20, "monolingual": 19, "own": 31, "opposite": 21, "mix": 27}
CONFIG = study(formats=FORMATS).translation


def resample(name, direction, measured, settings):
    return effects.resample(name, direction, one_run(measured), settings)


def claims_of(config, margins, sets):
    return translation_claims(design_of(config), config.systems, margins, sets)


def recommend(direction, measured, settings):
    dev = stage.resample_dev(direction, one_run(measured), settings)
    return dev and stage.recommend(dev, settings.margins)


def scores_in(way, scores, tuning="full"):
    names = {"own": way, "opposite": "-".join(reversed(way.split("-")))}
    return {
        name if name == "baseline" else f"{names.get(name, name)}.{tuning}": each
        for name, each in scores.items()
    }


def planted_sets(forward, backward, segments=2000, seed=0, exact=True, settings=SETTINGS):
    random = np.random.default_rng(seed)
    return [
        resample("news", way, measurements(random, scores_in(way, scores), segments, exact), settings)
        for way, scores in (("de-fr", forward), ("fr-de", backward))
    ]


def findings(sets, config=CONFIG, **margins):
    return dict(zip(CLAIMS, judge(claims_of(config, Margins(**margins), sets)), strict=True))


def verdicts(found):
    return {name: finding.verdict for name, finding in found.items()}


def test_planted_effects_are_supported_with_their_sizes():
    found = findings(planted_sets(AS_CLAIMED, AS_CLAIMED | {"own": 33}))
    assert verdicts(found) == dict.fromkeys(CLAIMS, "supported")
    checks = found["direction"].checks
    assert [check.difference.delta for check in checks] == pytest.approx([11, 9, 13, 11])
    low, high = checks[0].difference[1:3]
    assert high - low == pytest.approx(2 * 1.96 * 10 * (2 / 2000) ** 0.5, rel=0.1)
    assert found["direction"].sentence == (
        "In BLEU (margin 1), the matching format's gain over original is +11.0 from de to fr (fr-de: +1.0)"
        " and +13.0 from fr to de (de-fr: +1.0)."
    )
    assert found["mix"].sentence == (
        "In BLEU (margin 1), its gain over original is +7.0 from de to fr (de-fr: +11.0)"
        " and +7.0 from fr to de (fr-de: +13.0)."
    )
    assert found["baseline"].outcome.deciding.difference.delta == pytest.approx(3)
    assert found["mix"].p_adjusted == pytest.approx(5 / 2001)


@pytest.mark.parametrize(
    ("change", "claim", "verdict"),
    [
        ({"own": 21, "opposite": 31}, "direction", "contradicted"),
        ({"opposite": 31}, "direction", "contradicted"),
        ({"opposite": 28}, "direction", "contradicted"),
        ({"opposite": 25.4}, "direction", "inconclusive"),
        ({"own": 18, "opposite": 10}, "direction", "contradicted"),
        ({"monolingual": 23}, "monolingual", "contradicted"),
        ({"monolingual": 20.6}, "monolingual", "inconclusive"),
        ({"monolingual": 20}, "monolingual", "supported"),
        ({"mix": 19.5}, "mix", "contradicted"),
        ({"mix": 21.3}, "mix", "inconclusive"),
        ({"baseline": 34}, "baseline", "contradicted"),
        ({"baseline": 31.7}, "baseline", "inconclusive"),
        ({"baseline": 31}, "baseline", "supported"),
        ({"baseline": 40, "mix": 45}, "baseline", "contradicted"),
        ({"baseline": 19}, "alone", "contradicted"),
    ],
)
def test_one_direction_can_decide_a_verdict(change, claim, verdict):
    found = findings(planted_sets(AS_CLAIMED, AS_CLAIMED | change))[claim]
    assert found.verdict == verdict
    assert verdict == "supported" or found.outcome.deciding.effect.startswith("fr to de")


def test_no_difference_on_little_data_is_not_sameness_until_the_margin_is_wide():
    same = dict.fromkeys(AS_CLAIMED, 20)
    sets = planted_sets(same, same, segments=100)
    assert set(verdicts(findings(sets)).values()) == {"inconclusive"}
    wide = verdicts(findings(sets, bleu=6))
    assert (wide["monolingual"], wide["baseline"], wide["mix"]) == ("supported", "supported", "contradicted")


def test_each_metric_is_held_to_its_own_margin():
    def both(scores):
        return {name: {"bleu": score, "comet": 50 + score} for name, score in scores.items()}

    sets = planted_sets(*[both(AS_CLAIMED | {"monolingual": 22})] * 2)
    config = study(formats=FORMATS, metrics=["bleu", "comet", "copy"]).translation
    found = findings(sets, config, bleu=4)["monolingual"]
    assert (found.verdict, found.outcome.deciding.metric) == ("contradicted", "COMET")
    assert findings(sets, config, bleu=4, comet=4)["monolingual"].verdict == "supported"


@pytest.mark.parametrize("segments", [1, 4, 19])
def test_a_tiny_set_gives_no_verdict_however_large_the_effect(segments):
    huge = AS_CLAIMED | {"own": 95, "mix": 90, "monolingual": 80}
    for finding in findings(planted_sets(huge, huge, segments)).values():
        assert (finding.verdict, finding.p_adjusted) == ("inconclusive", 1)
        assert "at least 20" in finding.sentence


def test_stored_verdicts_come_back_as_they_were_even_with_an_endless_interval(tmp_path):
    beyond = {name: {"comet": 100 + score} for name, score in AS_CLAIMED.items()}
    config = study(formats=FORMATS, metrics=["comet"]).translation
    found = list(findings(planted_sets(beyond, beyond, segments=1), config).values())
    assert found[0].checks[0].difference.delta_high == np.inf
    write_findings(tmp_path, found)
    assert read_findings(tmp_path, list[Finding]) == [
        each._replace(checks=list(each.checks)) for each in found
    ]


@pytest.mark.parametrize(("segments", "verdict"), [(30, "inconclusive"), (2000, "supported")])
def test_equal_outputs_show_sameness_only_on_enough_segments(segments, verdict):
    same = measurements(np.random.default_rng(0), {"original.full": 20}, segments)["original.full"]
    sets = [resample("news", "de-fr", {"original.full": same, "monolingual.full": same}, SETTINGS)]
    assert findings(sets)["monolingual"].verdict == verdict


def test_sets_count_alike_and_one_of_few_documents_does_not_count():
    random = np.random.default_rng(0)

    def one(name, gain, segments, documents=None):
        scores = {"original.full": 20, "monolingual.full": 20 + gain}
        return resample(name, "de-fr", measurements(random, scores, segments, True, documents), SETTINGS)

    sets = [one("long", -2, 3000), one("short", -6, 300), one("talks", 50, 600, list("abc") * 200)]
    assert findings(sets)["monolingual"].outcome.deciding.difference.delta == pytest.approx(-4)
    assert findings(sets[2:])["monolingual"].verdict == "inconclusive"


def test_claims_that_the_study_did_not_set_out_to_test_are_left_out():
    few = {name: AS_CLAIMED[name] for name in ("original", "own", "mix")}
    config = study(formats=["original", "de-fr", "mix"], baseline=None).translation
    [mixed] = judge(claims_of(config, Margins(), planted_sets(few, few)[:1]))
    assert (mixed.claim, mixed.verdict) == ("The mixed format mix serves both directions", None)
    assert "in each direction" in mixed.sentence


def test_a_users_formats_are_known_by_their_templates_and_tunings_count_only_where_shared():
    formats = [
        "original",
        {"name": "apart", "documents": [{"templates": ["{de}", "<fr> {fr}"]}]},
        {"name": "mix-ish", "documents": [{"templates": "<de> {de} <fr> {fr}"}]},
        {"name": "back", "documents": [{"templates": "{fr} = {de}"}], "parent": "apart"},
        {"name": "then-back", "documents": [{"templates": "{fr} {de}"}], "parent": "mix-ish"},
    ]
    tunings = [{"name": way, "method": "lora", "directions": [way]} for way in ("de-fr", "fr-de")]
    tunings.append({"name": "extra", "method": "full", "formats": ["original"]})
    random, sets = np.random.default_rng(0), []
    for way, own, opposite in (("de-fr", "mix-ish", "back"), ("fr-de", "back", "mix-ish")):
        scores = {"original": 20, "apart": 19, own: 30, opposite: 20, "then-back": 28}
        systems = {f"{name}.{way}": score for name, score in scores.items()}
        systems |= {"original.extra": 90, "untuned.0-shot": 95}
        sets.append(resample("news", way, measurements(random, systems, 1000, True), SETTINGS))
    found = findings(sets, study(tunings, formats=formats).translation)
    assert list(verdicts(found).values()) == ["supported"] * 3 + [None] * 2
    assert [check.difference.delta for check in found["direction"].checks] == pytest.approx([10] * 4)
    assert "then-back" in found["mix"].claim


def test_the_papers_own_effects_at_its_own_sizes_are_supported():
    paper = read_paper("kondo")
    config, random, sets = paper.setup.translation, np.random.default_rng(0), []
    sizes = dict(
        zip(
            config.test_sets,
            [1812, 2000, 1160, 1194, 2120, 1392, 1111, 1100, 1376, 997, 1442, 2008],
            strict=True,
        )
    )
    for way, by_metric in paper.numbers.items():
        for name, segments in sizes.items():
            scores = {}
            for metric, by_set in by_metric.items():
                listed = dict(by_set[name])
                scores.setdefault("baseline", {})[metric] = listed.pop("baseline")
                for tuning, values in listed.items():
                    for format_name, value in zip(config.compared_formats, values, strict=False):
                        scores.setdefault(f"{format_name}.{tuning}", {})[metric] = value
            sets.append(resample(name, way, measurements(random, scores, segments, exact=True), SETTINGS))
    found = judge(claims_of(config, Margins(), sets))
    print(*(f"{each.p_adjusted:.4f} {each.sentence}" for each in found), sep="\n")
    assert [each.verdict for each in found] == ["supported"] * 6
    appendix = [check.difference.delta for check in found[-1].checks if "on the corpus" in check.effect]
    assert appendix == pytest.approx([17.2 - 21.8, 83.3 - 85.4, 15.5 - 21.6, 76.5 - 80.1])


# Each claim is false by the least that it can be: one check sits on its bound, and the others hold by far.
ON_THE_BOUND = {"baseline": 61, "original": 30, "monolingual": 31, "own": 60, "opposite": 45, "mix": 31}
FAR_INSIDE = {"baseline": 45, "original": 30, "monolingual": 15, "own": 60, "opposite": 30, "mix": 60}


@pytest.mark.parametrize(
    ("trials", "segments"),
    [(200, 50), *(pytest.param(2000, segments, marks=pytest.mark.slow) for segments in (20, 200))],
)
def test_false_claims_are_rarely_supported(trials, segments):
    """The p-values are taken before Holm's correction, which can only raise them."""
    wrong, settings = np.zeros(4), Statistics(resamples=500)
    for seed in range(trials):
        sets = planted_sets(FAR_INSIDE, ON_THE_BOUND, segments, seed, exact=False, settings=settings)
        claims = claims_of(CONFIG, Margins(), sets)[:4]
        wrong += [claim.outcome.holds and claim.outcome.p_value < ALPHA for claim in claims]
    print(dict(zip(CLAIMS, wrong / trials, strict=False)))
    assert 0.01 < wrong.mean() / trials < ALPHA


def test_the_recommendation_is_the_dev_winner_with_those_close_to_it():
    scores = {"original.full": 20, "mix.full": 29.8, "de-fr.full": 30, "untuned.5-shot": 25}
    dev = measurements(np.random.default_rng(0), scores, 1000, exact=True)
    chosen = recommend("de-fr", dev, SETTINGS)
    assert (chosen.system, chosen.metric, chosen.score) == ("de-fr.full", "bleu", pytest.approx(30))
    assert [(each.system, round(each.difference.delta, 1), each.worse) for each in chosen.rivals] == [
        ("mix.full", -0.2, False),
        ("untuned.5-shot", -5, True),
        ("original.full", -10, True),
    ]
    tiny = {system: each.without(range(10, 1000)) for system, each in dev.items()}
    assert not any(each.worse for each in recommend("de-fr", tiny, SETTINGS).rivals)
    assert (
        recommend("de-fr", {system: replace(each, statistics={}) for system, each in dev.items()}, SETTINGS)
        is None
    )


@pytest.mark.parametrize("trials", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_among_equal_systems_the_lucky_winner_is_rarely_said_to_beat_any(trials):
    random, wrong, uncorrected = np.random.default_rng(0), 0, 0
    for _ in range(trials):
        dev = measurements(random, {f"format{number}.full": 30 for number in range(8)}, 100)
        rivals = recommend("de-fr", dev, Statistics(resamples=1000)).rivals
        wrong += any(each.worse for each in rivals)
        uncorrected += any(each.difference.p_value < ALPHA for each in rivals)
    print(wrong / trials, uncorrected / trials)
    assert wrong / trials < ALPHA + 2 * (ALPHA / trials) ** 0.5
    assert uncorrected / trials > 0.3


def test_default_margins_change_no_stages_settings_and_a_margin_must_be_positive():
    assert as_json(Statistics()) == '{"resamples": 10000, "seed": 0, "unit": "document"}'
    own = Statistics(margins={"comet": 2})
    assert Statistics.model_validate_json(as_json(own)) == own
    with pytest.raises(UserError, match=r"statistics\.margins\.bleu"):
        parse_study({"name": "x", "instructions": {}, "statistics": {"margins": {"bleu": 0}}})
