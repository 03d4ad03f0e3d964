"""The decoding settings that a tuned model was scored with.

They are no part of the model's digest, so that a change of `decode` trains nothing again.
"""

from pathlib import Path

from pydantic import ValidationError

from taiyaku.config.base import describe
from taiyaku.config.decoding import Decode
from taiyaku.config.errors import UserError
from taiyaku.config.job import RECORD, read_record

DECODING = ".decode.json"
"""For a model that has left its results folder. Digests pass over hidden files."""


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
