"""Stage: put a model from the hub, or from the user's folder, among the results.

Later stages then know every model as a folder with a content digest, and need no network.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage, pin_of
from taiyaku.data.destinations import Destination
from taiyaku.data.digests import content_files, digest_path, link_files
from taiyaku.data.own_files import expanded
from taiyaku.models.files.hub import how_to_sign_in, repair, revision_with

STAGE = Stage("fetch_model", version=1, fetches=True)

# Copies of the weights for other runtimes, and the states of training runs.
_UNUSED = ["*.h5", "*.msgpack", "*.ot", "*.gguf", "*.tflite", "*.pt", "*.pth", "consolidated*", "*onnx*"]
_UNUSED += ["openvino/*", "coreml/*", "original/*", "runs/*", "checkpoint-*/*", "training_args.bin"]
# A sentence-transformers model may have the second alone.
_CONFIGS = ("config.json", "modules.json")


class StageSettings(Settings):
    model: str
    digest: str | None = None
    """The content of the user's folder, or None for a hub id."""


def model_source(model: str, key: str) -> StageSettings:
    """Tell a folder from a hub id before any job starts, without a network."""
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    path = expanded(model)
    if path.is_dir():
        if not any((path / name).exists() for name in _CONFIGS):
            if (path / "adapter_config.json").exists():
                raise UserError(
                    f"{key}: {model} is an adapter; merge it into its base first, with `taiyaku export` if "
                    "Taiyaku trained it"
                )
            raise UserError(f"{key}: the folder {model} holds no whole Hugging Face model (no config.json)")
        return StageSettings(model=model, digest=digest_path(path))
    try:
        validate_repo_id(model)
    except HFValidationError:
        raise UserError(f"{key}: {model} is neither a folder nor a hub id") from None
    if path.exists() or (len(path.parts) > 1 and path.parent.is_dir()):
        raise UserError(f"{key}: there is no model folder {model}")
    return StageSettings(model=model)


def _commit(model: str, revision: str | None, configs: Sequence[str]) -> str:
    """Return the commit of the model's config, which is the one that Transformers would load.

    This also refuses a repository that holds no model, before its gigabytes are downloaded.
    """
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    reasons = []
    for name in configs:
        try:
            return Path(hf_hub_download(model, name, revision=revision)).parent.name
        except EntryNotFoundError as error:
            reasons.append(str(error))
    raise FileNotFoundError(f"no {configs[0]} came. {reasons[0]}")


def locate_model(
    model: str, revision: str | None = None, only: Sequence[str] = ()
) -> tuple[Path, str | None]:
    """Return the model's folder, downloaded if need be, and its revision on the hub.

    `only` has the patterns of the files to get, if not all are needed. The first names the model's config.
    """
    if expanded(model).is_dir():
        return expanded(model), None
    from huggingface_hub import snapshot_download

    try:
        commit = _commit(model, revision, only[:1] or _CONFIGS)
        if only:
            folder = Path(snapshot_download(model, revision=commit, allow_patterns=list(only)))
        else:
            folder = Path(snapshot_download(model, revision=commit, ignore_patterns=[*_UNUSED, "*.bin"]))
            configs = [folder / "config.json", *folder.glob("*_Dense/config.json")]
            if not all(any(config.parent.glob("*.safetensors")) for config in configs):
                folder = Path(snapshot_download(model, revision=commit, ignore_patterns=_UNUSED))
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        reason = f"{model} is not a folder, and the hub did not give it: {reason}"
        raise UserError(how_to_sign_in(model, error) or reason) from error
    repair(model, folder, only or ["*"])
    return folder, commit


def locate_pinned(model: str, pin: Path, only: Sequence[str] = ()) -> tuple[Path, str | None]:
    """Locate a model at the revision in the file `pin`, which the first call writes.

    Keep that file beside the output, which a rerun removes. A newer revision would change all that follows.
    """
    pinned = pin.read_text().strip() if pin.exists() else ""
    try:
        folder, revision = locate_model(model, pinned or None, only)
    except UserError as error:
        raise UserError(f"{error} (it is pinned to {pinned} by {pin})" if pinned else str(error)) from None
    if revision and revision != pinned:
        pin.unlink(missing_ok=True)
        Destination(pin, option="").write_text(revision + "\n")
    return folder, revision


def pin_as_fetched(model: str, pin: Path, files: Mapping[str, Path]) -> None:
    """Pin the revision in the hub's cache that has these very files, if one has. Uses no network."""
    if not pin.exists() and (revision := revision_with(model, files)):
        Destination(pin, option="").write_text(revision + "\n")


def run(settings: StageSettings, job: Job) -> Facts:
    folder, revision = locate_pinned(settings.model, pin_of(job.out))
    names = [name for name in content_files(folder) if not name.parts[0].startswith("checkpoint-")]
    link_files(folder, names, job.out)
    return {"model": settings.model, "revision": revision}
