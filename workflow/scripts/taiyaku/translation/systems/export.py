"""Write a trained model as one folder that needs no other."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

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
    write_notes,
)
from taiyaku.models.files.portable_tokenizer import make_portable
from taiyaku.models.files.tokenizer import copy_tokenizer

if TYPE_CHECKING:
    from taiyaku.models.training.adapters import Merged

# The host holds one file's weights at a time.
_FILE_BYTES = 2 << 30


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


def _write_merged(model: Path, folder: Path) -> None:
    from safetensors import safe_open

    from taiyaku.models.training.adapters import Merged

    merged = Merged(model)
    files = list(_files(merged))
    places: dict[str, str] = {}
    for number, names in enumerate(files, start=1):
        # The library gives each weight the name that it has in the architecture's published files.
        # It would also clear a folder of earlier weights, so each file is written elsewhere.
        with tempfile.TemporaryDirectory(dir=folder) as part:
            merged.empty.save_pretrained(part, state_dict={name: merged.weight(name) for name in names})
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
        (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2) + "\n")


def _write(model: Path, folder: Path) -> None:
    if base_of(model) is None:
        # Copies, since an edit to a link would change the store's entry.
        for name in content_files(model):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(model / name, folder / name)
    else:
        _write_merged(model, folder)
        copy_tokenizer(model, folder)
        if (notes := read_notes(model)) and notes.prompts:
            write_notes(folder, ModelNotes(prompts=notes.prompts))
        if (model / MODEL_CARD).exists():
            shutil.copyfile(model / MODEL_CARD, folder / MODEL_CARD)
    make_portable(folder)
    if decoding := scored_decoding(model):
        note_decoding(folder, decoding)


def export(model: Path, out: Path) -> None:
    """Make `out`, which must not exist. It appears whole or not at all."""
    if not any((model / name).is_file() for name in ("config.json", "adapter_config.json")):
        raise UserError(f"{model} is not a model's folder; see results/<name>/translation/models")
    noted = noted_base(model)
    destination = Destination(out, inputs=[model, *([model / noted.path] if noted else [])], folder=True)
    from safetensors import SafetensorError

    with destination.writing() as folder:
        try:
            _write(model, folder)
        except (OSError, SafetensorError) as error:
            raise UserError(f"cannot export {model} to {out}: {error}") from error
