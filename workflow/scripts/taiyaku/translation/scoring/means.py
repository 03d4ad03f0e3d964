"""A system's mean over several directions and test sets, and the resampling of single sets and of means.

The directions of a multi-way set hold the same sentences, and a hard one is hard in all of them. Taking them
for independent would make an interval too short by up to the root of their number. So directions that share
segments are resampled together, and only the others apart.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from taiyaku.config.scoring import Statistics
from taiyaku.stats.resampling import (
    Array,
    Estimate,
    Measured,
    average,
    bootstrap,
    document_units,
    mean_over_seeds,
)
from taiyaku.translation.scoring.measurement import NOTE, Measurement
from taiyaku.translation.scoring.runs import Runs

ALL_SETS = "all.sets"
"""It stands for the test set in a mean over all of them. No test set's name holds a dot."""
MEAN = "|mean:"
"""In a signature, it comes before the directions that a mean is over."""

_SHARED = 0.05
"""Sets that share a smaller part of their segments, such as a "Yes.", are taken for independent."""

Parts = Mapping[tuple[str, str], Mapping[str, Runs]]
"""By test set and direction, and then by system."""


def _merged_signature(signatures: Sequence[str]) -> str:
    """Give each field all its values, such as the tokenizers of several languages."""
    fields: dict[str, dict[str, None]] = {}
    for signature in signatures:
        for field in signature.partition(NOTE)[0].split("|"):
            name, _, value = field.partition(":")
            fields.setdefault(name, {})[value] = None
    return "|".join(f"{name}:{','.join(values)}".removesuffix(":") for name, values in fields.items())


class Mean(NamedTuple):
    """One system on several parts. Each direction counts alike, and within it each test set."""

    members: Sequence[Runs]
    directions: Sequence[str]
    """Of each member."""

    @property
    def weights(self) -> list[float]:
        return [1 / self.directions.count(direction) for direction in self.directions]

    @property
    def seeds(self) -> int:
        return self.members[0].seeds

    @property
    def metrics(self) -> list[str]:
        return [
            name for name in self.members[0].metrics if all(name in each.metrics for each in self.members)
        ]

    @property
    def signatures(self) -> dict[str, str]:
        own, over = [each.signatures for each in self.members], ",".join(dict.fromkeys(self.directions))
        return {
            name: f"{_merged_signature([each[name] for each in own])}{MEAN}{over}" for name in self.metrics
        }

    def scores(self, metric: str) -> list[float]:
        return list(np.average([each.scores(metric) for each in self.members], 0, self.weights).tolist())


Scored = Runs | Mean


def mean_over(parts: Parts, directions: Collection[str]) -> dict[str, Mean]:
    """Return the means of those systems that translated every part in these directions."""
    chosen = [(direction, systems) for (_, direction), systems in parts.items() if direction in directions]
    return {
        name: Mean([systems[name] for _, systems in chosen], [direction for direction, _ in chosen])
        for name in (chosen[0][1] if chosen else ())
        if all(name in systems for _, systems in chosen)
    }


class Resampling(NamedTuple):
    estimates: dict[tuple[str, str], Estimate]
    """By system and metric."""
    units: int
    """In a mean, those of its smallest part."""
    unit: str
    segments: int


def _sentences(measurement: Measurement) -> list[tuple[str, int]]:
    """Name each segment as another direction would: by its hub side, and how often that came before."""
    occurrences = defaultdict[str, Iterator[int]](count)
    return [(anchor, next(occurrences[anchor])) for anchor in measurement.anchors or []]


def _has_documents(measurement: Measurement, settings: Statistics) -> bool:
    return settings.unit == "document" and bool(document_units(measurement.documents))


def _joint_units(members: Sequence[Measurement], settings: Statistics) -> list[Array]:
    """Number each member's segments, alike where a document or a sentence ties them, whatever their ids."""
    nodes = defaultdict[Hashable, int](count().__next__)
    owners, ties = [], []
    for number, member in enumerate(members):
        documents = member.documents if _has_documents(member, settings) else [None] * len(member.documents)
        segments = list(zip(documents, _sentences(member), strict=True))
        owners.append([nodes[sentence if name is None else (number, name)] for name, sentence in segments])
        repeats = Counter(anchor for _, anchor in {(name, anchor) for name, (anchor, _) in segments})
        # A "Yes." that stands in many documents says nothing about which of them are the same.
        ties += [
            (nodes[number, name], nodes[each])
            for name, each in segments
            if name is not None and repeats[each[0]] == 1
        ]
    graph = coo_matrix((np.ones(len(ties)), np.array(ties, int).reshape(-1, 2).T), (len(nodes), len(nodes)))
    _, units = connected_components(graph, directed=False)
    return [units[own] for own in owners]


def _dependent_groups(units: Sequence[Sequence[Hashable]]) -> list[list[int]]:
    sets, groups = list(map(set, units)), list[list[int]]()
    for member, own in enumerate(sets):
        linked = [
            group
            for group in groups
            if any(len(own & sets[other]) >= _SHARED * min(len(own), len(sets[other])) for other in group)
        ]
        groups = [group for group in groups if group not in linked]
        groups.append([*(other for group in linked for other in group), member])
    return groups


def _side_by_side(members: Sequence[Measured], places: Sequence[Array], weights: Sequence[float]) -> Measured:
    """Put each member's statistics in the rows of its units, with zeros where it lacks one."""
    arrays = [np.asarray(member.statistics, np.float64) for member in members]
    table = np.zeros((max(map(max, places)) + 1, len(members), arrays[0].shape[1]))
    for column, (array, rows) in enumerate(zip(arrays, places, strict=True)):
        np.add.at(table[:, column], rows, array)
    whole, formula = table.sum(axis=0), members[0].formula

    def mean(sums: Array) -> Array:
        parts = sums.reshape(len(sums), *whole.shape)
        # A resample may miss every unit of a tiny member.
        parts = np.where(parts.any(axis=2, keepdims=True), parts, whole)
        return np.average(formula(parts.reshape(-1, whole.shape[1])).reshape(len(sums), -1), 1, weights)

    return Measured(table.reshape(len(table), -1), mean)


def _resample_means(
    systems: Mapping[str, Mean], keys: Sequence[tuple[str, str]], settings: Statistics, stream: str
) -> Resampling:
    first = next(iter(systems.values()))
    tested = [each.first for each in first.members]
    found, shares, smallest, segments = [], [], [], 0
    for group in _dependent_groups(list(map(_sentences, tested))):
        places = _joint_units([tested[n] for n in group], settings)
        weights, measured = [first.weights[n] for n in group], {}
        for system, metric in keys:
            members = [systems[system].members[n] for n in group]
            seeds = zip(*(member.by_seed(metric) for member in members), strict=True)
            runs = [_side_by_side(each, places, weights) for each in seeds]
            measured[system, metric] = mean_over_seeds(runs, members[0].lineage)
        estimates = bootstrap(
            measured, resamples=settings.resamples, seed=settings.seed, stream=f"{stream}{group[0]}"
        )
        # A small member's spread is known no better for standing beside large ones.
        smallest.append(fewest := min(len(set(each)) for each in places))
        for key, estimate in estimates.items():
            [sample] = estimate.samples
            estimates[key] = replace(
                estimate, samples=(sample._replace(effective_units=min(fewest, sample.effective_units)),)
            )
        found.append(estimates)
        shares.append(sum(weights))
        segments += max(map(len, places))
    means = {key: average([each[key] for each in found], shares) for key in keys}
    unit = "document" if any(_has_documents(each, settings) for each in tested) else "segment"
    return Resampling(means, min(smallest), unit, segments)


def resample_systems(
    systems: Mapping[str, Scored], wanted: Callable[[str], bool], settings: Statistics, stream: str = ""
) -> Resampling:
    """Score the wanted metrics of all systems on the same resamples."""
    keys = [(system, metric) for system, each in systems.items() for metric in each.metrics if wanted(metric)]
    if means := {system: each for system, each in systems.items() if isinstance(each, Mean)}:
        return _resample_means(means, keys, settings, stream)
    runs = {system: each for system, each in systems.items() if isinstance(each, Runs)}
    segments = next(iter(runs.values())).first.documents
    documents = segments if settings.unit == "document" else None
    estimates = bootstrap(
        {(system, metric): runs[system].mean(metric) for system, metric in keys},
        resamples=settings.resamples,
        seed=settings.seed,
        documents=documents,
        stream=stream,
    )
    units = document_units(documents)
    number, unit = (max(units) + 1, "document") if units else (len(segments), "segment")
    return Resampling(estimates, number, unit, len(segments))
