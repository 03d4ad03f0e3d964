"""Stage: put a COMET model among the results, with the files of its encoder that it lacks.

A checkpoint holds every weight, but takes its tokenizer and its shape from the encoder that it names.
"""

from fnmatch import fnmatch
from pathlib import Path

import yaml

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.job import Facts, Job
from taiyaku.data.digests import digest_file, digest_json
from taiyaku.data.links import link_files
from taiyaku.models.fetch import model_source
from taiyaku.translation.comet_worker import CHECKPOINT, ENCODER, HPARAMS

VERSION = 1

_ENCODER_FILES = ["config.json", "tokenizer*.json", "*tokens*.json", "sentencepiece*.model", "vocab.txt"]


class StageSettings(Settings):
    model: str
    digest: str | None = None
    """The content of the user's folders, or None for a hub id."""


def _locate(name: str, files: list[str]) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=files))
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise UserError(f"{name} is not a folder, and the hub did not give it: {reason}") from error


def _encoder_of(folder: Path, model: str) -> str:
    """Return the hub id or the folder of the encoder."""
    for name in (HPARAMS, CHECKPOINT):
        if not (folder / name).is_file():
            raise UserError(f"{model} is no COMET model: it has no {name}")
    try:
        encoder = str(yaml.safe_load((folder / HPARAMS).read_bytes())["pretrained_model"])
    except (yaml.YAMLError, KeyError, TypeError):
        raise UserError(f"the {HPARAMS} of {model} is not plain YAML with a `pretrained_model`") from None
    return str(folder / encoder) if (folder / encoder).is_dir() else encoder


def _encoder_files(encoder: str) -> dict[str, Path]:
    files = {
        f"{ENCODER}/{path.name}": path
        for path in _locate(encoder, _ENCODER_FILES).iterdir()
        if any(fnmatch(path.name, pattern) for pattern in _ENCODER_FILES)
    }
    if f"{ENCODER}/config.json" not in files:
        raise UserError(f"COMET's encoder {encoder} has no config.json")
    return files


def gather(model: str) -> dict[str, Path]:
    """Return every file that scoring needs, downloaded if need be, by its name in a whole model's folder."""
    folder = _locate(model, [HPARAMS, CHECKPOINT])
    return {name: folder / name for name in (HPARAMS, CHECKPOINT)} | _encoder_files(
        _encoder_of(folder, model)
    )


def comet_source(model: str, key: str) -> StageSettings:
    """Tell a folder from a hub id before any job starts, without a network."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return StageSettings(model=model_source(model, key).model)
    try:
        encoder = _encoder_of(folder, model)
        own = gather(model).values() if Path(encoder).is_dir() else [folder / HPARAMS, folder / CHECKPOINT]
    except UserError as error:
        raise UserError(f"{key}: {error}") from None
    return StageSettings(model=model, digest=digest_json({path.name: digest_file(path) for path in own}))


def run(settings: StageSettings, job: Job) -> Facts:
    files = gather(settings.model)
    for name, path in files.items():
        link_files(path.parent, [Path(path.name)], (job.out / name).parent)
    return {"model": settings.model, "files": sorted(files)}
