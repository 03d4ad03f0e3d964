"""Time a stage beside its peers, in alternation, and check that their results agree.

A stage's benchmark is the module `benchmarks.<stage>`, with one function:

    def comparisons(setup: Setup) -> Iterator[Comparison]:
        texts = ...  # Not timed: load the model and the data, and warm up.
        yield Comparison(
            work="2,000 sentences",
            ours=lambda: timed(lambda: embed(texts)),
            peers={"encode, defaults": lambda: timed(lambda: model.encode(texts)), "encode, best": ...},
            check=lambda ours, theirs: require_close("cosines", ours, theirs, 1e-4),
        )

Each peer gives one row of the table. A run does its own untimed preparation, such as loading fresh weights,
and returns `timed(work)`. One whose memory counts goes through `in_new_process`.
"""

import csv
import gc
import multiprocessing
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.data.corpus import Pair
from taiyaku.data.reading import read_source
from taiyaku.data.sources import resolve

LANGUAGES = ("en", "ja")


@dataclass(frozen=True)
class Setup:
    folder: Path
    """An empty folder for the stage's files, which is removed afterwards."""
    tiny: bool = False
    """Only show that the benchmark works: in seconds, with random weights, and with no download."""


@dataclass(frozen=True)
class Timed:
    result: Any
    seconds: float
    cpu_seconds: float
    """Of all threads, and of child processes that have ended. Other load on the machine moves it little."""
    peak_bytes: int | None = None


Run = Callable[[], Timed]


@dataclass(frozen=True)
class Comparison:
    work: str
    """What every side does, in a few words."""
    ours: Run
    peers: Mapping[str, Run]
    """By name: the peer's defaults first, then its best documented settings."""
    check: Callable[[Any, Any], str]
    """Given our result and a peer's, says how well they agree, or raises `Disagreement`."""


class Disagreement(Exception):
    """Two sides did different work, so the ratio of their times would mean nothing."""


class Row(NamedTuple):
    stage: str
    peer: str
    ratio: float
    """The median, over the rounds, of the peer's time over ours. Above 1 means that we are faster."""
    lowest: float
    highest: float
    rounds: int
    our_seconds: float
    peer_seconds: float
    cpu_ratio: float | None
    our_peak_mb: int | None
    peer_peak_mb: int | None
    work: str
    agreement: str

    def __str__(self) -> str:
        peaks = " against ".join(f"{peak} MB" for peak in (self.our_peak_mb, self.peer_peak_mb) if peak)
        memory = f", {peaks}" if peaks else ""
        cpu = f"; {self.cpu_ratio:.2f}x in CPU time" if self.cpu_ratio else ""
        return (
            f"{self.stage}: {self.ratio:.2f}x ({self.lowest:.2f} to {self.highest:.2f}{cpu}) {self.peer}\n"
            f"    {self.work}: {self.our_seconds:.1f} s against {self.peer_seconds:.1f} s{memory}; "
            f"{self.agreement}"
        )


def _cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Stopwatch:
    def __init__(self) -> None:
        gc.collect()
        self._start, self._cpu_start = time.perf_counter(), _cpu_seconds()

    def stop(self, result: Any = None) -> Timed:
        return Timed(result, time.perf_counter() - self._start, _cpu_seconds() - self._cpu_start)


def timed(work: Callable[[], Any]) -> Timed:
    """Time the work. On a GPU, it must wait for its kernels, as it does by bringing a result to the host."""
    watch = Stopwatch()
    return watch.stop(work())


def _peak_resident_bytes() -> int:
    # On Linux, getrusage would report the parent's peak where that is higher, since it outlives exec.
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def _with_peak(run: Callable[..., Timed], *arguments: Any) -> Timed:
    measured = run(*arguments)
    return replace(measured, peak_bytes=measured.peak_bytes or _peak_resident_bytes())


def in_new_process(run: Callable[..., Timed], *arguments: Any) -> Timed:
    """Call a module's function in a process of its own, and add that process's peak memory."""
    # The server imports the libraries once for all runs, which would else take as long as the runs.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([run.__module__, "transformers.trainer"])
    with ProcessPoolExecutor(1, mp_context=context) as pool:
        return pool.submit(_with_peak, run, *arguments).result()


def run_python(*words: object, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    arguments = list(map(str, words))
    ended = subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=False
    )
    if ended.returncode:
        raise UserError(f"python {' '.join(arguments)} failed:\n{ended.stderr[-2000:]}")
    return ended


def named_pairs(name: str) -> list[Pair]:
    """Return a set of the catalogue, English first, from TAIYAKU_DATA or else downloaded."""
    source = resolve(DataSet(name=name), LANGUAGES, "")
    return list(read_source(source, LANGUAGES, complete=True, warn=lambda line: print(line, file=sys.stderr)))


def require_close(what: str, ours: Any, theirs: Any, tolerance: float) -> str:
    """Check that two arrays of numbers differ by no more than the tolerance, and say by how much they do."""
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    if ours.shape != theirs.shape or not ours.size:
        raise Disagreement(f"{what} have the shapes {ours.shape} and {theirs.shape}")
    gap = np.abs(ours - theirs).max()
    if not gap <= tolerance:
        raise Disagreement(f"{what} differ by {gap:.2g}, and may by {tolerance:.2g}")
    return f"{what} within {gap:.1g}"


def _peak_mb(runs: Sequence[Timed]) -> int | None:
    return max((round(run.peak_bytes / 1e6) for run in runs if run.peak_bytes), default=None)


def measure(stage: str, comparison: Comparison, rounds: int) -> list[Row]:
    """Run every side once in each round, and return a row for each peer.

    Every other round runs backwards, so that a machine that drifts favours no side.
    """
    sides = [comparison.ours, *comparison.peers.values()]
    runs: list[list[Timed]] = [[] for _ in sides]
    agreement = {}
    for number in range(rounds):
        for run, own in list(zip(sides, runs, strict=True))[:: -1 if number % 2 else 1]:
            own.append(run())
        for peer, theirs in zip(comparison.peers, runs[1:], strict=True):
            try:
                agreement[peer] = comparison.check(runs[0][-1].result, theirs[-1].result)
            except Disagreement as error:
                raise Disagreement(f"against {peer}, {error}") from error

    rows, ours = [], runs[0]
    for peer, theirs in zip(comparison.peers, runs[1:], strict=True):
        pairs = list(zip(ours, theirs, strict=True))
        ratios = [their.seconds / our.seconds for our, their in pairs]
        rows.append(
            Row(
                stage=stage,
                peer=peer,
                ratio=statistics.median(ratios),
                lowest=min(ratios),
                highest=max(ratios),
                rounds=rounds,
                our_seconds=statistics.median(run.seconds for run in ours),
                peer_seconds=statistics.median(run.seconds for run in theirs),
                cpu_ratio=statistics.median(their.cpu_seconds / our.cpu_seconds for our, their in pairs),
                our_peak_mb=_peak_mb(ours),
                peer_peak_mb=_peak_mb(theirs),
                work=comparison.work,
                agreement=agreement[peer],
            )
        )
    return rows


def write_table(rows: Iterable[Row], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(Row._fields)
        table.writerows([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows)
