"""From one model's measurements on one task to the rows of scores.tsv and comparisons.tsv.

The bootstrap redraws instances only, so on enough of them any two texts differ significantly. To speak of
their languages, the wordings must count as a sample too. There are too few to resample: two wordings would
give three possible means. So each side's variance is estimated, and enters Student's t beside the instances'.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from taiyaku.config.scoring import Statistics
from taiyaku.instructions.records import MEAN, Condition
from taiyaku.stats.comparisons import Difference, contrast, correct_rows, enough_resamples
from taiyaku.stats.resampling import Estimate, Measured, Variance, average, bootstrap, combined, mean_of

Wordings = Sequence[Estimate]
"""One condition's score under each wording, on the same resamples."""

CONDITION_COLUMNS = ("model", *Condition._fields)
_TEST_COLUMNS = (
    *CONDITION_COLUMNS,
    *("metric", "score", "ci_low", "ci_high", "versus", *Difference._fields, "p_adjusted", "n"),
)
SCORE_COLUMNS = (*_TEST_COLUMNS, "wordings", "wording_sd", "units")
COMPARISON_COLUMNS = (*_TEST_COLUMNS, "versus_labels", "family", "wordings", "wording_sd", "units")

Row = dict[str, Any]
Key = tuple[Condition, str]
"""A condition and a metric."""


def spread(wordings: Wordings) -> float | None:
    """Return the standard deviation of the scores, if there are several."""
    return float(np.std([each.score for each in wordings], ddof=1)) if len(wordings) > 1 else None


def _noise(wordings: Wordings) -> float:
    """Return the variance that the sampling of instances alone would give to equally good wordings."""
    return float(np.var([each.resampled - each.score for each in wordings], axis=0, ddof=1).mean())


def _luck(languages: Sequence[tuple[Wordings, Wordings]]) -> tuple[Variance, float] | None:
    """Return what the choice of the first side's wordings adds, and how much of it the bootstrap holds too.

    All languages share the English wordings, and their own may be translations of those. So the luck is taken
    to move in step, and only the noise averages out.
    """
    deviation, noise, counts = 0.0, 0.0, []
    for side, other in languages:
        if len(side) > 1:
            # A lone wording is taken to be as much a matter of luck as the other side's are.
            weight = (1 / len(side) + (len(other) == 1)) / len(languages) ** 2
            seen, own_noise = float(np.var([each.score for each in side], ddof=1)), _noise(side)
            deviation += math.sqrt(weight * max(seen - own_noise, 0))
            noise += weight * own_noise
            counts.append(len(side))
    if not counts:
        return None
    # Scores that lie far apart are squeezed by 0 and 100, and so skewed. This allows for a skewness of 1/2.
    deviation *= 1 + 0.25 / min(counts)
    return Variance(deviation**2 + noise, min(counts) - 1), noise


def compare_over_wordings(
    system: Estimate, versus: Estimate, languages: Sequence[tuple[Wordings, Wordings]]
) -> Difference:
    """Test system minus versus, given the wordings of both in each language that their scores average."""
    found = contrast([(1, system), (-1, versus)])
    swapped = [(theirs, ours) for ours, theirs in languages]
    sides = [luck for each in (languages, swapped) if (luck := _luck(each))]
    if not sides:
        return found.test()
    sampling = sum(variance.value for variance in found.variances)
    kept = max(0, 1 - sum(noise for _, noise in sides) / sampling) if sampling else 1
    instances = [variance._replace(value=kept * variance.value) for variance in found.variances]
    return found._replace(variances=[*instances, combined([luck for luck, _ in sides])]).test()


class Contest(NamedTuple):
    """The conditions that one model answered on one task's instances in one language."""

    measured: Mapping[Key, Sequence[Measured]]
    """One for each wording."""
    passages: Sequence[str | None]
    """One for each instance."""


def _estimates(
    contests: Mapping[str, Contest], settings: Statistics, resamples: int
) -> tuple[dict[Key, Estimate], dict[Key, Wordings]]:
    """Return each condition's mean over its wordings, and the wordings apart."""
    means: dict[Key, Estimate] = {}
    wordings: dict[Key, Wordings] = {}
    for language, contest in contests.items():
        measured: dict[tuple[Key, int | None], Measured] = {}
        for key, each in contest.measured.items():
            measured[key, None] = mean_of(each)
            if len(each) > 1:
                measured |= {(key, number): wording for number, wording in enumerate(each)}
        passages = contest.passages if settings.unit == "document" else None
        # Each language has resamples of its own, or two sets of one size would be drawn in step.
        found = bootstrap(
            measured, resamples=resamples, seed=settings.seed, documents=passages, stream=language
        )
        for key, each in contest.measured.items():
            means[key] = found[key, None]
            wordings[key] = [found.get((key, number), means[key]) for number in range(len(each))]
    return means, wordings


def _with_means(by_language: Mapping[Key, Estimate], averaged: Sequence[str]) -> dict[Key, Estimate]:
    estimates = dict(by_language)
    # The mean of one language would only repeat it.
    if len(averaged) < 2:
        return estimates
    for condition, metric in [key for key in estimates if key[0].language == averaged[0]]:
        keys = [(condition._replace(language=language), metric) for language in averaged]
        # A mean over fewer languages could not be compared with the others.
        if all(key in estimates for key in keys):
            estimates[condition._replace(language=MEAN), metric] = average([estimates[key] for key in keys])
    return estimates


def _versus_english(key: Key) -> Key | None:
    condition, metric = key
    if condition.instruction == "en" or metric == "same_output":
        return None
    return condition._replace(instruction="en"), metric


def _other_pairs(keys: Sequence[Key]) -> Iterator[tuple[Key, Key]]:
    rivals = defaultdict(list)
    for condition, metric in keys:
        if metric in ("accuracy", "macro_f1"):
            rivals[condition.language, metric].append((condition, metric))
    for group in rivals.values():
        yield from (
            (later, early) for early, later in combinations(group, 2) if _versus_english(later) != early
        )


def score_rows(
    model: str, languages: Sequence[str], contests: Mapping[str, Contest], settings: Statistics
) -> tuple[list[Row], list[Row], int]:
    """Return the rows of both tables, and the number of resamples.

    `contests` has an entry for each of the task's languages in which some instance fits the model.
    """
    # English data has no second instruction to be averaged with the other languages'.
    averaged = [language for language in languages if language != "en"]
    measured = [key for contest in contests.values() for key in contest.measured]
    tests = [key for key in measured if _versus_english(key)], [key for key, _ in _other_pairs(measured)]
    sizes = [sum(metric == each for _, each in keys) for keys in tests for _, metric in keys]
    resamples = enough_resamples(settings.resamples, max(sizes, default=0))
    estimates, wordings = _estimates(contests, settings, resamples)
    estimates = _with_means(estimates, averaged)
    counts = {language: len(contest.passages) for language, contest in contests.items()}
    counts[MEAN] = sum(counts.get(language, 0) for language in averaged)
    tested: list[tuple[str, Row]] = []

    def behind(key: Key) -> list[Wordings]:
        condition, metric = key
        codes = averaged if condition.language == MEAN else [condition.language]
        return [wordings[condition._replace(language=code), metric] for code in codes]

    def row(key: Key, versus: Key | None, table: str) -> Row:
        (condition, metric), estimate = key, estimates[key]
        cells = {"model": model, **condition._asdict(), "metric": metric, "n": counts[condition.language]}
        cells["score"], (cells["ci_low"], cells["ci_high"]) = estimate.score, estimate.interval
        cells["units"] = estimate.units
        if metric != "same_output":
            cells["wordings"] = min(map(len, behind(key)))
            cells["wording_sd"] = None if condition.language == MEAN else spread(wordings[key])
        if versus:
            sides = list(zip(behind(key), behind(versus), strict=True))
            difference = compare_over_wordings(estimate, estimates[versus], sides)
            cells |= {"versus": versus[0].instruction, **difference._asdict()}
            # The means repeat the languages' evidence, so they are corrected apart from them.
            scope = MEAN if condition.language == MEAN else "languages"
            family = f"{table}:{model}:{condition.task}:{metric}:{scope}"
            tested.append((family, cells))
            if table == "comparisons":
                cells |= {"versus_labels": versus[0].labels, "family": family}
        return cells

    scores = [row(key, _versus_english(key), "scores") for key in estimates]
    comparisons = [row(key, versus, "comparisons") for key, versus in _other_pairs(list(estimates))]
    correct_rows(tested)
    return scores, comparisons, resamples
