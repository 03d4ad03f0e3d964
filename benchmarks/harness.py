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
and returns `timed(work)`. A side that trains takes its steps `in_turns`.
"""

import csv
import gc
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch

from benchmarks import flops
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
    rounds: int = 1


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
    flops: Callable[[Any], float] | None = None
    """Given our result, returns the model's FLOPs in one round."""
    precision: str = "float32"
    """That of the matrix product which sets the peak."""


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
    share_of_peak: float | None = None
    """Our model FLOPs per second, over those of a large matrix product."""
    peer_share_of_peak: float | None = None
    peak_gflops: float | None = None

    def __str__(self) -> str:
        peaks = " against ".join(f"{peak} MB" for peak in (self.our_peak_mb, self.peer_peak_mb) if peak)
        memory = f", {peaks}" if peaks else ""
        cpu = f"; {self.cpu_ratio:.2f}x in CPU time" if self.cpu_ratio else ""
        share = f"; {self.share_of_peak:.0%} of {self.peak_gflops:.0f} GFLOPS" if self.share_of_peak else ""
        return (
            f"{self.stage}: {self.ratio:.2f}x ({self.lowest:.2f} to {self.highest:.2f}{cpu}) {self.peer}\n"
            f"    {self.work}: {self.our_seconds:.1f} s against {self.peer_seconds:.1f} s{memory}{share}; "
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


Tell = Callable[[Any], None]


def _take_turns(pipe: Connection, run: Callable[..., None], *arguments: Any) -> None:
    watch = Stopwatch()

    def tell(result: Any) -> None:
        nonlocal watch
        peak = _peak_resident_bytes()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
            peak = torch.cuda.max_memory_allocated()
        pipe.send(replace(watch.stop(result), peak_bytes=peak))
        if not pipe.recv():
            sys.exit()
        watch = Stopwatch()

    try:
        run(tell, *arguments)
    except Exception as error:
        traceback.print_exc()
        pipe.send(UserError(f"{run.__name__} failed: {type(error).__name__}: {error}"))


@contextmanager
def in_turns(run: Callable[..., None], *arguments: Any) -> Iterator[Run]:
    """Start `run(tell, *arguments)` in a process of its own, where it calls `tell(result)` after each step.

    It waits there until it is asked for another. Its first step is not timed, as that loads and compiles.
    """
    # The server imports the libraries once for all sides.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([run.__module__, "transformers.trainer"])
    pipe, its_end = context.Pipe()
    process = context.Process(target=_take_turns, args=(its_end, run, *arguments))

    def received() -> Timed:
        if isinstance(answer := pipe.recv(), Exception):
            raise answer
        return cast(Timed, answer)

    def step() -> Timed:
        pipe.send(True)
        return received()

    process.start()
    its_end.close()
    try:
        received()
        yield step
    finally:
        with suppress(OSError):
            pipe.send(False)
        process.join()


def run_python(
    *words: object, folder: Path | None = None, **variables: str
) -> subprocess.CompletedProcess[str]:
    arguments = list(map(str, words))
    ended = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        encoding="utf-8",
    )
    if ended.returncode:
        raise UserError(f"python {' '.join(arguments)} failed:\n{ended.stderr[-2000:]}")
    return ended


def named_pairs(name: str, languages: tuple[str, str] = LANGUAGES) -> list[Pair]:
    """Return a set of the catalogue, English first, from TAIYAKU_DATA or else downloaded."""
    source = resolve(DataSet(name=name), languages, "")
    return list(read_source(source, languages, complete=True, warn=lambda line: print(line, file=sys.stderr)))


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


def measure(stage: str, comparison: Comparison, rounds: int, *, tiny: bool = False) -> list[Row]:
    """Run every side once in each round, and return a row for each peer.

    Every other round runs backwards, so that a machine that drifts favours no side.
    """
    sides = [comparison.ours, *comparison.peers.values()]
    runs: list[list[Timed]] = [[] for _ in sides]
    agreement, peak, threads = {}, 0.0, torch.get_num_threads()
    for number in range(rounds):
        if comparison.flops:
            peak = max(peak, flops.peak(comparison.precision, tiny))
        for run, own in list(zip(sides, runs, strict=True))[:: -1 if number % 2 else 1]:
            own.append(run())
            assert torch.get_num_threads() == threads, "a side has changed the threads of the others"
        for peer, theirs in zip(comparison.peers, runs[1:], strict=True):
            try:
                agreement[peer] = comparison.check(runs[0][-1].result, theirs[-1].result)
            except Disagreement as error:
                raise Disagreement(f"against {peer}, {error}") from error

    rows, ours = [], runs[0]

    def share(side: Sequence[Timed]) -> float | None:
        seconds = statistics.median(run.seconds for run in side)
        return comparison.flops(ours[-1].result) / seconds / peak if comparison.flops else None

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
                share_of_peak=share(ours),
                peer_share_of_peak=share(theirs),
                peak_gflops=peak / 1e9 or None,
            )
        )
    return rows


def write_table(rows: Iterable[Row], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(Row._fields)
        table.writerows([f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows)
