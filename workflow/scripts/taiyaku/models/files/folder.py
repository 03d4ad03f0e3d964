"""What Taiyaku notes in a model's folder, beside the ordinary Hugging Face files.

They are no part of the model's digest, so that a change of `decode` trains nothing again.
"""

import json
from pathlib import Path

from pydantic import ValidationError

from taiyaku.config.base import Settings, describe
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.stage import FORMAT_VERSION, RECORD, read_record
from taiyaku.data.digests import NOTES, digest_path

DECODING = ".decode.json"
"""For a model that has left its results folder. Digests pass over hidden files."""


class Base(Settings):
    path: str
    """Relative to the adapter's folder, so that the results can move."""
    digest: str
    quantised: bool = False
    """The adapter was trained on that model's linear layers as rounded to 4 bits, and fits those."""


class ModelNotes(Settings):
    format_version: int = FORMAT_VERSION
    prompts: dict[str, str]
    """The template that each direction was tuned on. A pre-trained adapter has none."""
    base: Base | None = None
    """For an adapter, the model that it was trained on."""


def write_notes(folder: Path, notes: ModelNotes) -> None:
    # The notes are part of the folder's digest, by which later work is stored.
    unused = {"base": {"quantised"}} if notes.base and not notes.base.quantised else None
    (folder / NOTES).write_text(notes.model_dump_json(indent=2, exclude=unused) + "\n", encoding="utf-8")


def read_notes(folder: Path) -> ModelNotes | None:
    """Return the notes, or None for a model that Taiyaku did not tune."""
    if not (folder / NOTES).exists():
        return None
    stored = json.loads((folder / NOTES).read_bytes())
    if stored["format_version"] > FORMAT_VERSION:
        raise UserError(f"{folder} was written by a newer Taiyaku; upgrade")
    return ModelNotes.model_validate(stored)


def tuned_prompt(model: Path, direction: str) -> str:
    if not model.is_dir():
        raise UserError(f"there is no model folder {model}")
    notes = read_notes(model)
    if notes is None:
        raise UserError(
            f"{model} is not a model that Taiyaku tuned (it has no {NOTES}), so its prompt is unknown"
        )
    if not notes.prompts:
        raise UserError(f"{model} is pre-trained but not tuned, so it has no prompt")
    if direction not in notes.prompts:
        raise UserError(f"{model} was tuned for {' and '.join(notes.prompts)}, not for {direction}")
    return notes.prompts[direction]


def noted_base(folder: Path) -> Base | None:
    notes = read_notes(folder)
    return notes.base if notes else None


def base_of(folder: Path) -> Path | None:
    """Return the folder of an adapter's base, checked by content, or None for a whole model."""
    noted = noted_base(folder)
    if noted is None:
        if (folder / "adapter_config.json").exists():
            raise UserError(
                f"{folder} is an adapter that records no base; merge it into its base model first"
            )
        return None
    base = (folder / noted.path).resolve()
    if not base.is_dir():
        raise UserError(f"the adapter {folder} needs its base model at {base}, which is missing")
    if digest_path(base) != noted.digest:
        raise UserError(
            f"{base} is not the model that the adapter {folder} was trained on: its content differs"
        )
    return base


def note_decoding(model: Path, settings: Decode) -> None:
    (model / DECODING).write_text(settings.model_dump_json(indent=2) + "\n", encoding="utf-8")


def scored_decoding(model: Path) -> Decode | None:
    """Return the settings, or None for a model that was never scored.

    The records of its outputs come first: they are there before the note is, and newer than it.
    """
    model = model.resolve()
    outputs = model.parent.parent / "outputs" / model.name
    records = sorted(outputs.glob(f"*/{RECORD}")) if model.parent.name == "models" else []
    if records:
        record = read_record(records[0].parent)
        return Decode.model_validate(
            record["settings"]["decode"] | {"precision": record["facts"]["precision"]}
        )
    if not (model / DECODING).exists():
        return None
    try:
        return Decode.model_validate_json((model / DECODING).read_bytes())
    except ValidationError as error:
        raise UserError(f"{model / DECODING}: {describe(error)}") from None
