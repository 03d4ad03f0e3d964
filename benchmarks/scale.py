"""Time import, selection, tokenising and packing on generated corpora, and project to 25M pairs."""

import argparse
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.datasets import DataSet
from taiyaku.config.filtering import Band
from taiyaku.config.pretraining import built_in_formats
from taiyaku.config.stage import read_record
from taiyaku.data.sources import resolve
from taiyaku.plan.commands import as_json
from taiyaku.report.markdown import table

LANGUAGES = ("en", "ja")
PROJECTED_PAIRS = 25_000_000
TEST_PAIRS = 2000
# A pair gives one document in the second, as in every other built-in format, and two in the first.
FORMATS = ("monolingual", "mix")
_VOCABULARY = 20_000
_PAIRS_AT_ONCE = 50_000


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def _lines(pairs: int, words: int, seed: int) -> Iterator[str]:
    """Yield pairs of made-up words with Zipf's frequencies: Latin with spaces, and kana and Han without."""
    import numpy as np

    spelling, draw = np.random.default_rng(0), np.random.default_rng(seed)

    def made_up(letters: Sequence[int], longest: int) -> np.ndarray:
        sizes = spelling.integers(1, longest + 1, _VOCABULARY)
        return np.array(["".join(map(chr, spelling.choice(letters, size))) for size in sizes], object)

    latin = made_up(np.r_[0x61:0x7B], 8)
    japanese = made_up(np.r_[0x3042:0x3094, 0x4E00:0x4E80], 2)
    for start in range(0, pairs, _PAIRS_AT_ONCE):
        count = min(_PAIRS_AT_ONCE, pairs - start)
        ranks = (_VOCABULARY ** draw.random((count, words + words // 2))).astype(int) - 1
        sizes = draw.integers(words - words // 2, words + words // 2 + 1, count).tolist()
        for first, second, size in zip(latin[ranks].tolist(), japanese[ranks].tolist(), sizes, strict=True):
            yield f"{' '.join(first[:size])}.\t{''.join(second[:size])}。\n"


def _generate(folder: Path, pairs: int, words: int) -> None:
    """Write a corpus, a test set, and a byte-level BPE that is the same for every size."""
    import tokenizers

    for name, count, seed in (("corpus", pairs, 1), ("test", TEST_PAIRS, 2)):
        with (folder / f"{name}.tsv").open("w", encoding="utf-8") as file:
            file.writelines(_lines(count, words, seed))
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    sentences = (side for line in _lines(30_000 // words, words, 3) for side in line.strip().split("\t"))
    tokenizer.train_from_iterator(sentences, vocab_size=8000, special_tokens=["</s>"], show_progress=False)
    (folder / "model").mkdir()
    tokenizer.save(str(folder / "model/tokenizer.json"))
    (folder / "model/tokenizer_config.json").write_text(json.dumps({"eos_token": "</s>"}))


def _draw_similarities(folder: Path, pairs: int) -> None:
    """Stand in for the encoder. The paper's band keeps four in five of these, as it does of JParaCrawl."""
    import numpy as np

    folder.mkdir()
    np.save(folder / "similarity.npy", np.random.default_rng(0).uniform(0.3, 0.98, pairs).astype(np.float32))


def _apart(function: Callable[..., None], *arguments: object) -> None:
    # A child's peak memory starts from its parent's, so this process must stay small.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(function, arguments)


def _stage(name: str, out: Path, inputs: Mapping[str, Path], **settings: object) -> Cost:
    """Run a stage as its rule does, with start-up and digests."""
    words = [sys.executable, "-m", "taiyaku", "stage", name, "--threads", "1", "--out", str(out)]
    words += ["--settings", as_json(languages=LANGUAGES, **settings)]
    words += [word for flag, path in inputs.items() for word in (f"--{flag}", str(path))]
    started = time.monotonic()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"the stage {name} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, peak / 1e6)


def measure(folder: Path, pairs: int, words: int, model: Path | None) -> Iterator[tuple[str, Cost]]:
    """Run each step on a new corpus in an empty folder."""
    _apart(_generate, folder, pairs, words)
    corpus, test, scores, kept = (folder / name for name in ("corpus", "test", "scores", "kept"))

    def imported(out: Path) -> Cost:
        source = resolve(DataSet(path=f"{out}.tsv"), LANGUAGES, "")
        return _stage("import_pairs", out, {}, source=source, role=out.name)

    imported(test)
    yield "import", imported(corpus)
    _apart(_draw_similarities, scores, read_record(corpus)["facts"]["kept"])
    inputs = {"corpus": corpus, "similarities": scores, "held-out": test}
    yield "select", _stage("select_pairs", kept, inputs, band=Band())
    inputs = {"corpus": kept, "model": model or folder / "model"}
    for name in FORMATS:
        documents = built_in_formats(LANGUAGES)[name].documents
        yield (
            f"pack {name}",
            _stage("pack", folder / name, inputs, documents=documents, block_size=64, seed=0),
        )
        tokens = read_record(folder / name)["facts"]["train"]["tokens"]
        shutil.rmtree(folder / name)
    print(f"{pairs:,} pairs: {read_record(kept)['facts']['kept']:,} kept, {tokens:,} tokens", file=sys.stderr)


def project(costs: Mapping[int, Cost]) -> Cost:
    """Extend the line through the two largest sizes. No figure is taken to fall."""
    (fewer, low), (more, high) = sorted(costs.items())[-2:]
    steps = (PROJECTED_PAIRS - more) / (more - fewer)
    return Cost(*(last + max(0, last - first) * steps for first, last in zip(low, high, strict=True)))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument(
        "--pairs", type=int, nargs="+", default=[500_000, 5_000_000], help="two or more sizes"
    )
    parser.add_argument("--words", type=int, default=5, help="in the average sentence (default: 5)")
    parser.add_argument("--model", type=Path, help="a folder whose tokenizer to use, for the generated one")
    options = parser.parse_args(arguments)
    sizes = sorted(set(options.pairs))
    if len(sizes) < 2 or sizes[0] < 100 or options.words < 2:
        parser.error("give two or more sizes of at least 100 pairs, and at least 2 words")
    costs: dict[str, dict[int, Cost]] = {}
    for pairs in sizes:
        with tempfile.TemporaryDirectory(prefix="taiyaku-scale-") as folder:
            for step, cost in measure(Path(folder), pairs, options.words, options.model):
                print(f"{pairs:,} pairs: {step} took {cost.cpu:.1f} s", file=sys.stderr)
                costs.setdefault(step, {})[pairs] = cost
    rows = []
    for step, by_size in costs.items():
        labelled = {f"{pairs:,}": cost for pairs, cost in by_size.items()}
        if sizes[-1] < PROJECTED_PAIRS:
            labelled[f"{PROJECTED_PAIRS:,} (projected)"] = project(by_size)
        rows += [[step, label, *(f"{value:,.0f}" for value in cost)] for label, cost in labelled.items()]
    print(table(["Step", "Pairs", "CPU s", "Wall s", "Peak MB"], rows, 2))


if __name__ == "__main__":
    main()
