"""What the rules share: the command that starts a stage, its settings as one string, and what is fetched."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace

from pydantic_core import to_jsonable_python

from taiyaku.config.datasets import HubSet
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.config.study import Study
from taiyaku.data.digests import digest_file, digest_json
from taiyaku.data.download import RemoteFile, supplied_copy
from taiyaku.data.own_files import expanded
from taiyaku.engine.request import Request, parse_request
from taiyaku.engine.stages import RULES
from taiyaku.models.devices import visible_gpus
from taiyaku.models.files.fetch import model_source
from taiyaku.models.files.hub import cached_config, fetch_settings
from taiyaku.models.files.kinds import Kind, check_kind

_PACKAGE = Path(__file__).parents[1]
_SHIPPED = _PACKAGE / "workflow"

ROOT = _SHIPPED if _SHIPPED.is_dir() else _PACKAGE.parents[2]
"""The copy that a wheel carries, or else the checkout."""

# By default glibc gives each step's tensors back to the system, and faults them in again, 4 kB at a time.
KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(4 << 30),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
_CALL = " -m taiyaku stage "


def as_json(settings: object = None, **keys: object) -> str:
    """Write a stage's settings the same way, whatever the order of the keys in the config."""
    return json.dumps(
        to_jsonable_python(keys if settings is None else settings), sort_keys=True, ensure_ascii=False
    )


def command(rule: str, inputs: str = "") -> str:
    """Return a rule's shell template. Snakemake fills it in, and tracks only the template and the params."""
    stage = RULES[rule]
    # With exec, no shell is left to die of the signal that tells a training job to save.
    words = f"exec {{PYTHON:q}}{_CALL}{stage.name} --settings {{params.settings:q}} --out {{output[0]:q}}"
    words += f" --log {{log:q}} --threads {{threads}} --store {{RESULTS:q}}/store {{FLAGS.{rule}}}"
    if stage.stored:
        words = " ".join([*map("=".join, KEEP_FREED_MEMORY.items()), words])
    if rule == stage.served_rule:
        words += " --served"
    if stage.spreads:
        words += " --devices {resources.devices} --nodes {resources.nodes}"
    return f"{words} {inputs}".strip()


def one_of(names: Iterable[str]) -> str:
    """Return the constraint of a wildcard that takes these values alone, which may be none."""
    return "|".join(map(re.escape, names)) or "(?!)"


def request_in(shell_command: str) -> Request:
    """Read back a filled-in command."""
    return parse_request(shlex.split(shell_command.partition(_CALL)[2]))


def untracked_flags(study: Study, bfloat16_on_cpu: bool = False) -> SimpleNamespace:
    """Return, by rule, the flags that no recipe holds. Unlike params, they never cause a rerun."""
    resources, flags = study.resources, {}
    for rule, stage in RULES.items():
        offered = {
            f"--micro-batch {resources.micro_batch.get(rule)}": rule in resources.micro_batch,
            f"--checkpoint-seconds {resources.checkpoint_minutes * 60}": stage.stored,
            "--bfloat16-on-cpu": stage.spreads and bfloat16_on_cpu,
            "--shard": stage.spreads and resources.shard,
            "--offload": stage.spreads and resources.offload,
            "--activation-checkpointing": stage.spreads and resources.activation_checkpointing,
            "--retrain": study.retrain,
        }
        flags[rule] = " ".join(flag for flag, wanted in offered.items() if wanted)
    return SimpleNamespace(**flags)


def model_threads(study: Study, cores: int, devices: int = 1) -> int:
    """Share the cores out by GPU, so that Snakemake starts as many model jobs as there are GPUs for."""
    if study.resources.threads:
        return study.resources.threads * devices
    return max(1, cores * devices // max(devices, len(visible_gpus())))


def folder_name(label: str, identity: object) -> str:
    """Return a safe, readable name that differs whenever `identity` does."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", Path(label).name).strip("-")[:40]
    return f"{readable or 'data'}-{digest_json(to_jsonable_python(identity))[:6]}"


def _with_supplied_digest(file: RemoteFile) -> RemoteFile:
    """Pin a file that the user supplied and no checksum covers, so that replacing it reruns what follows."""
    if file.checksum or not (path := supplied_copy(file)):
        return file
    return file.model_copy(update={"sha256": digest_file(path)})


class Fetches:
    """Asking for something here checks it, and gives the folder that a rule will put it in."""

    def __init__(self, results: str, *, ask_hub: bool = False) -> None:
        self._results, self._ask_hub = results, ask_hub
        self.models: dict[str, str] = {}
        """The settings of `fetch_model`, by wildcard."""
        self.endpoints: dict[str, Endpoint] = {}
        """The settings of `note_endpoint`, by wildcard."""
        self.downloads: dict[str, str] = {}
        """The settings of `download`, by wildcard."""
        self.datasets: dict[str, str] = {}
        """The settings of `fetch_dataset`, by wildcard."""
        self.uses: dict[str, dict[tuple[Kind, ...], str]] = defaultdict(dict)
        """For each model, where the config first asks for it as one of some kinds, or as any."""
        self._asked: set[str] = set()

    def at_hand(self, model: str, *, needed: bool = False) -> Path | None:
        """Return a folder with the model's settings. A run asks the hub for those that are `needed`."""
        fetched = Path(self._results, "models", folder_name(model, model))
        if (own := expanded(model)).is_dir() or (fetched / "config.json").exists():
            return own if own.is_dir() else fetched
        if needed and self._ask_hub and model not in self._asked:
            self._asked.add(model)
            fetch_settings(model)
        return (config := cached_config(model)) and config.parent

    def check_kind(self, model: str) -> None:
        for kinds, key in self.uses[model].items():
            try:
                check_kind(model, self.at_hand(model) if kinds else None, kinds)
            except UserError as error:
                raise UserError(f"{key}: {error}") from None

    def model(self, model: str | Endpoint, key: str, kinds: tuple[Kind, ...] = ()) -> str:
        if isinstance(model, Endpoint):
            self.endpoints[name := folder_name(model.name, model)] = model
            return f"{self._results}/endpoints/{name}"
        name = folder_name(model, model)
        if name not in self.models:
            self.models[name] = as_json(model_source(model, key))
        if kinds not in self.uses[model]:
            self.uses[model][kinds] = key
            self.check_kind(model)
        return f"{self._results}/models/{name}"

    def dataset(self, wanted: HubSet) -> str:
        name = folder_name(wanted.id, wanted)
        self.datasets[name] = as_json(wanted)
        return f"{self._results}/datasets/{name}"

    def files(self, files: Sequence[RemoteFile]) -> list[str]:
        """Return the receipts to wait for. The files themselves stay in the cache, or in TAIYAKU_DATA."""
        names = {folder_name(file.name, file): _with_supplied_digest(file) for file in files}
        self.downloads |= {name: as_json(files=[file]) for name, file in names.items()}
        return [f"{self._results}/downloads/{name}" for name in names]
