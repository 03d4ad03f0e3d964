"""`taiyaku stage`: what the rules call. It is internal, and may change in any release."""

import errno
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stderr, redirect_stdout, suppress
from pathlib import Path

from taiyaku.config.errors import UserError
from taiyaku.config.stage import Stage, go_offline, thread_variables
from taiyaku.engine.journal import WATCHED, JobNote, job_stem
from taiyaku.engine.request import Request, parse_request
from taiyaku.engine.stages import STAGES
from taiyaku.models.batching import is_out_of_memory
from taiyaku.models.progress import BAR_FILE

# safetensors and pyarrow report the system's error in exceptions of their own.
_DISK_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


@contextmanager
def _output_to(path: Path) -> Iterator[None]:
    """That of native libraries and of child processes too, which would otherwise tear the live view."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        log = stack.enter_context(path.open("w", encoding="utf-8", buffering=1))
        for descriptor in (1, 2):
            stack.callback(os.close, before := os.dup(descriptor))
            stack.callback(os.dup2, before, descriptor)
            os.dup2(log.fileno(), descriptor)
        stack.enter_context(redirect_stdout(log))
        stack.enter_context(redirect_stderr(log))
        yield


def _run(request: Request, note: JobNote) -> None:
    from taiyaku.engine.runner import run_stage

    with _output_to(request.log) if request.log else nullcontext():
        try:
            run_stage(request, note)
        except Exception as error:
            # The cause belongs on the terminal, and the traceback in the log.
            if request.log or not isinstance(error, UserError):
                with suppress(OSError):
                    traceback.print_exc(file=sys.stderr)
            raise


def stage_command(words: Sequence[str]) -> None:
    request = parse_request(words)
    if not STAGES[request.stage].fetches:
        go_offline()
    # This is why the runner is imported later.
    os.environ.update(thread_variables(request.threads))
    note = JobNote(job_stem(request.store.parent, request.log) if request.store and request.log else None)
    if note.bar:
        os.environ[BAR_FILE] = str(note.bar.absolute())
    try:
        _run(request, note)
    except KeyboardInterrupt:
        note.end("stopped")
        raise
    except Exception as error:
        cause = _cause(error, request)
        if note.end("failed", cause) and WATCHED in os.environ:
            sys.exit(1)
        raise UserError(f"{request.stage} {request.out.name}: {cause}") from None
    note.end("done")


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
