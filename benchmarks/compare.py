"""The whole command `taiyaku score` beside `sacrebleu --paired-bs`, on systems submitted to WMT22."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import Comparison, Setup, Timed, named_pairs, require_close, run_python, timed
from taiyaku.data.catalogue.synthetic import synthetic_pairs
from taiyaku.data.download import RemoteFile, fetch
from taiyaku.stats.tables import read_table

_URL = (
    "https://raw.githubusercontent.com/wmt-conference/wmt22-news-systems/"
    "20240a2e96a50e823ea8cdf37fd8af52547146e3/txt/system-outputs"
)
# By their SHA-256. The others are tested against the first, which is close to some of them.
_SYSTEMS = {
    "DLUT": "1517e5167d65287cfaaaa2d56caebd0264ddbaa71318201148ecdad53a266fb7",
    "KYB": "ea5d51b742a0bd2d832f582b011ad0916d761b77dfbbea050ca58da423d09aa7",
    "LanguageX": "8c9401bb4dc16cf95d8db6ac6b64368897a296c5b5fe51de3be3deb36ee0cd07",
    "NT5": "fec8471d4d3ac9de45eecfaeb3fbfdb7a3f490ae3fa78fecc330f60b4a9bc590",
    "Online-B": "f4c6985ff1907892f8d4166080bceec2a5fe72066f0d6b49c572caadebe793fd",
    "Online-W": "4ef18a4621cc6a321144f0eaaaf588bc5ba48e85644e525612bbd4e521101bbd",
    "AIST": "2b897624939910eeeab34ef3e7f6758005aa8c49068985f64f341dbbecd9ccb7",
}
METRICS = ("bleu", "chrf")
RESAMPLES = 10_000


class Files(NamedTuple):
    source: Path
    reference: Path
    systems: list[Path]


class Result(NamedTuple):
    """System by system, a number for each metric."""

    scores: list[float]
    half_intervals: list[float]


def _write(path: Path, lines: Sequence[str]) -> Path:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def _submitted(system: str) -> Path:
    name = f"generaltest2022.ja-en.hyp.{system}.en"
    return fetch(RemoteFile(name=f"wmt22/systems/{name}", url=f"{_URL}/{name}", sha256=_SYSTEMS[system]))


def _files(setup: Setup) -> Files:
    if setup.tiny:
        pairs = synthetic_pairs("dev")[:100]
        systems = [_write(setup.folder / f"{cut}.en", [pair.first[cut:] for pair in pairs]) for cut in (2, 4)]
    else:
        pairs = [pair for pair in named_pairs("wmt22") if pair.direction == "ja-en"]
        systems = list(map(_submitted, _SYSTEMS))
    source = _write(setup.folder / "source.ja", [pair.second for pair in pairs])
    return Files(source, _write(setup.folder / "reference.en", [pair.first for pair in pairs]), systems)


def _ours(files: Files, resamples: int, out: Path) -> Result:
    inputs = ["--pair", "ja-en", "--source", files.source, "--reference", files.reference]
    run_python("-m", "taiyaku", "score", *inputs, "--resamples", resamples, "--out", out, *files.systems)
    rows = [row for row in read_table(out) if row["metric"] in METRICS]
    return Result(
        [float(row["score"]) for row in rows],
        [(float(row["ci_high"]) - float(row["ci_low"])) / 2 for row in rows],
    )


def _sacrebleu(files: Files, resamples: int, *options: object) -> Result:
    inputs = [files.reference, "--input", *files.systems, "--metrics", *METRICS]
    test = ["--paired-bs", "--paired-bs-n", resamples, *options]
    table = run_python(
        "-m", "sacrebleu", *inputs, *test, "--format", "text", "--width", 4, "--no-color"
    ).stdout
    cells = re.findall(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)", table)
    return Result([float(score) for score, _ in cells], [float(half) for _, half in cells])


def _check(ours: Result, theirs: Result, resamples: int) -> str:
    """The p-values are not compared: sacreBLEU centres the absolute differences, which is another test."""
    # The two draw different resamples, so their intervals agree only up to sampling error.
    sampling_error = 6 * max(ours.half_intervals) / resamples**0.5
    scores = require_close("scores", ours.scores, theirs.scores, 1e-4)
    halves = require_close(
        "half-widths of intervals", ours.half_intervals, theirs.half_intervals, sampling_error
    )
    return f"{scores}, {halves}"


def comparisons(setup: Setup) -> Iterator[Comparison]:
    files, resamples = _files(setup), 1000 if setup.tiny else RESAMPLES
    # The harness sets this to the threads that every side may use.
    jobs = os.environ.get("OMP_NUM_THREADS", "1")

    def sacrebleu(*options: object) -> Timed:
        return timed(partial(_sacrebleu, files, resamples, *options))

    yield Comparison(
        work=f"{len(files.systems)} systems, BLEU and chrF, {resamples:,} resamples",
        ours=partial(timed, partial(_ours, files, resamples, setup.folder / "scores.tsv")),
        peers={
            "sacrebleu --paired-bs": sacrebleu,
            f"sacrebleu --paired-bs --paired-jobs {jobs}": partial(sacrebleu, "--paired-jobs", jobs),
        },
        check=partial(_check, resamples=resamples),
    )
