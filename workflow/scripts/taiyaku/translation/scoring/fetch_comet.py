"""Stage: put a COMET model among the results, with the files of its encoder that it lacks.

A checkpoint holds every weight, but takes its tokenizer and its shape from the encoder that it names.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

import yaml

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import RECORD, Facts, Job, Stage, read_record
from taiyaku.data.digests import digest_file, digest_json, link_files
from taiyaku.data.own_files import expanded
from taiyaku.models.files.fetch import locate_model, locate_pinned, model_source, pin_as_fetched
from taiyaku.translation.scoring.comet_worker import CHECKPOINT, ENCODER, HPARAMS

STAGE = Stage(
    "fetch_comet",
    version=2,
    change="COMET and its encoder now stay at the revisions first fetched.",
    fetches=True,
)

Locate = Callable[[str, Sequence[str]], Path]
"""From a hub id or a folder, and the files that are needed of it, to a folder that has them."""

# A folder's path, which gets no pin, may be longer than a file's name can be.
_LONGEST_ID = 200
_OWN_FILES = [HPARAMS, CHECKPOINT]
_ENCODER_FILES = ["config.json", "tokenizer*.json", "*tokens*.json", "sentencepiece*.model", "vocab.txt"]


class StageSettings(Settings):
    model: str
    digest: str | None = None
    """The content of the user's folders, or None for a hub id."""


def _newest(name: str, files: Sequence[str]) -> Path:
    return locate_model(name, only=files)[0]


def comet_pin(out: Path, name: str) -> Path:
    """Each hub id has its own, since the output's name stays when the config names another model."""
    return out.with_name(f"{out.name}.{name.replace('/', '--')[-_LONGEST_ID:]}.revision")


def _encoder_of(folder: Path, model: str) -> str:
    """Return the hub id or the folder of the encoder."""
    for name in _OWN_FILES:
        if not (folder / name).is_file():
            raise UserError(f"{model} is no COMET model: it has no {name}")
    try:
        encoder = str(yaml.safe_load((folder / HPARAMS).read_bytes())["pretrained_model"])
    except (yaml.YAMLError, KeyError, TypeError):
        raise UserError(f"the {HPARAMS} of {model} is not plain YAML with a `pretrained_model`") from None
    return str(folder / encoder) if (folder / encoder).is_dir() else encoder


def _encoder_files(encoder: str, locate: Locate) -> dict[str, Path]:
    files = {
        f"{ENCODER}/{path.name}": path
        for path in locate(encoder, _ENCODER_FILES).iterdir()
        if any(fnmatch(path.name, pattern) for pattern in _ENCODER_FILES)
    }
    if f"{ENCODER}/config.json" not in files:
        raise UserError(f"COMET's encoder {encoder} has no config.json")
    return files


def gather(model: str, locate: Locate = _newest) -> dict[str, Path]:
    """Return every file that scoring needs, downloaded if need be, by its name in a whole model's folder."""
    folder = locate(model, _OWN_FILES)
    return {name: folder / name for name in _OWN_FILES} | _encoder_files(_encoder_of(folder, model), locate)


def comet_source(model: str, key: str) -> StageSettings:
    """Tell a folder from a hub id before any job starts, without a network."""
    folder = expanded(model)
    if not folder.is_dir():
        return StageSettings(model=model_source(model, key).model)
    try:
        encoder = _encoder_of(folder, model)
        own = gather(model).values() if Path(encoder).is_dir() else [folder / HPARAMS, folder / CHECKPOINT]
    except UserError as error:
        raise UserError(f"{key}: {error}") from None
    return StageSettings(model=model, digest=digest_json({path.name: digest_file(path) for path in own}))


def pin_unrecorded(out: Path) -> None:
    """Pin an output whose record names no revisions. Call this before a rerun removes the files that tell."""
    if not all((out / name).is_file() for name in (RECORD, *_OWN_FILES)):
        return
    # A damaged file tells nothing, and the rerun replaces it.
    with suppress(UserError, ValueError):
        facts = read_record(out)["facts"]
        if "revision" in facts:
            return
        model = facts["model"]
        pin_as_fetched(model, comet_pin(out, model), {name: out / name for name in _OWN_FILES})
        encoder = _encoder_of(out, model)
        pin_as_fetched(
            encoder, comet_pin(out, encoder), {path.name: path for path in out.glob(f"{ENCODER}/*")}
        )


def run(settings: StageSettings, job: Job) -> Facts:
    revisions: list[tuple[str, str | None]] = []

    def pinned(name: str, files: Sequence[str]) -> Path:
        folder, revision = locate_pinned(name, comet_pin(job.out, name), files)
        revisions.append((name, revision))
        return folder

    files = gather(settings.model, pinned)
    for name, path in files.items():
        link_files(path.parent, [Path(path.name)], (job.out / name).parent)
    (_, revision), (encoder, encoder_revision) = revisions
    return {
        "model": settings.model,
        "revision": revision,
        "encoder": encoder,
        "encoder_revision": encoder_revision,
        "files": sorted(files),
    }
