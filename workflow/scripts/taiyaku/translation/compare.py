"""Stage: score every system, and test the pairs that the study's findings rest on."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from pydantic import Field, field_validator

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts, Job
from taiyaku.config.scoring import BASELINE, DEV_SET
from taiyaku.config.statistics import Statistics
from taiyaku.config.untuned import UNTUNED
from taiyaku.stats.tables import write_table
from taiyaku.translation.failed_training import loss_rise
from taiyaku.translation.find_seen import SEEN
from taiyaku.translation.measurement import HEADER, Measurement, read_measurement
from taiyaku.translation.score_rows import COMPARISON_COLUMNS, SCORE_COLUMNS, Contest, score_rows

VERSION = 2
"""Tests and intervals now hold on few documents, and a failed training takes part in no test."""


class StageSettings(Settings):
    systems: list[str] = Field(min_length=1)
    """`<format>.<tuning>` or `baseline`, in table order."""
    statistics: Statistics = Statistics()
    trainings: list[tuple[str, list[str]]] = Field([])
    """The name of each folder of --trained, and the systems that are built on it."""

    @field_validator("systems")
    @classmethod
    def _well_named(cls, systems: list[str]) -> list[str]:
        for system in systems:
            if systems.count(system) > 1 or (system != BASELINE and system.count(".") != 1):
                raise ValueError(f"{system!r} must be listed once, as <format>.<tuning> or {BASELINE}")
        return systems


def choose_versus(systems: Sequence[str]) -> dict[str, str]:
    """Test against the baseline, else `original` under the same tuning, else that tuning's first format."""
    versus = {}
    for system in systems:
        tuning = system.partition(".")[2]
        same_tuning = [other for other in systems if other.partition(".")[2] == tuning]
        chosen = next(name for name in (BASELINE, f"original.{tuning}", *same_tuning) if name in systems)
        if chosen != system:
            versus[system] = chosen
    return versus


def other_pairs(systems: Sequence[str], versus: Mapping[str, str]) -> list[tuple[str, str, str]]:
    """Pair formats within a tuning, tunings within a format, and every system with the untuned ones."""
    pairs = []
    for earlier, later in combinations([system for system in systems if system != BASELINE], 2):
        if versus.get(later) == earlier or versus.get(earlier) == later:
            continue
        (earlier_format, earlier_tuning), (later_format, later_tuning) = earlier.split("."), later.split(".")
        if earlier_format == UNTUNED:
            pairs.append((UNTUNED, later, earlier))
        elif earlier_tuning == later_tuning:
            pairs.append(("formats", later, earlier))
        elif earlier_format == later_format:
            pairs.append(("tunings", later, earlier))
    return pairs


def _failures(settings: StageSettings, job: Job) -> tuple[dict[str, str], list[str]]:
    """Return the first failed training behind each system that has one, and what went wrong in each."""
    folders = job.inputs.get("trained", [])
    if len(folders) != len(settings.trainings):
        raise UserError(f"--trained needs {len(settings.trainings)} folders, not {len(folders)}")
    failed: dict[str, str] = {}
    warnings = []
    for (name, systems), folder in zip(settings.trainings, folders, strict=True):
        if (rise := loss_rise(folder)).is_failure:
            failed = dict.fromkeys(systems, name) | failed
            warnings.append(
                f"The training of {name} failed: its loss on {rise.measured_on} rose from {rise.start:.2f} to"
                f" {rise.end:.2f}. Lower its learning_rate or its epochs."
            )
    return failed, warnings


def run(settings: StageSettings, job: Job) -> Facts:
    folders = job.inputs.get("measured", [])
    if len(folders) != len(settings.systems):
        raise UserError(
            f"--measured needs a folder for each of {len(settings.systems)} systems, not {len(folders)}"
        )
    measured: dict[tuple[str, str], dict[str, Measurement]] = defaultdict(dict)
    for system, folder in zip(settings.systems, folders, strict=True):
        headers = list(folder.glob(f"*/{HEADER}"))
        if not headers:
            raise UserError(f"{folder} holds no measurements of {system}")
        for header in headers:
            test_set, _, direction = header.parent.name.rpartition(".")
            if test_set != DEV_SET:
                measured[test_set, direction][system] = read_measurement(header.parent)

    seen = json.loads((job.input("seen") / SEEN).read_bytes()) if job.inputs.get("seen") else {}
    for (test_set, direction), systems in list(measured.items()):
        numbers = set(seen.get(f"{test_set}.{direction}", []))
        if 0 < len(numbers) < len(next(iter(systems.values())).documents):
            unseen = {system: measurement.without(numbers) for system, measurement in systems.items()}
            measured[f"{test_set}.unseen", direction] = unseen

    failed, warnings = _failures(settings, job)
    contests = []
    for (test_set, direction), systems in sorted(measured.items()):
        versus = choose_versus(list(systems))
        pairs = other_pairs(list(systems), versus)
        contests.append(Contest(test_set, direction, systems, versus, pairs, failed))
    tables = score_rows(contests, settings.statistics)
    write_table(job.out / "scores.tsv", SCORE_COLUMNS, tables.scores)
    write_table(job.out / "comparisons.tsv", COMPARISON_COLUMNS, tables.comparisons)
    return {
        "scores": len(tables.scores),
        "comparisons": len(tables.comparisons),
        "resamples": tables.resamples,
        "warnings": warnings,
    }
