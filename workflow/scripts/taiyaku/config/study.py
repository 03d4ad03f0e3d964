"""A whole config. Stages never import this: each has settings of its own."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from taiyaku.config.base import Name, Settings, WholeNumber, describe
from taiyaku.config.errors import UserError
from taiyaku.config.files import check_size
from taiyaku.config.instructions import Instructions
from taiyaku.config.neurons import Neurons
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import Statistics
from taiyaku.config.translation import Translation


class Resources(Settings):
    threads: int | None = Field(None, ge=1)
    """Cores for each job that runs a model. By default a GPU's share, or all. Tiny models run best on 1."""
    micro_batch: dict[str, Annotated[WholeNumber, Field(ge=1)]] = Field({})
    """Examples in one forward pass, by rule, as in `{pretrain: 1}`. By default, what fits the GPU."""
    devices: int = Field(1, ge=1)
    """GPUs for each training job, or processes where there is no GPU. On Slurm the profile decides."""
    shard: bool = False
    """Split the weights, gradients and optimiser state over those devices (FSDP2), in place of copies."""
    offload: bool = False
    """Keep the weights, gradients and optimiser state in the host's memory, which is much slower."""
    activation_checkpointing: bool = False
    """Compute activations again in the backward pass, which takes less memory and more time."""
    checkpoint_minutes: float = Field(10.0, ge=0)
    """The time between two checkpoints of a training run."""


class Pinned(Settings):
    folder: str | None = None
    """Where to look for a relative path that the working directory lacks."""
    revisions: dict[str, Annotated[str, Field(pattern=r"^[\w.-]+$")]] = Field({})
    """The commit to fetch of each model or data set on the hub."""
    checksums: dict[str, str] = Field({})
    """The SHA-256 of each input. A run stops before its first job if one differs."""


def _unquantised(config: Translation) -> set[str]:
    """Return the methods of the training jobs whose weights are not in 4 bits."""
    pretrains = bool(config.pretrained_formats)
    methods: set[str] = {tuning.method for tuning in config.tunings}
    if pretrains and config.pretrain.method == "qlora":
        # An adapter on top of QLoRA keeps the 4-bit weights.
        methods -= set() if ORIGINAL in config.compared_formats else {"lora"}
    elif pretrains:
        methods.add(config.pretrain.method)
    return methods - {"qlora"}


class Study(Settings):
    name: Name
    """The results go to `results/<name>/`."""
    translation: Translation | None = None
    """Which way of pre-training on parallel text makes the best translator?"""
    instructions: Instructions | None = None
    """Should a model be instructed in English, or in the language of the text?"""
    neurons: Neurons | None = None
    """Which neurons belong to a language, and which respond to the instruction's language?"""
    statistics: Statistics = Statistics()
    """The paired bootstrap."""
    resources: Resources = Resources()
    """How the work fits the machine. Changing these reruns nothing."""
    pinned: Pinned = Pinned()
    """What a run writes into `results/<name>/config.yaml`, so that
    [it can be repeated](../how-to/paper.md#repeat-a-study)."""
    retrain: bool = False
    """Train again where a run would stop and ask: after an upgrade, a damaged model or a new test set."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.translation or self.instructions or self.neurons):
            raise ValueError(
                "there is nothing to run; add a `translation`, `instructions` or `neurons` section"
            )
        return self

    @model_validator(mode="after")
    def _can_offload(self) -> Self:
        if self.resources.offload and self.translation and self.translation.finetune:
            methods = set().union(*map(_unquantised, self.translation.combinations.values()))
            if not methods:
                raise ValueError(
                    "resources.offload: 4-bit weights cannot be offloaded, and every training job here has "
                    "them; turn it off, or use `lora` in place of `qlora`"
                )
        return self


def parse_study(config: Mapping[str, Any]) -> Study:
    check_size(config)
    try:
        return Study.model_validate(config)
    except ValidationError as error:
        # A section's own checks start with a key inside it, which continues the section's path.
        raise UserError(re.sub(r"(?m)^([\w.]+): ([\w.\[\]-]+: )", r"\1.\2", describe(error))) from None
