"""`taiyaku stage`: what the rules call. It is internal, and may change in any release."""

import argparse
import json
import os
import shutil
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.pipeline.stages import STAGES


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="taiyaku stage",
        description=__doc__,
        epilog="Any other --flag names input paths.",
        allow_abbrev=False,
    )
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("--settings", type=json.loads, default={}, help="the stage's settings, as JSON")
    parser.add_argument("--out", type=Path, required=True, help="the folder to fill")
    parser.add_argument(
        "--publish", type=Path, nargs="*", default=[], help="copy the outputs of these names here"
    )
    parser.add_argument("--store", type=Path)
    parser.add_argument("--log", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--micro-batch", type=int, default=0, help="0 lets the stage choose")
    parser.add_argument("--checkpoint-seconds", type=float, default=600)
    return parser


def _inputs(words: Sequence[str]) -> dict[str, list[Path]]:
    parser = argparse.ArgumentParser(prog="taiyaku stage", allow_abbrev=False)
    for flag in {word for word in words if word.startswith("--")}:
        parser.add_argument(flag, dest=flag.removeprefix("--"), type=Path, nargs="*")
    return vars(parser.parse_args(words))


def stage_command(words: Sequence[str]) -> None:
    options, others = _parser().parse_known_args(words)
    if options.threads:
        # The libraries read these when they are first imported, which is why the runner comes later.
        for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
            os.environ[name] = str(options.threads)
    from taiyaku.pipeline.runner import Request, run_stage

    request = Request(
        stage=options.stage,
        settings=options.settings,
        out=options.out,
        inputs=_inputs(others),
        store=options.store,
        logs=options.log.with_suffix("") if options.log else None,
        micro_batch=options.micro_batch or None,
        checkpoint_seconds=options.checkpoint_seconds,
    )
    with ExitStack() as stack:
        if options.log:
            options.log.parent.mkdir(parents=True, exist_ok=True)
            log = stack.enter_context(options.log.open("w", encoding="utf-8", buffering=1))
            stack.enter_context(redirect_stdout(log))
            stack.enter_context(redirect_stderr(log))
        try:
            run_stage(request)
        except Exception as error:
            # The cause belongs on the terminal, and the traceback in the log.
            if options.log or not isinstance(error, UserError):
                traceback.print_exc(file=sys.stderr)
            raise UserError(f"{options.stage} {options.out.name}: {_cause(error)}") from None
    for path in options.publish:
        shutil.copyfile(options.out / path.name, path)


def _cause(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    text = f"{type(error).__name__}: {error}".splitlines()[0]
    if isinstance(error, MemoryError) or "out of memory" in text or "can't allocate memory" in text:
        return f"memory ran out; set resources.micro_batch lower, which reruns nothing ({text})"
    return text
