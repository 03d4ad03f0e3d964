"""Time each stage beside the tool that its users would otherwise pick. docs/performance.md has the method."""

import argparse
import importlib
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from taiyaku.config.errors import UserError

STAGES = ("finetune", "decode", "embed", "compare", "pretrain", "neurons")
ON_REQUEST = ("startup",)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the TSV to write")
    parser.add_argument("--stages", nargs="+", choices=(*STAGES, *ON_REQUEST), default=STAGES)
    parser.add_argument("--repeats", type=_positive, default=3, help="rounds of every side (default: 3)")
    parser.add_argument("--threads", type=_positive, default=cores, help="for every side (default: all)")
    parser.add_argument("--tiny", action="store_true", help="only check that the benchmarks work")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    # Libraries read these when they are imported, and child processes inherit them.
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
        os.environ[name] = str(options.threads)
    # The sizes here suit a CPU. benchmarks.gpu has those for a GPU.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    from benchmarks.harness import Disagreement, Row, Setup, measure, write_table

    rows: list[Row] = []
    try:
        write_table(rows, options.out)
    except OSError as error:
        parser.error(f"cannot write {options.out}: {error.strerror}")
    failed = False
    for stage in dict.fromkeys(options.stages):
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix=f"taiyaku-{stage}-") as folder:
            module = importlib.import_module(f"benchmarks.{stage}")
            try:
                for comparison in module.comparisons(Setup(Path(folder), options.tiny)):
                    measured = measure(stage, comparison, options.repeats)
                    rows += measured
                    write_table(rows, options.out)
                    print(*measured, sep="\n", flush=True)
            except (Disagreement, UserError) as error:
                print(f"{stage} failed: {error}", file=sys.stderr)
                failed = True
        print(f"{stage} took {time.monotonic() - start:.0f} s in all", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
