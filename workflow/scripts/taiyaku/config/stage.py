"""What a stage declares, what it is given, and what it leaves behind.

A stage is a module with a `STAGE`, a settings class `StageSettings` and a function `run(settings, job)`. It
reads `job.inputs`, fills `job.out`, and returns facts about its work (counts in and out), which the runner
records in `record.json` beside the outputs.
"""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from taiyaku.config.errors import UserError

Facts = dict[str, Any]

RECORD = "record.json"
ANSWER = "answer.txt"
"""What the report leaves for the run to print."""
FORMAT_VERSION = 1

_OFFLINE = "TAIYAKU_OFFLINE"


class Stage(NamedTuple):
    """Write it with literal values only: it is read from the module's text, as importing would load torch."""

    name: str
    version: int = 1
    """It rises when the stage's results change."""
    change: str = ""
    """Tells users how this version's results differ from the last one's."""
    stored: bool = False
    """It runs a model, so it leases a device, and its work is kept in the store."""
    trains: bool = False
    """It trains or embeds, so a run asks before it does stored work again."""
    spreads: bool = False
    """It can use several devices."""
    fetches: bool = False
    """It may use the network."""
    disposable: bool = False
    """Users delete its large output, and the report is no reason to make that again."""
    drops_from: str = ""
    """What it takes held-out sentences out of. A run asks before a new dev or test set changes that."""
    completes: bool = False
    """The module's `complete(folder)` adds files that repeat the output, also to one from the store."""
    memory_remedy: str = ""
    """What to do when memory runs out, if the stage does not halve its batches by itself."""
    other_rules: tuple[str, ...] = ()
    """Rules that run it under another name, to have resources of their own."""
    served_rule: str = ""
    """The rule that runs it with an endpoint: where the network is, and with no device."""
    module: str = ""
    """Filled in when the stage is found."""


@dataclass(frozen=True)
class Parallelism:
    """How one training run is spread over devices."""

    devices: int = 1
    """Processes on each node: one for each GPU, or CPU processes where there is no GPU."""
    nodes: int = 1
    shard: bool = False
    """Each process holds a part of the weights, gradients and optimiser state (FSDP2), not a copy."""
    activation_checkpointing: bool = False
    offload: bool = False
    """As `shard`, but the parts lie in the host's memory, and a layer visits the GPU when it is needed."""

    @property
    def needs_workers(self) -> bool:
        """Offloading is FSDP2's, which needs a process group even for one process."""
        return self.devices * self.nodes > 1 or self.offload


@dataclass(frozen=True)
class Job:
    """Folders and resources. Nothing here may change a result beyond rounding."""

    out: Path
    """An empty folder to fill."""
    work: Path
    """A folder for checkpoints and scratch files. A stored stage finds it again after a crash."""
    inputs: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    """The paths given after each flag. Their names carry no meaning: a store key holds only their content."""
    micro_batch: int | None = None
    """Examples in one forward pass, or None to let the stage choose."""
    logs: Path | None = None
    """Where TensorBoard can follow a training run."""
    checkpoint_seconds: float = 600.0
    label: str = ""
    """What to call the job beside its progress bar."""
    parallelism: Parallelism = Parallelism()
    replies: Path | None = None
    """Where all the jobs of a study keep what endpoints have answered."""

    def input(self, flag: str) -> Path:
        """Return the single path given after --flag."""
        paths = self.inputs.get(flag, [])
        if len(paths) != 1:
            raise UserError(f"this stage needs one path after --{flag}, and got {len(paths)}")
        return paths[0]


def read_record(folder: Path) -> dict[str, Any]:
    """Return what made a stage's output: `settings`, `inputs`, `code`, `versions` and the stage's `facts`."""
    record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
    if record["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{folder} was written by a newer Taiyaku (format {record['format_version']}); upgrade"
        )
    return record


def pin_of(out: Path) -> Path:
    """Return the file with a fetched revision. It lies beside the output, which a rerun removes."""
    return out.with_name(f"{out.name}.revision")


def use_no_hub_kernels() -> None:
    """Call it before the model libraries are imported. It also holds for the processes that this starts."""
    os.environ["USE_HUB_KERNELS"] = "NO"


def go_offline() -> None:
    os.environ.update({_OFFLINE: "1", "HF_HUB_OFFLINE": "1"})
    # Offline, Transformers would still run kernels that some other program has left in the hub's cache.
    use_no_hub_kernels()


def is_offline() -> bool:
    return _OFFLINE in os.environ


def thread_variables(threads: int | None) -> dict[str, str]:
    """The libraries read these when they are first imported."""
    names = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
    return dict.fromkeys(names, str(threads)) if threads else {}
