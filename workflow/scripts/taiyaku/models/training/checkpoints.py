"""The state of a training run on disk, which is the same for any number of processes.

`state-<step>/` and `best-<step>/` hold whole tensors, in files that the processes write side by side. Such a
folder counts only once `checkpoint.safetensors` names its step, and that file is replaced in one move.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from taiyaku.config.errors import UserError
from taiyaku.config.stage import FORMAT_VERSION
from taiyaku.models.training import processes
from taiyaku.models.training.sharding import fill, whole

# A process has one file's tensors in the host's memory at a time.
_FILE_BYTES = 1 << 30

Tensors = dict[str, torch.Tensor]


@dataclass
class Progress:
    """How far a run has come. Batches, dropout and the learning rate all follow from the step."""

    step: int = 0
    best_step: int | None = None
    best_dev_loss: float | None = None
    history: list[dict[str, float]] = field(default_factory=list)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_names(folder: Path) -> None:
    with suppress(OSError):  # Some network file systems refuse this for a folder.
        _sync(folder)


def _write(tensors: Tensors, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    save_file(tensors, path, metadata={"format_version": str(FORMAT_VERSION)})
    _sync(path)
    _sync_names(path.parent)


def _split(tensors: Tensors) -> list[Tensors]:
    files: list[Tensors] = [{}]
    size = 0
    for key, tensor in tensors.items():
        added = tensor.numel() * tensor.element_size()
        if size and size + added > _FILE_BYTES:
            files.append({})
            size = 0
        files[-1][key] = tensor
        size += added
    return files


class Checkpoints:
    """The latest state of the trainable parameters and their optimiser, and the best weights so far."""

    def __init__(self, folder: Path, parameters: Tensors, optimiser: torch.optim.Optimizer) -> None:
        self._folder, self._parameters, self._optimiser = folder, parameters, optimiser
        self._record = folder / "checkpoint.safetensors"
        self._saved_step = 0
        self._saved_best: int | None = None

    def save(self, progress: Progress) -> None:
        if progress.step == self._saved_step:
            return
        tensors = self._weights()
        for name, parameter in self._parameters.items():
            tensors |= {f"{kind}/{name}": value for kind, value in self._optimiser.state[parameter].items()}
        folder = self._folder / f"state-{progress.step}"
        self._write_folder(tensors, folder)
        with self._writing(folder):
            if processes.is_first():
                # The history of a long run would not fit into the file's header, which is limited to 100 MB.
                text = bytearray(json.dumps(vars(progress)), "ascii")
                partial = self._record.with_suffix(".partial")
                _write({"progress": torch.frombuffer(text, dtype=torch.uint8)}, partial)
                partial.replace(self._record)
        self._saved_step, self._saved_best = progress.step, progress.best_step
        self._drop_others()

    def resume(self) -> Progress:
        """Restore the latest state, if there is one."""
        progress = Progress()
        if self._record.exists():
            with safe_open(self._record, framework="pt") as file:
                if int(file.metadata()["format_version"]) > FORMAT_VERSION:
                    raise UserError(f"{self._record} was written by a newer Taiyaku; upgrade")
                progress = Progress(**json.loads(file.get_tensor("progress").numpy().tobytes()))
            self._load(self._folder / f"state-{progress.step}")
        self._saved_step, self._saved_best = progress.step, progress.best_step
        self._drop_others()
        return progress

    def save_best(self, step: int) -> None:
        self._write_folder(self._weights(), self._folder / f"best-{step}")
        self._drop_others(newest_best=step)

    def load_best(self, step: int) -> None:
        self._load(self._folder / f"best-{step}")

    def _weights(self) -> Tensors:
        return {f"weight/{name}": parameter for name, parameter in self._parameters.items()}

    def _write_folder(self, tensors: Tensors, folder: Path) -> None:
        files = _split(tensors)
        for first in range(0, len(files), processes.count()):
            own: Tensors = {}
            for writer, file in enumerate(files[first : first + processes.count()]):
                for key, tensor in file.items():
                    values = whole(tensor)
                    if writer == processes.rank():
                        own[key] = values.cpu()
            with self._writing(folder):
                if own:
                    _write(own, folder / f"{first + processes.rank() + 1}-of-{len(files)}.safetensors")

    @contextmanager
    def _writing(self, folder: Path) -> Iterator[None]:
        """Wait until every process has written, and fail in all of them if one could not."""
        failure = None
        try:
            yield
        except (OSError, SafetensorError) as error:
            failure = str(error)
        if failure := next(filter(None, processes.from_all(failure)), None):
            self._drop_others()
            raise UserError(
                f"cannot write the checkpoint {folder} ({failure}); "
                f"make room on that disk, and the same command goes on from step {self._saved_step}"
            )

    def _drop_others(self, newest_best: int | None = None) -> None:
        """Remove what no run can need. After a crash, a run needs the best that its checkpoint names."""
        if processes.is_first():
            # The record must be safely on the disk before what an older one named goes.
            _sync_names(self._folder)
            kept = {f"state-{self._saved_step}", f"best-{self._saved_best}", f"best-{newest_best}"}
            for folder in (*self._folder.glob("state-*"), *self._folder.glob("best-*")):
                if folder.name not in kept:
                    shutil.rmtree(folder, ignore_errors=True)
        processes.wait_for_all()

    def _load(self, folder: Path) -> None:
        paths = sorted(folder.glob("*-of-*.safetensors"))
        if not paths or len(paths) != int(paths[0].stem.rpartition("-")[2]):
            raise UserError(f"the checkpoint {folder} lacks files; delete {self._folder} to start again")
        order = [parameter for group in self._optimiser.param_groups for parameter in group["params"]]
        numbers = {id(parameter): number for number, parameter in enumerate(order)}
        state: dict[int, Tensors] = {}
        for path in paths:
            with safe_open(path, framework="pt") as file:
                for key in file.keys():  # noqa: SIM118 (the file is no dict)
                    kind, _, name = key.partition("/")
                    # The first release also gave adapters to a tower for images, which training never moved.
                    if ".vision_tower." in name and name not in self._parameters:
                        continue
                    parameter, values = self._parameters[name], file.get_tensor(key)
                    if kind == "weight":
                        fill(parameter, values)
                    else:
                        state.setdefault(numbers[id(parameter)], {})[kind] = (
                            values.clone() if kind == "step" else fill(torch.empty_like(parameter), values)
                        )
        if state:
            self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
