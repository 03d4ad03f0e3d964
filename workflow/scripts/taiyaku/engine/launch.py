"""Run a training stage in several processes, with one torchrun on each node. This imports no torch.

    launch -> [srun ->] engine/node.py (torchrun) -> engine/worker.py

The workers' standard input is a pipe from the launcher, which srun and torchrun both pass on. A byte on it
asks them to stop, and its end, which the system brings about even after `kill -9`, ends them at once. They
report on their standard output, which works across nodes and on a full disk.
"""

import gc
import importlib
import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, cast

from pydantic import BaseModel, ValidationError

from taiyaku.config.base import describe
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, thread_variables
from taiyaku.models.batching import Budget
from taiyaku.models.progress import on_stop_signal

LOOPBACK = "127.0.0.1"

_REPORT = "taiyaku-report: "
# One failure causes others, such as lost connections, so the kinds that tell the most come first.
_FAILURES = {"user": UserError, "memory": MemoryError, "signal": UserError, "other": RuntimeError}
# Other Slurm variables describe the step that the launcher runs in, and srun would take them as its options.
_SLURM_KEPT = ("SLURM_JOB_ID", "SLURM_CONF", "SLURM_CONF_SERVER")


class Order(BaseModel):
    """What every node is told."""

    module: str
    settings: dict[str, Any]
    job: Job
    rendezvous: str
    """`host:port`, where the nodes meet. The host must be one of them."""
    budget: Budget | None = None
    """What the passes have come down to, if earlier workers ran out of memory."""


def run_module(name: str, settings: Mapping[str, Any], job: Job) -> Facts:
    """Run a stage in this process."""
    # The model libraries make millions of lasting objects, and searching those for garbage takes a second.
    gc.disable()
    try:
        module = importlib.import_module(name)
    finally:
        gc.enable()
    try:
        checked = module.StageSettings.model_validate(settings)
    except ValidationError as error:
        raise UserError(f"--settings: {describe(error)}") from None
    return cast(Facts, module.run(checked, job))


def node_command(order: Order) -> list[str]:
    """Return the command that each node runs."""
    return [sys.executable, "-m", "taiyaku.engine.node", order.model_dump_json()]


def report(kind: str, content: Facts | Budget | str) -> None:
    """Tell the launcher the `facts`, a smaller `budget`, or a failure. One write keeps the line whole."""
    os.write(1, f"{_REPORT}{json.dumps([kind, content])}\n".encode())


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def _environment(job: Job) -> dict[str, str]:
    environment = dict(os.environ)
    if threads := environment.get("OMP_NUM_THREADS"):
        environment |= thread_variables(max(1, int(threads) // job.parallelism.devices))
    return {
        name: value
        for name, value in environment.items()
        if not name.startswith(("SLURM_", "SRUN_")) or name in _SLURM_KEPT
    }


def _command(stage_module: str, settings: Mapping[str, Any], job: Job, budget: Budget | None) -> list[str]:
    nodes = job.parallelism.nodes
    if nodes > 1 and "SLURM_JOB_ID" not in os.environ:
        raise UserError(
            f"the resource `nodes` is {nodes}, which needs a Slurm job; use the Slurm profile, or 1 node"
        )
    # Given port 0, torchrun takes a free one itself, but other nodes could not learn which.
    rendezvous = f"{socket.gethostname()}:{free_port()}" if nodes > 1 else f"{LOOPBACK}:0"
    order = Order(module=stage_module, settings=dict(settings), job=job, rendezvous=rendezvous, budget=budget)
    if nodes == 1:
        return node_command(order)
    srun = ["srun", f"--nodes={nodes}", f"--ntasks={nodes}", "--ntasks-per-node=1", "--kill-on-bad-exit=1"]
    srun += ["--overlap", "--whole", "--cpu-bind=none", "--mpi=none", "--export=ALL", "--input=all"]
    return srun + node_command(order)


def _follow(command: Sequence[str], environment: Mapping[str, str]) -> dict[str, Any]:
    """Run the command to its end, copy its output to the log, and return the first report of each kind."""
    reports: dict[str, Any] = {}
    # A session of its own spares srun the signals to this process's group: on SIGTERM it kills its tasks.
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        tie, last_line = cast(IO[str], process.stdin), ""

        def ask_to_stop() -> None:
            reports["stop"] = True
            with suppress(BrokenPipeError, ValueError):
                os.write(tie.fileno(), b"\n")

        with on_stop_signal(ask_to_stop):
            for line in cast(IO[str], process.stdout):
                text, marked, content = line.partition(_REPORT)
                if text.strip():
                    last_line = text.strip()
                    # If the disk is full, the workers' message says more than a failure to log would.
                    with suppress(OSError):
                        print(text.rstrip(), flush=True)
                if marked:
                    reports.setdefault(*json.loads(content))
                    if "facts" not in reports:
                        tie.close()  # The others may be waiting for the one that failed.
    reports.setdefault("other", f"the workers ended with status {process.returncode}: {last_line}")
    return reports


def launch(stage_module: str, settings: Mapping[str, Any], job: Job) -> Facts:
    """Do what the module's `run` does, in `job.parallelism`'s processes, and raise what they raise.

    The facts gain `versions`, those of the libraries that the workers used.
    """
    reports = _follow(_command(stage_module, settings, job, None), _environment(job))
    # Whoever has asked the job to stop does not want it started again.
    while "budget" in reports and "stop" not in reports:
        print("Starting the workers again, from the last checkpoint", flush=True)
        reports = _follow(
            _command(stage_module, settings, job, Budget(*reports["budget"])), _environment(job)
        )
    if "facts" in reports:
        return cast(Facts, reports["facts"])
    kind = next(kind for kind in _FAILURES if kind in reports)
    raise _FAILURES[kind](reports[kind])
