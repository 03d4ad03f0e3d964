"""The state of a run and of each of its jobs, from their notes alone."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD
from taiyaku.engine.journal import (
    BEAT_SECONDS,
    EVENTS,
    PLAN,
    RUN,
    job_stem,
    journal_of,
    read_attempt,
    read_note,
    silence,
)

_SILENT_FROM = 18 * BEAT_SECONDS
_GONE_FOR_NOW = "its process is gone, and the scheduler has yet to report it, or to start it again"
_GONE = "its process is gone, and gave no reason; most often memory ran out, or it was killed"


class Bar(NamedTuple):
    step: int
    steps: int
    unit: str
    per_second: float | None
    loss: float | None


@dataclass
class JobStatus:
    name: str
    rule: str
    log: Path
    output: Path
    state: str = "waiting"
    """Or queued, running, done, failed or dead."""
    seconds: float | None = None
    seconds_left: float | None = None
    """Of the present part. The later ones may be of any size."""
    silent_seconds: float | None = None
    """For a running job that has given no sign of life for minutes."""
    bar: Bar | None = None
    part: tuple[int, int] | None = None
    """Which of how many parts the bar is for."""
    cause: str | None = None
    reused: bool = False
    """It was up to date, or came from the store."""


class RunStatus(NamedTuple):
    results: Path
    state: str
    """running, finished, failed, stopped or dead."""
    seconds: float
    seconds_left: float | None
    untimed_jobs: int
    """Those that `seconds_left` leaves out, since no job of their rule has shown its pace."""
    jobs: list[JobStatus]

    def having(self, *states: str) -> list[JobStatus]:
        return [job for job in self.jobs if job.state in states]


def job_name(log: Path | str) -> str:
    """`log` starts from the results, as in logs/finetune/mix.lora.log."""
    return " ".join(Path(log).parts[1:]).removesuffix(".log")


def _events(journal: Path) -> Iterator[dict[str, Any]]:
    with suppress(OSError):
        for line in (journal / EVENTS).read_bytes().splitlines():
            # The last may be half written.
            with suppress(ValueError):
                yield json.loads(line)


def _add_progress(job: JobStatus, note: Mapping[str, Any], stem: Path) -> None:
    number, parts = note.get("part", (1, 1))
    job.part = (number, parts) if parts > 1 else None
    if not (found := read_note(stem.with_suffix(".bar"))):
        return
    job.bar = bar = Bar(**found)
    if bar.per_second:
        job.seconds_left = (bar.steps - bar.step) / bar.per_second


def _job(results: Path, planned: Mapping[str, Any], event: Mapping[str, Any], is_live: bool) -> JobStatus:
    job = JobStatus(
        job_name(planned["log"]), planned["rule"], results / planned["log"], results / planned["out"]
    )
    if not planned["needed"]:
        job.state, job.reused = "done", True
        return job
    stem = job_stem(results, job.log)
    note = read_attempt(stem)
    quiet = silence(stem) if note.get("state") == "running" else None
    if note.get("state") == "running" and quiet is None:
        note = read_attempt(stem)  # It may just have ended.
    # The scheduler has the last word, since a job can fail after it has ended well.
    state = event["state"] if event.get("state") in ("done", "failed") else note.get("state")
    if note:
        job.seconds, job.reused = note.get("ended", time.time()) - note["started"], note.get("reused", False)
    if state in ("done", "failed"):
        job.state, job.cause = state, event.get("cause") or note.get("cause") or None
    elif state == "running" and quiet is None:
        job.state, job.cause, job.seconds = "dead", _GONE_FOR_NOW if is_live else _GONE, None
    elif state == "running" and quiet is not None:
        job.state, job.silent_seconds = state, quiet if quiet > _SILENT_FROM else None
        _add_progress(job, note, stem)
    elif is_live and event.get("state") == "queued":
        job.state = "queued"
    return job


def _time_left(jobs: Sequence[JobStatus], elapsed: float) -> tuple[float | None, int]:
    """Each job is taken to last as long as the others of its rule, with as many at once as so far."""

    def is_timed(job: JobStatus) -> bool:
        return job.seconds_left is not None and (not job.part or job.part[0] == job.part[1])

    lengths = defaultdict(list)
    for job in jobs:
        if job.seconds and not job.reused and (job.state == "done" or is_timed(job)):
            lengths[job.rule].append(job.seconds + (job.seconds_left or 0))
    usual = {rule: fmean(own) for rule, own in lengths.items()}

    def remaining(job: JobStatus) -> float:
        expected = (
            0 if is_timed(job) else usual.get(job.rule, 0) - (job.seconds or 0) * (job.state == "running")
        )
        return max(job.seconds_left or 0, expected)

    unfinished = [job for job in jobs if job.state in ("waiting", "queued", "running")]
    left = list(filter(None, map(remaining, unfinished)))
    at_once = max(1, sum(job.seconds or 0 for job in jobs) / max(elapsed, 1))
    return max(sum(left) / at_once, *left) if left else None, sum(job.rule not in usual for job in unfinished)


def read_status(results: Path) -> RunStatus:
    journal = journal_of(results)
    if not (plan := read_note(journal / PLAN)):
        raise UserError(f"no run has noted its state in {results}; name a run's folder, such as results/mine")
    is_live = silence(journal / RUN) is not None
    events = {event.get("log"): event for event in _events(journal)}
    end = events.get(None)
    is_live = is_live and not end
    jobs = [_job(results, each, events.get(each["log"], {}), is_live) for each in plan["jobs"]]
    states = {job.state for job in jobs}
    if is_live:
        elapsed = time.time() - plan["started"]
        return RunStatus(results, "running", elapsed, *_time_left(jobs, elapsed), jobs)
    if states <= {"done"}:
        state = "finished"
    elif not end:
        state = "dead"
    else:
        state = "failed" if "failed" in states else "stopped"
    last = max((event["time"] for event in events.values()), default=plan["started"])
    return RunStatus(results, state, last - plan["started"], None, 0, jobs)


class EarlyScore(NamedTuple):
    run: str
    """A system, with its seed if that is not the first."""
    test_set: str
    direction: str
    metric: str
    score: float


def early_scores(status: RunStatus) -> list[EarlyScore]:
    """Only those of this run's config: the folder of a job that is yet to run may hold an older score."""
    return [
        EarlyScore(job.output.name, *part.rsplit(".", 1), metric, score)  # type: ignore[call-arg]
        for job in status.having("done")
        if job.rule == "measure"
        for part, scores in read_note(job.output / RECORD).get("facts", {}).get("scores", {}).items()
        for metric, score in scores.items()
    ]
