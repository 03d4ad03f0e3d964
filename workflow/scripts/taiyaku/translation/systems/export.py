"""Write a trained model as one folder that needs no other."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.data.destinations import Destination
from taiyaku.data.digests import MODEL_CARD, content_files
from taiyaku.models.files.folder import (
    ModelNotes,
    base_of,
    note_decoding,
    noted_base,
    read_notes,
    scored_decoding,
    tuned_prompt,
    write_notes,
)
from taiyaku.models.files.kinds import settings_file
from taiyaku.models.files.portable_tokenizer import make_portable
from taiyaku.models.files.tokenizer import copy_tokenizer
from taiyaku.translation.systems.serving import write_chat_template, write_generation_config

if TYPE_CHECKING:
    from taiyaku.models.training.adapters import Merged

# The host holds one file's weights at a time.
_FILE_BYTES = 2 << 30
_INDEX = "model.safetensors.index.json"
_PRECISIONS = ("float32", "bfloat16", "float16")


def _files(merged: "Merged") -> Iterator[list[str]]:
    names: list[str] = []
    size = 0
    for name, shape in merged.shapes():
        if names and size + 4 * shape.numel() > _FILE_BYTES:
            yield names
            names, size = [], 0
        names.append(name)
        size += 4 * shape.numel()
    yield names


def _rounded(weights: dict[str, Any], precision: str) -> dict[str, Any]:
    import torch

    rounded = {
        name: each.to(getattr(torch, precision)) if each.is_floating_point() else each
        for name, each in weights.items()
    }
    for name, each in rounded.items():
        if precision == "float16" and each.isinf().sum() > weights[name].isinf().sum():
            raise UserError(f"--precision: {name} has values beyond float16; take bfloat16")
    return rounded


def _write_rounded(source: Path, target: Path, precision: str) -> None:
    from safetensors.torch import load_file, save_file

    save_file(_rounded(load_file(source), precision), target, metadata={"format": "pt"})


def _note_precision(folder: Path, precision: str) -> None:
    """Loaders take the type from config.json, and a model that wraps another has it there twice."""
    config = settings_file(folder, "config.json")
    for part in (
        config,
        *(each for each in config.values() if isinstance(each, dict) and "model_type" in each),
    ):
        part.pop("torch_dtype", None)
        part["dtype"] = precision
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    if index := settings_file(folder, _INDEX):
        sizes = (path.stat().st_size for path in folder.glob("*.safetensors"))
        (folder / _INDEX).write_text(
            json.dumps(index | {"metadata": {"total_size": sum(sizes)}}, indent=2) + "\n"
        )


def _write_merged(model: Path, folder: Path, precision: str) -> None:
    from safetensors import safe_open

    from taiyaku.models.training.adapters import Merged

    merged = Merged(model)
    files = list(_files(merged))
    places: dict[str, str] = {}
    for number, names in enumerate(files, start=1):
        # The library gives each weight the name that it has in the architecture's published files.
        # It would also clear a folder of earlier weights, so each file is written elsewhere.
        with tempfile.TemporaryDirectory(dir=folder) as part:
            merged.empty.save_pretrained(
                part, state_dict=_rounded({name: merged.weight(name) for name in names}, precision)
            )
            for path in list(Path(part).iterdir()):
                path.replace(folder / path.name)
        if len(files) > 1:
            path = (folder / "model.safetensors").rename(
                folder / f"model-{number:05d}-of-{len(files):05d}.safetensors"
            )
            with safe_open(path, framework="pt") as file:
                places |= dict.fromkeys(file.keys(), path.name)
    if places:
        size = sum(4 * shape.numel() for _, shape in merged.shapes())
        index = {"metadata": {"total_size": size}, "weight_map": places}
        (folder / _INDEX).write_text(json.dumps(index, indent=2) + "\n")


def _write(model: Path, folder: Path, precision: str, prompts: dict[str, str]) -> None:
    if base_of(model) is None:
        # Copies, since an edit to a link would change the store's entry.
        for name in content_files(model):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name.suffix == ".safetensors" and precision != "float32":
                _write_rounded(model / name, folder / name, precision)
            else:
                shutil.copyfile(model / name, folder / name)
    else:
        _write_merged(model, folder, precision)
        copy_tokenizer(model, folder)
        if prompts:
            write_notes(folder, ModelNotes(prompts=prompts))
        if (model / MODEL_CARD).exists():
            shutil.copyfile(model / MODEL_CARD, folder / MODEL_CARD)
    make_portable(folder)
    if decoding := scored_decoding(model):
        note_decoding(folder, decoding)
    if precision != "float32":
        _note_precision(folder, precision)
    if prompts:
        write_chat_template(folder, prompts)
        write_generation_config(folder, decoding or Decode())


def export(model: Path, out: Path, precision: str = "float32", direction: str | None = None) -> list[str]:
    """Make `out`, which must not exist. It appears whole or not at all. Return its directions."""
    if precision not in _PRECISIONS:
        raise UserError(f"--precision: {precision} is none of {', '.join(_PRECISIONS)}")
    if not any((model / name).is_file() for name in ("config.json", "adapter_config.json")):
        raise UserError(f"{model} is not a model's folder; see results/<name>/translation/models")
    noted, notes = noted_base(model), read_notes(model)
    prompts = ({direction: tuned_prompt(model, direction)} if direction else {}) | (
        notes.prompts if notes else {}
    )
    destination = Destination(out, inputs=[model, *([model / noted.path] if noted else [])], folder=True)
    from safetensors import SafetensorError

    with destination.writing() as folder:
        try:
            _write(model, folder, precision, prompts)
        except (OSError, SafetensorError) as error:
            raise UserError(f"cannot export {model} to {out}: {error}") from error
    return list(prompts)
