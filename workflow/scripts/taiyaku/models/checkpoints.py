"""The state of a training run on disk. A file gets its name only once it is whole."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from taiyaku.config.errors import UserError
from taiyaku.config.job import FORMAT_VERSION


@dataclass
class Progress:
    """How far a run has come. Batches, dropout and the learning rate all follow from the step."""

    step: int = 0
    best_step: int | None = None
    best_dev_loss: float | None = None
    history: list[dict[str, float]] = field(default_factory=list)


def _write(tensors: dict[str, torch.Tensor], path: Path) -> None:
    partial = path.with_suffix(".partial")
    save_file(tensors, partial, metadata={"format_version": str(FORMAT_VERSION)})
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


class Checkpoints:
    """The latest state of the trainable parameters and their optimiser, and the best weights so far."""

    def __init__(
        self, folder: Path, parameters: dict[str, torch.Tensor], optimiser: torch.optim.Optimizer
    ) -> None:
        self._folder, self._parameters, self._optimiser = folder, parameters, optimiser
        self._latest = folder / "checkpoint.safetensors"
        self._best_of_latest: int | None = None

    def save(self, progress: Progress) -> None:
        tensors = self._weights()
        for name, parameter in self._parameters.items():
            tensors |= {f"{kind}/{name}": value for kind, value in self._optimiser.state[parameter].items()}
        # The history of a long run would not fit into the file's header, which is limited to 100 MB.
        tensors["progress"] = torch.frombuffer(
            bytearray(json.dumps(vars(progress)), "ascii"), dtype=torch.uint8
        )
        _write(tensors, self._latest)
        self._best_of_latest = progress.best_step
        self._drop_best_except(progress.best_step)

    def resume(self) -> Progress:
        """Restore the latest state, if there is one."""
        if not self._latest.exists():
            return Progress()
        order = [parameter for group in self._optimiser.param_groups for parameter in group["params"]]
        numbers = {id(parameter): number for number, parameter in enumerate(order)}
        state = self._optimiser.state_dict()
        with safe_open(self._latest, framework="pt") as file:
            if int(file.metadata()["format_version"]) > FORMAT_VERSION:
                raise UserError(f"{self._latest} was written by a newer Taiyaku; upgrade")
            progress = Progress(**json.loads(file.get_tensor("progress").numpy().tobytes()))
            for key in file.keys():  # noqa: SIM118 (the file is no dict)
                kind, _, name = key.partition("/")
                if kind not in ("weight", "progress"):
                    number = numbers[id(self._parameters[name])]
                    state["state"].setdefault(number, {})[kind] = file.get_tensor(key).clone()
        self._optimiser.load_state_dict(state)
        self._load_weights(self._latest)
        self._best_of_latest = progress.best_step
        return progress

    def save_best(self, step: int) -> None:
        _write(self._weights(), self._best(step))
        # After a crash the run goes back to the latest checkpoint, and needs the best that it names.
        self._drop_best_except(step, self._best_of_latest)

    def load_best(self, step: int) -> None:
        self._load_weights(self._best(step))

    def _best(self, step: int | None) -> Path:
        return self._folder / f"best-{step}.safetensors"

    def _drop_best_except(self, *steps: int | None) -> None:
        for path in set(self._folder.glob("best-*.safetensors")) - {self._best(step) for step in steps}:
            path.unlink()

    def _weights(self) -> dict[str, torch.Tensor]:
        return {f"weight/{name}": parameter.detach() for name, parameter in self._parameters.items()}

    def _load_weights(self, path: Path) -> None:
        with safe_open(path, framework="pt") as file, torch.no_grad():
            for name, parameter in self._parameters.items():
                parameter.copy_(file.get_tensor(f"weight/{name}"))
