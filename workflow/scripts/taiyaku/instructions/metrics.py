"""From raw answers to per-instance statistics, and the formulas that turn their sums into scores."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from taiyaku.data.languages.calibration import MOST_FLAGGED, even_sample
from taiyaku.data.languages.identification import is_identifiable, off_target
from taiyaku.stats.resampling import Array, Measured, percentage

PASSAGE = "passage"
"""The field that answers may quote, and whose questions are resampled together."""

_OWN_TEXTS = 200

Instance = Mapping[str, Any]


def _trim(text: str) -> str:
    return re.sub(r"[.。]$", "", text.strip()).strip()


def clean(raw: str) -> str:
    """Keep the first line, without outer white space and one final full stop, as the authors do."""
    return _trim(raw.strip().split("\n")[0])


def macro_f1(sums: Array) -> Array:
    """For each label's hits, then its gold and predicted counts added up: [resamples, 2 x labels].

    As in scikit-learn, a label that is neither gold nor predicted anywhere is left out of the mean.
    """
    hits, occurrences = np.split(sums, 2, axis=1)
    return 100 * (2 * hits / np.maximum(occurrences, 1)).sum(axis=1) / (occurrences > 0).sum(axis=1)


def rate(values: Sequence[float]) -> Measured:
    return Measured(np.column_stack([values, np.ones(len(values))]), percentage)


def measure_labels(
    predicted: Sequence[str], instances: Sequence[Instance], labels: Sequence[str]
) -> dict[str, Measured]:
    gold = np.array([[label in instance["gold"] for label in labels] for instance in instances], dtype=float)
    chosen = np.array([[label == each for label in labels] for each in predicted], dtype=float)
    return {
        "macro_f1": Measured(np.hstack([gold * chosen, gold + chosen]), macro_f1),
        "accuracy": rate((gold * chosen).sum(axis=1)),
    }


def is_correct(answer: str, instance: Instance, clean_gold: bool) -> bool:
    return bool(answer) and answer in (map(_trim, instance["gold"]) if clean_gold else instance["gold"])


def can_identify(instances: Sequence[Instance], language: str) -> bool:
    """The paper's rule for another language must let the task's own text pass."""
    texts = [" ".join(instances[n]["fields"].values()) for n in even_sample(len(instances), _OWN_TEXTS)]
    return is_identifiable(language) and sum(off_target(texts, language)) <= max(1, MOST_FLAGGED * len(texts))


def judge_answers(
    answers: Sequence[str],
    instances: Sequence[Instance],
    language: str,
    not_found: Sequence[str],
    clean_gold: bool,
) -> dict[str, list[bool]]:
    """Flag each cleaned answer under each metric that applies."""
    correct = [
        is_correct(answer, instance, clean_gold) for answer, instance in zip(answers, instances, strict=True)
    ]
    # Names and numbers fool language identification, and a passage can itself say that something is unknown.
    own_words = [
        not right and answer not in instance["fields"].get(PASSAGE, "")
        for right, answer, instance in zip(correct, answers, instances, strict=True)
    ]
    faults = {}
    if can_identify(instances, language):
        faults["off_target"] = off_target(answers, language)
    if not_found:
        faults["not_found"] = [
            any(re.search(pattern, answer, re.IGNORECASE) for pattern in not_found) for answer in answers
        ]
    return {"accuracy": correct} | {
        metric: [flag and own for flag, own in zip(flags, own_words, strict=True)]
        for metric, flags in faults.items()
    }


def same_output(ours: Sequence[Sequence[str]], theirs: Sequence[Sequence[str]]) -> Measured:
    """For outputs [wordings, instances]: the share that are equal, over every pair of wordings."""
    equal = [[a == b for a, b in zip(one, other, strict=True)] for one in ours for other in theirs]
    return rate(np.mean(equal, axis=0))
