"""`taiyaku stage`: what the rules call. It is internal, and may change in any release."""

import errno
import os
import sys
import traceback
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Stage, go_offline
from taiyaku.engine.request import Request, parse_request
from taiyaku.engine.stages import STAGES
from taiyaku.models.batching import is_out_of_memory

# safetensors and pyarrow report the system's error in exceptions of their own.
_DISK_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def stage_command(words: Sequence[str]) -> None:
    request = parse_request(words)
    if not STAGES[request.stage].fetches:
        go_offline()
    if request.threads:
        # The libraries read these when they are first imported, which is why the runner comes later.
        for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
            os.environ[name] = str(request.threads)
    from taiyaku.engine.runner import run_stage

    try:
        with ExitStack() as stack:
            if request.log:
                request.log.parent.mkdir(parents=True, exist_ok=True)
                log = stack.enter_context(request.log.open("w", encoding="utf-8", buffering=1))
                stack.enter_context(redirect_stdout(log))
                stack.enter_context(redirect_stderr(log))
            try:
                run_stage(request)
            except Exception as error:
                # The cause belongs on the terminal, and the traceback in the log.
                if request.log or not isinstance(error, UserError):
                    with suppress(OSError):
                        traceback.print_exc(file=sys.stderr)
                raise
    except Exception as error:
        raise UserError(f"{request.stage} {request.out.name}: {_cause(error, request)}") from None


def _memory_remedy(stage: Stage) -> str:
    """Batches are halved down to one example unasked, so a smaller one would not help."""
    if stage.memory_remedy:
        return stage.memory_remedy
    if stage.spreads:
        return "turn on resources.activation_checkpointing, resources.shard or resources.offload"
    return "end other programs that hold memory, or use a machine with more"


def _cause(error: Exception, request: Request) -> str:
    text = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}".splitlines()[0]
    if is_out_of_memory(error):
        return f"memory ran out; {_memory_remedy(STAGES[request.stage])}, which reruns nothing ({text})"
    if any(sign in text for sign in _DISK_FULL):
        return (
            "the disk is full; make room, for example with `taiyaku store free`, or move the whole folder "
            f"to a larger disk with `rsync -aH`, and run the same command again ({text})"
        )
    return text
