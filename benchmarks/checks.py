"""How well the checks of alignment and of language do on real text.

Run `python -m benchmarks.checks FOLDER`, where the folder is laid out as TAIYAKU_DATA and also has `ntrex/`,
`multi30k/` and WMT22's `systems/`.
"""

import argparse
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from taiyaku.data.alignment import find_shift
from taiyaku.data.formats.lines import read_lines
from taiyaku.data.languages.calibration import LanguageCheck

SHIFTED_LINES, _LINES_AROUND = 100, 1500
NTREX = {
    "de": "deu",
    "ja": "jpn",
    "zh": "zho-CN",
    "nn": "nno",
    "yo": "yor",
    "sr_Latn": "srp-Latn",
    "sr_Cyrl": "srp-Cyrl",
}


class Parallel(NamedTuple):
    name: str
    first: list[str]
    second: list[str]


def _files(first: Path, second: Path) -> Parallel:
    return Parallel(f"{second.parent.name}/{second.name}", list(read_lines(first)), list(read_lines(second)))


def ntrex(folder: Path, language: str) -> Parallel:
    return _files(
        folder / "ntrex/newstest2019-src.eng.txt", folder / f"ntrex/newstest2019-ref.{NTREX[language]}.txt"
    )


def sound_texts(folder: Path) -> Iterator[Parallel]:
    yield from (ntrex(folder, language) for language in NTREX)
    for english in sorted(
        path
        for name in ("kftt", "tanaka", "multi30k", "wmt20", "wmt21")
        for path in folder.glob(f"{name}/*.en")
    ):
        yield from (
            _files(english, other)
            for other in sorted(english.parent.glob(f"{english.stem}.*"))
            if other != english
        )
    for output in sorted(folder.glob("wmt22*/systems/*")):
        yield _files(next(output.parents[1].glob(f"*.{output.name.split('.')[1]}.ref.A.*")), output)
    rows = [line.split("\t") for line in read_lines(folder / "tatoeba/jpn.txt")]
    yield Parallel("tatoeba/jpn.txt", [row[0] for row in rows], [row[1] for row in rows])


def shift_errors(text: Parallel, trials: int, draw: random.Random) -> list[int]:
    """Drop one to three lines, and add as many 100 lines on. Return how far off each found start is."""
    errors = []
    for _ in range(trials):
        low = draw.randrange(max(1, len(text.first) - _LINES_AROUND))
        whole, cut = draw.sample([side[low : low + _LINES_AROUND] for side in (text.first, text.second)], 2)
        start, lost = draw.randrange(len(cut) - SHIFTED_LINES - 3), draw.choice((1, 1, 1, 2, 3))
        end = start + lost + SHIFTED_LINES
        if shift := find_shift(whole, cut[:start] + cut[start + lost : end] + [""] * lost + cut[end:]):
            errors.append(abs(shift.start - start))
    return errors


def language_rates(text: Parallel, language: str, third: Sequence[str]) -> dict[str, float]:
    """Calibrate on every other block of 50 lines, and return the percentage of the rest that is flagged."""
    halves = [[n for n in range(len(text.first)) if n // 50 % 2 == half] for half in (0, 1)]
    (english, unseen_english), (own, unseen) = (
        [[side[n] for n in half] for half in halves] for side in (text.first, text.second)
    )
    check = LanguageCheck(language, own, "en", english, noisy=False)
    if check.problem:
        return {}
    cases = {"human": unseen, "English": unseen_english, "Spanish": third}
    cases |= {
        change.__name__: list(map(change, unseen_english)) for change in (str.upper, str.lower, str.title)
    }
    return {
        name: 100 * fmean(check.is_wrong(check.suspect(line)) for line in lines)
        for name, lines in cases.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=40)
    options, draw = parser.parse_args(), random.Random(1)
    print("file", "refused as it is", "refused shuffled", "shifts found", "median error", sep="\t")
    for text in sound_texts(options.folder):
        errors = shift_errors(text, options.trials, draw)
        alarms = (
            bool(find_shift(text.first, each))
            for each in (text.second, draw.sample(text.second, len(text.second)))
        )
        print(text.name, *alarms, len(errors), median(errors) if errors else "", sep="\t", flush=True)
    spanish = list(read_lines(options.folder / "language-samples/spa.devtest"))
    for language in NTREX:
        rates = language_rates(ntrex(options.folder, language), language, spanish)
        print(language, *(f"{name} {rate:.1f}" for name, rate in rates.items()), sep="\t")


if __name__ == "__main__":
    main()
