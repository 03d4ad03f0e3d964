"""Ready a model for training, in full or by an adapter, and save what was trained.

A saved adapter always rests on a whole model. One that was trained on top of another adapter includes it.
"""

import posixpath
from collections.abc import Mapping
from pathlib import Path

import torch

from taiyaku.config.stage import Parallelism
from taiyaku.config.training import Adapter
from taiyaku.data.digests import digest_path
from taiyaku.models.files.folder import Base, ModelNotes, base_of, noted_base, write_notes
from taiyaku.models.files.loading import in_fitting_precision, is_quantised, load_base, load_model
from taiyaku.models.files.tokenizer import copy_tokenizer
from taiyaku.models.files.weights import Model
from taiyaku.models.training import processes
from taiyaku.models.training.sharding import gather_weights, place


def _whole(start: Path) -> Model:
    if base_of(start) is None:
        return load_model(start, torch.float32, "cpu")
    from taiyaku.models.training.adapters import load_merged

    return load_merged(start)


def _adapted(
    start: Path, adapter: Adapter, dtype: torch.dtype, seed: int, section: str, goes_on: bool
) -> Model:
    from taiyaku.models.training.adapters import add_adapter, load_adapter, stack_adapter, with_dropout

    earlier = noted_base(start)
    # An earlier adapter is never merged here: rounding the sum to 4 or 16 bits would undo much of its work.
    # If it was trained on 4-bit weights, it fits those, so they stay.
    quantised = adapter.quantised or bool(earlier and earlier.quantised)
    # Updates are too small for 16 bits, but frozen weights need no more than the forward pass uses.
    base = load_base(base_of(start) or start, dtype, "cpu", quantised=quantised)
    torch.manual_seed(seed)
    if earlier is None:
        return add_adapter(base, adapter.lora, section)
    if goes_on:
        return with_dropout(load_adapter(base, start, is_trainable=True), adapter.lora)
    return stack_adapter(base, start, adapter.lora, section)


def load_trainable(
    start: Path,
    adapter: Adapter | None,
    precision: str,
    seed: int,
    parallelism: Parallelism,
    *,
    section: str,
    goes_on: bool = False,
) -> Model:
    """Return the model on its devices. `section` is the part of the config that messages should name.

    If `start` is an adapter, `goes_on` trains that one further, in place of a new one on top of it.
    """

    def load(dtype: torch.dtype) -> Model:
        return _adapted(start, adapter, dtype, seed, section, goes_on) if adapter else _whole(start)

    # In turn, so that the host never holds more than one copy of a model that is bound for GPUs.
    with processes.in_turn():
        model = in_fitting_precision(load, precision)
        place(model, parallelism.shard, precision, parallelism.offload)
    return model


def _base(start: Path, adapter: Adapter, quantised: bool) -> Base:
    if earlier := noted_base(start):
        path = posixpath.normpath(posixpath.join(adapter.base, earlier.path))
        return Base(path=path, digest=earlier.digest, quantised=quantised)
    return Base(path=adapter.base, digest=digest_path(start), quantised=quantised)


def save_trained(
    model: Model, start: Path, adapter: Adapter | None, prompts: Mapping[str, str], out: Path
) -> None:
    """Write the model's folder. Every process must call this."""
    weights = gather_weights(model, trainable_only=adapter is not None)
    if not processes.is_first():
        return
    base = None
    if adapter:
        from taiyaku.models.training.adapters import save_adapter

        base = _base(start, adapter, is_quantised(model))
        save_adapter(model, weights, out, base.path, start)
    else:
        model.save_pretrained(out, state_dict=weights)
    copy_tokenizer(start, out)
    if prompts or base:
        write_notes(out, ModelNotes(prompts=dict(prompts), base=base))
