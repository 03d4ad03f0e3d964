"""Time each stage beside the tool that its users would otherwise pick.

docs/explanation/performance.md has the method.
"""

import importlib
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.arguments import positive, timing_parser
from taiyaku.config.errors import UserError
from taiyaku.config.stage import thread_variables

STAGES = ("finetune", "decode", "embed", "compare", "pretrain", "neurons", "study", "int8")
ON_REQUEST = ("startup",)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = timing_parser("python -m benchmarks", __doc__, STAGES, ON_REQUEST)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    parser.add_argument("--threads", type=positive, default=cores, help="for every side (default: all)")
    options = parser.parse_args(arguments)
    # Libraries read these when they are imported, and child processes inherit them.
    os.environ.update(thread_variables(options.threads))
    # The sizes here suit a CPU. benchmarks.gpu has those for a GPU.
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    from benchmarks.harness import Disagreement, Row, Setup, measure, write_table

    rows: list[Row] = []
    write_table(rows, options.out)
    failed = False
    for stage in dict.fromkeys(options.stages):
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix=f"taiyaku-{stage}-") as folder:
            module = importlib.import_module(f"benchmarks.{stage}")
            try:
                for comparison in module.comparisons(Setup(Path(folder), options.tiny, options.repeats)):
                    measured = measure(stage, comparison, options.repeats, tiny=options.tiny)
                    rows += measured
                    write_table(rows, options.out)
                    print(*measured, sep="\n", flush=True)
            except (Disagreement, UserError) as error:
                print(f"{stage} failed: {error}", file=sys.stderr)
                failed = True
        print(f"{stage} took {time.monotonic() - start:.0f} s in all", flush=True)
    return int(failed)


def _start_with_the_jobs_allocator() -> None:
    """Give every side the settings that the rules give a job. glibc reads them when a process starts."""
    if "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        from taiyaku.plan.commands import KEEP_FREED_MEMORY

        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | KEEP_FREED_MEMORY)


if __name__ == "__main__":
    _start_with_the_jobs_allocator()
    sys.exit(main())
