"""From `translation.baseline` to the inputs and settings of its jobs, with its direction checked first."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.scoring import BASELINE
from taiyaku.config.systems import Baseline
from taiyaku.data.download import RemoteFile
from taiyaku.data.own_files import local_file
from taiyaku.models.generation.target_language import check_direction
from taiyaku.plan.commands import Fetches, as_json
from taiyaku.plan.study_data import StudyData
from taiyaku.translation.systems import jparacrawl

_KEY = "translation.baseline"


def _settings_file(model: str, name: str, ask_hub: bool) -> dict[str, Any]:
    """Return nothing for a file that cannot be had. If the model needs it, its own job will tell why."""
    from huggingface_hub import hf_hub_download

    folder = Path(model).expanduser()
    with suppress(Exception):
        path = (
            folder / name if folder.is_dir() else hf_hub_download(model, name, local_files_only=not ask_hub)
        )
        return dict(json.loads(Path(path).read_bytes()))
    return {}


def wrong_model(model: str, direction: str, prefix: str | None, *, ask_hub: bool) -> str | None:
    """Say why a model cannot serve a direction, if its settings show that."""
    tokenizer = _settings_file(model, "tokenizer_config.json", ask_hub)
    tasks = _settings_file(model, "config.json", ask_hub).get("task_specific_params") or {}
    try:
        check_direction(tokenizer, tasks, *language_pair(direction), prefix)
    except UserError as error:
        return f"{model} cannot serve {direction}: {error}"
    return None


def check_baseline_model(model: str, direction: str, prefix: str | None, *, ask_hub: bool) -> None:
    if problem := wrong_model(model, direction, prefix, ask_hub=ask_hub):
        raise UserError(
            f"translation.baseline.model: {problem}; give `model` by direction, "
            f"as in {{en-de: A}}, and leave "
            "out a direction that has none. If it does serve, give that direction "
            "a `prefix`, which may be empty"
        )


class BaselineJobs:
    def __init__(
        self,
        config: Baseline,
        sets: StudyData,
        tests: Mapping[str, str],
        folder: str,
        fetches: Fetches,
    ) -> None:
        """`tests` has the folder of each test set."""
        directions = dict.fromkeys(way for ways in sets.tested.values() for way in ways)
        self._config, self._folder, self._fetches = config, folder, fetches
        self._names = (
            dict.fromkeys(directions, config.model) if isinstance(config.model, str) else config.model or {}
        )
        self.outputs = f"{folder}/outputs/{BASELINE}"
        self.from_files = not self._names
        self._archives: dict[str, dict[str, RemoteFile]] = {}
        self._models = {direction: self._model(direction) for direction in self._names}
        known = sorted({name for files in self._archives.values() for name in files})
        for key, names in {"urls": config.urls, "checksums": config.checksums}.items():
            if unknown := names.keys() - known:
                raise UserError(
                    f"{_KEY}.{key}: {min(unknown)} is not among its archives ({', '.join(known) or 'none'})"
                )
        if unused := config.prefix.keys() - self._names.keys():
            raise UserError(f"{_KEY}.prefix: there is no model for {min(unused)}")
        self.check_directions(ask_hub=False)

        places = [(name, way) for name, files in config.outputs.items() for way in files]
        for name, way in places:
            if way not in sets.testable(name):
                raise UserError(
                    f"{_KEY}.outputs.{name}: that set is not tested in {way}; see its `directions`"
                )
        places += [(name, way) for name in tests for way in self._names if way in sets.testable(name)]
        if idle := self._names.keys() - {way for _, way in places}:
            raise UserError(f"{_KEY}.model: no set is tested in {min(idle)}; see a test set's `directions`")
        self.parts = dict(sorted((f"{name}.{way}", (name, way)) for name, way in places))
        """The test set and direction of each part, in the runner's order."""
        self.test_sets = [tests[name] for name, _ in self.parts.values()]
        self.models = [self._models[way] for _, way in self.parts.values() if way in self._models]
        self.converted = [self._models[direction] for direction in self._archives]
        self.settings = as_json(parts={part: self._part(*place) for part, place in self.parts.items()})

    def check_directions(self, *, ask_hub: bool) -> None:
        """Without `ask_hub`, a hub model is judged by what the cache holds of it."""
        for direction, name in self._names.items():
            if direction not in self._archives:
                check_baseline_model(name, direction, self._config.prefix.get(direction), ask_hub=ask_hub)

    def _model(self, direction: str) -> str:
        """Return the folder that will hold a direction's model."""
        name = self._names[direction]
        if not name.startswith("jparacrawl/"):
            return self._fetches.model(name, f"{_KEY}.model")
        if name not in jparacrawl.SIZES:
            raise UserError(f"{_KEY}.model: {name} is neither {' nor '.join(jparacrawl.SIZES)}")
        if direction not in jparacrawl.DIRECTIONS:
            raise UserError(f"{_KEY}.model: {name} translates between en and ja, not {direction}")
        self._archives[direction] = {
            name: file.model_copy(
                update={
                    "url": self._config.urls.get(name, file.url),
                    "sha256": self._config.checksums.get(name, file.sha256),
                }
            )
            for name, file in jparacrawl.archives(jparacrawl.SIZES[name], direction).items()
        }
        self.downloads(direction)
        return f"{self._folder}/baseline/{direction}"

    def _part(self, test_set: str, direction: str) -> dict[str, object]:
        config = self._config
        if self.from_files:
            try:
                file = local_file(config.outputs[test_set][direction])
                return {"direction": direction, "file": file} | config.model_dump(include={"trust"})
            except UserError as error:
                raise UserError(f"{_KEY}.outputs.{test_set}.{direction}: {error}") from None
        dedicated = {
            "beam_size": config.beam_size,
            "prefix": config.prefix.get(direction),
            "both_ways": list(self._models.values()).count(self._models[direction]) > 1,
        }
        return {"direction": direction, "dedicated": dedicated}

    def downloads(self, direction: str) -> list[str]:
        return self._fetches.files(list(self._archives[direction].values()))

    def convert(self, direction: str) -> str:
        weights, subwords = self._archives[direction].values()
        size = jparacrawl.SIZES[self._names[direction]]
        return as_json(size=size, direction=direction, weights=weights, subwords=subwords)
