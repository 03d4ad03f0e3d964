"""What `taiyaku --help` and a rerun with nothing to do cost, beside an empty program and an empty Snakefile.

Each must take under twice as long as its reference, or under 2 seconds. A large study may take 15.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.harness import Comparison, Setup, measure, run_python, timed
from taiyaku.config.errors import UserError

MOST_SECONDS = 2.0
MOST_RATIO = 2.0
LARGE_STUDY, MOST_SECONDS_IF_LARGE = "a dry run of 20 languages, 40 corpora and 3 seeds", 15.0
_LANGUAGES = "en de fr es it nl pl cs ru uk ja ko zh ar hi tr fi sv el he"
_NOTHING_TO_DO = "Nothing to be done"


def _run(words: Sequence[str], folder: Path) -> str:
    ended = run_python(*words, folder=folder)
    return ended.stdout + ended.stderr


def _beside(work: str, ours: Callable[[], str], reference: str, theirs: Callable[[], str]) -> Comparison:
    return Comparison(
        work, partial(timed, ours), {reference: partial(timed, theirs)}, lambda *_: "both succeeded"
    )


def comparisons(setup: Setup) -> Iterator[Comparison]:
    ours, empty = (partial(_run, words, setup.folder) for words in (["-m", "taiyaku", "--help"], ["-c", ""]))
    yield _beside("taiyaku --help", ours, "an empty Python program", empty)


def rerun(setup: Setup, finished: Path, configfile: Path | None) -> Comparison:
    config = ["--configfile", str(configfile.resolve())] if configfile else []
    words = ["-m", "taiyaku", "run", "--cores", "1", *config]
    # Otherwise the first round would run whatever is left.
    if _NOTHING_TO_DO not in _run([*words, "--dry-run"], finished):
        raise UserError(f"--finished: the run in {finished} has jobs left; finish it first")
    (setup.folder / "Snakefile").touch()
    empty = partial(_run, ["-m", "snakemake", "--cores", "1"], setup.folder)
    return _beside("a rerun with nothing to do", partial(_run, words, finished), "an empty Snakefile", empty)


def large_study(setup: Setup) -> Comparison:
    """Two corpora for each pair and two of replay, with the default formats and tunings."""
    hub, *others = languages = _LANGUAGES.split()

    def files(name: str, codes: Sequence[str]) -> dict[str, object]:
        for code in codes:
            (setup.folder / f"{name}.{code}").write_text("".join(f"{name} {n} {code}\n" for n in range(1000)))
        return {"path": {code: f"{name}.{code}" for code in codes}}

    corpora = {
        f"{kind}-{code}": files(f"{kind}-{code}", [hub, code])
        for kind in ("news", "crawl")
        for code in others
    }
    corpora |= {name: files(name, [hub]) | {"share": 0.02} for name in ("web", "books")}
    translation = {
        "languages": languages,
        "small_model": {},
        "corpora": corpora,
        "seed": [0, 1, 2],
        "finetune": {"train": [files("sft", languages)], "dev": files("dev", languages)},
        "test_sets": {"test": files("test", languages)},
    }
    (setup.folder / "large.json").write_text(json.dumps({"name": "large", "translation": translation}))
    (setup.folder / "Snakefile").touch()
    words = ["-m", "taiyaku", "run", "--cores", "1", "--dry-run", "--configfile", "large.json"]
    empty = partial(_run, ["-m", "snakemake", "--cores", "1"], setup.folder)
    return _beside(LARGE_STUDY, partial(_run, words, setup.folder), "an empty Snakefile", empty)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument(
        "--finished", type=Path, metavar="FOLDER", help="where a run has finished: the folder above results/"
    )
    parser.add_argument(
        "--configfile", type=Path, metavar="FILE", help="that run's config (default: the demo)"
    )
    parser.add_argument("--large", action="store_true", help=f"also time {LARGE_STUDY}")
    parser.add_argument("--repeats", type=int, default=5, help="rounds of each side (default: 5)")
    options = parser.parse_args(arguments)
    if options.finished and not (options.finished / "results").is_dir():
        parser.error(f"--finished: {options.finished} holds no results/")
    if options.repeats < 1:
        parser.error("--repeats needs a number above 0")
    if options.configfile and not options.finished:
        parser.error("--configfile needs --finished")

    missed = False
    with tempfile.TemporaryDirectory() as folder:
        setup = Setup(Path(folder))
        try:
            reruns = [rerun(setup, options.finished, options.configfile)] if options.finished else []
            for comparison in [
                *comparisons(setup),
                *reruns,
                *([large_study(setup)] if options.large else []),
            ]:
                (row,) = measure("startup", comparison, options.repeats)
                most = max(MOST_SECONDS, MOST_RATIO * row.peer_seconds)
                met = row.our_seconds < (MOST_SECONDS_IF_LARGE if row.work == LARGE_STUDY else most)
                times = f"{row.our_seconds:.2f} s against {row.peer_seconds:.2f} s for {row.peer}"
                print(f"{row.work}: {times}; the target is {'met' if met else 'missed'}")
                missed |= not met
        except UserError as error:
            sys.exit(f"Error: {error}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
