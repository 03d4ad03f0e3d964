"""Processes that import what a run's jobs need once, and fork for each job.

Importing torch takes longer than most jobs of a small study. A fork is as much a process of its own as the
job's would have been: it has the job's arguments, variables, folder and streams, gets its signals, and dies
with it. A job that finds no warm process does its own work, as every job on a cluster does.
"""

import atexit
import gc
import importlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import taiyaku
from taiyaku.config.stage import go_offline, thread_variables
from taiyaku.engine.handover import PASSED_ON, WARM, socket_name
from taiyaku.engine.request import Request
from taiyaku.engine.stages import STAGES, code
from taiyaku.models.devices import visible_gpus

_LEAST_JOBS = 3
# What loading a model and taking a step would import later.
_FOR_MODELS = (
    "transformers.modeling_utils",
    "transformers.modeling_layers",
    "transformers.generation.utils",
    "transformers.models.auto.modeling_auto",
    "transformers.models.auto.tokenization_auto",
    "torch._dynamo",
)


def _modules(requests: Sequence[Request]) -> list[str]:
    counts = Counter(STAGES[request.stage].module for request in requests)
    modules = ["taiyaku.cli.stage", "taiyaku.engine.runner", *(name for name, n in counts.items() if n > 1)]
    if STAGES[requests[0].stage].stored:
        modules += _FOR_MODELS
    if any(request.settings.get("adapter") for request in requests):
        modules.append("taiyaku.models.training.adapters")
    return modules


def _start(
    folder: Path, requests: Sequence[Request], variables: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    stages = sorted({request.stage for request in requests})
    first, *others = (folder / socket_name(stage, requests[0].threads) for stage in stages)
    with socket.socket(socket.AF_UNIX) as listener:
        # Jobs can queue here while the process is still importing.
        listener.bind(str(first))
        listener.listen(socket.SOMAXCONN)
        for path in others:
            path.symlink_to(first.name)
        order = {"listener": listener.fileno(), "stages": stages, "modules": _modules(requests)}
        return subprocess.Popen(
            [sys.executable, "-m", "taiyaku", "warm", json.dumps(order)],
            env=os.environ | variables | thread_variables(requests[0].threads),
            stdin=subprocess.PIPE,
            # Whatever fails here fails again in the job, which has a log for it.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
        )


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.communicate(timeout=10)


def warm_up(requests: Sequence[Request], for_models: Mapping[str, str]) -> None:
    """Serve these jobs until this process ends. `for_models` are the variables of those that load a model."""
    # On macOS, system libraries do not survive a fork.
    if sys.platform != "linux" or os.environ.get(WARM) == "":
        return
    groups: dict[tuple[bool, int | None], list[Request]] = defaultdict(list)
    for request in requests:
        stage = STAGES[request.stage]
        # An import may start CUDA, which a fork can then neither use nor hold to its leased GPUs.
        if not (stage.fetches or request.served or (stage.stored and visible_gpus())):
            groups[stage.stored, request.threads].append(request)
    os.environ[WARM] = folder = tempfile.mkdtemp(prefix="taiyaku-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for (stored, _), alike in groups.items():
        with suppress(OSError):  # The folder's path may be too long for a socket.
            if len(alike) >= _LEAST_JOBS:
                atexit.register(_stop, _start(Path(folder), alike, for_models if stored else {}))


def worker_of(pid: int) -> int:
    """Return the process that does a job's work, which may be the job's own."""
    note = Path(os.environ.get(WARM) or os.devnull, str(pid))
    return int(note.readlink().name) if note.is_symlink() else pid


class _Fork(NamedTuple):
    pid: int
    line: socket.socket
    note: Path


def _source_times() -> list[int]:
    return [path.stat().st_mtime_ns for path in sorted(Path(taiyaku.__file__).parent.rglob("*.py"))]


def _interrupt_once(*_: object) -> None:
    """Ctrl-C arrives twice: from the terminal, and from the job's own process."""
    signal.signal(signal.SIGINT, lambda *_: None)
    raise KeyboardInterrupt


def _become_job(order: Mapping[str, Any], streams: Sequence[int]) -> None:
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(order["folder"])
    os.environ.clear()
    os.environ.update(order["environment"])
    tempfile.tempdir = None
    for number in PASSED_ON:
        signal.signal(number, _interrupt_once if number == signal.SIGINT else signal.SIG_DFL)


class _Server:
    def __init__(self, listener: socket.socket, source_times: list[int]) -> None:
        self._listener, self._source_times = listener, source_times
        self._forks: dict[int, _Fork] = {}
        """By a pipe that closes when the fork ends."""
        self._watched: list[Any] = [listener, sys.stdin]

    def _accept(self) -> list[str] | None:
        """Return the job's words in the fork, and None in the server."""
        line, _ = self._listener.accept()
        _, streams, _, _ = socket.recv_fds(line, 1, 3)
        with line.makefile("rb") as file:
            text = file.readline()
        # After an edit, the imported code is no longer what a job's recipe would name.
        if text.endswith(b"\n") and _source_times() == self._source_times:
            order, (ended, alive) = json.loads(text), os.pipe()
            if not (pid := os.fork()):
                for held in (self._listener, *(fork.line for fork in self._forks.values())):
                    held.close()
                _become_job(order, streams)
                # The job's process waits on this line, so it stays open for as long as the work goes on.
                os.write(line.detach(), f"{os.getpid()}\n".encode())
                return list(order["words"])
            os.close(alive)
            self._forks[ended] = fork = _Fork(pid, line, Path(order["environment"][WARM], str(order["pid"])))
            self._watched += [ended, line]
            with suppress(OSError):
                fork.note.symlink_to(str(pid))
        else:
            line.close()
        for stream in streams:
            os.close(stream)
        return None

    def _reap(self, ended: int) -> None:
        fork = self._forks.pop(ended)
        status = os.waitstatus_to_exitcode(os.waitpid(fork.pid, 0)[1])
        self._watched = [each for each in self._watched if each not in (ended, fork.line)]
        os.close(ended)
        fork.note.unlink(missing_ok=True)
        with fork.line, suppress(OSError):
            fork.line.sendall(f"{status}\n".encode())

    def serve(self) -> list[str]:
        while self._watched:
            ready, *_ = select.select(self._watched, [], [])[0]
            if ready is self._listener:
                if words := self._accept():
                    return words
            elif ready is sys.stdin:
                # The run has ended. Its jobs may outlive it.
                self._watched = self._watched[2:]
                self._listener.close()
            elif ready in self._forks:
                self._reap(ready)
            else:
                # A job's process says no more after its order, so it has died.
                os.kill(next(fork.pid for fork in self._forks.values() if fork.line is ready), signal.SIGKILL)
                self._watched.remove(ready)
        os._exit(0)


def serve(order_json: str) -> list[str]:
    """Return a job's words, in each fork. The server itself never returns."""
    order, source_times = json.loads(order_json), _source_times()
    for number in PASSED_ON:
        signal.signal(number, signal.SIG_IGN)
    go_offline()
    gc.disable()
    for name in order["modules"]:
        importlib.import_module(name)
    for stage in order["stages"]:
        code(stage)
    # Or each fork's search for garbage would touch, and so copy, all that was imported.
    gc.freeze()
    gc.enable()
    return _Server(socket.socket(fileno=order["listener"]), source_times).serve()
