"""From `translation.baseline`, or an entry of `others`, to the inputs and settings of its jobs."""

from collections.abc import Mapping

from taiyaku.config.base import language_pair
from taiyaku.config.decoding import Decode
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.config.outside import outside_key
from taiyaku.config.scoring import BASELINE
from taiyaku.config.translation import Translation
from taiyaku.data.download import RemoteFile
from taiyaku.data.own_files import local_file
from taiyaku.models.files.kinds import TRANSLATORS, Kind, in_words
from taiyaku.models.prompts import prompt_template
from taiyaku.plan.commands import Fetches, as_json
from taiyaku.plan.study_data import StudyData
from taiyaku.plan.translators import served_decoding, translator_kind, wrong_model
from taiyaku.translation.systems import jparacrawl

_KEYS_BY_KIND: dict[Kind, set[str]] = {
    "encoder-decoder": {"beam_size", "prefix"},
    "causal": {"prompt", "decode", "chat_template"},
    "endpoint": {"prompt", "decode"},
}


def _is_jparacrawl(model: str | Endpoint) -> bool:
    return isinstance(model, str) and model.startswith("jparacrawl/")


class OutsideJobs:
    def __init__(
        self,
        study: Translation,
        system: str,
        sets: StudyData,
        tests: Mapping[str, str],
        folder: str,
        fetches: Fetches,
    ) -> None:
        """`tests` has the folder of each test set."""
        self._study, self._system, self._folder, self._fetches = study, system, folder, fetches
        self._config = config = study.outside[system]
        self._key = f"translation.{outside_key(system)}"
        self.outputs = f"{folder}/outputs/{system}"
        self._archives: dict[str, dict[str, RemoteFile]] = {}
        self.conversions: dict[str, str] = {}
        """The direction of each of JParaCrawl's models, by wildcard."""
        self.named = self._by_direction(
            list(dict.fromkeys(way for ways in sets.tested.values() for way in ways))
        )
        """The model of each direction, as the config gives it."""
        self._models = {direction: self._model(direction) for direction in self.named}
        self._check_keys()

        places = [(name, way) for name, files in config.outputs.items() for way in files]
        for name, way in places:
            if way not in sets.testable(name):
                raise UserError(
                    f"{self._key}.outputs.{name}: that set is not tested in {way}; see its `directions`"
                )
        places += [(name, way) for name in tests for way in self.named if way in sets.testable(name)]
        if idle := self.named.keys() - {way for _, way in places}:
            raise UserError(
                f"{self._key}.model: no set is tested in {min(idle)}; see a test set's `directions`"
            )
        self.parts = dict(sorted((f"{name}.{way}", (name, way)) for name, way in places))
        """The test set and direction of each part, in the runner's order."""
        self.test_sets = [tests[name] for name, _ in self.parts.values()]
        self.models = [self._models[way] for _, way in self.parts.values() if way in self._models]
        self.converted = [self._models[direction] for direction in self._archives]
        self.settings = as_json(parts={part: self._part(*place) for part, place in self.parts.items()})

    @property
    def rule(self) -> str:
        if not self.named:
            return "read_baseline"
        if any(isinstance(model, Endpoint) for model in self.named.values()):
            return "translate_served"
        # The Slurm profile gives the paper's kind of baseline no GPU, which any other model needs.
        on_cpu = self._system == BASELINE and all(self._kind(way) != "causal" for way in self.named)
        return "translate_baseline" if on_cpu else "translate_other"

    def _problem(self, model: str | Endpoint, direction: str) -> str | None:
        if _is_jparacrawl(model):
            known = direction in jparacrawl.DIRECTIONS
            return None if known else f"{model} translates between en and ja, not {direction}"
        self._fetches.model(model, f"{self._key}.model", TRANSLATORS)
        prefix, prompt = self._config.prefix.get(direction), self._config.prompt_for(direction)
        return wrong_model(self._fetches, model, direction, prefix, prompted=bool(prompt))

    def _by_direction(self, tested: list[str]) -> dict[str, str | Endpoint]:
        model, asked = self._config.model, self._config.directions
        if model is None:
            return {}
        named = model if isinstance(model, dict) else dict.fromkeys(asked or tested, model)
        problems = {way: problem for way, each in named.items() if (problem := self._problem(each, way))}
        # A baseline that lacked a direction would change what the marks mean, so that must be asked for.
        may_lack = not (isinstance(model, dict) or asked or self._system == BASELINE)
        if problems and (not may_lack or len(problems) == len(named)):
            advice = "; to leave that direction out, list the others in `directions`"
            advice *= len(problems) < len(named) and not isinstance(model, dict)
            raise UserError(f"{self._key}.model: {next(iter(problems.values()))}{advice}")
        return {way: each for way, each in named.items() if way not in problems}

    def _kind(self, direction: str) -> Kind | None:
        model = self.named[direction]
        return "encoder-decoder" if _is_jparacrawl(model) else translator_kind(self._fetches, model)

    def _check_keys(self) -> None:
        config = self._config
        known = sorted({name for files in self._archives.values() for name in files})
        for key, names in {"urls": config.urls, "checksums": config.checksums}.items():
            if unknown := names.keys() - known:
                raise UserError(
                    f"{self._key}.{key}: {min(unknown)} is not among its archives "
                    f"({', '.join(known) or 'none'})"
                )
        for key, directions in config.named_directions():
            if key in ("prefix", "prompt") and (unused := set(directions) - self.named.keys()):
                raise UserError(f"{self._key}.{key}: there is no model for {min(unused)}")
        kinds = [kind for way in self.named if (kind := self._kind(way))]
        if kinds and len(kinds) == len(self.named):
            taken = set[str]().union(*(_KEYS_BY_KIND.get(kind, set()) for kind in kinds))
            if idle := config.model_fields_set & set[str]().union(*_KEYS_BY_KIND.values()) - taken:
                raise UserError(
                    f"{self._key}.{min(idle)}: {in_words(kinds[0])} does not take this, but "
                    + " and ".join(f"`{key}`" for key in sorted(taken))
                )

    def _model(self, direction: str) -> str:
        """Return the folder that will hold a direction's model."""
        name = self.named[direction]
        if not _is_jparacrawl(name):
            return self._fetches.model(name, f"{self._key}.model", TRANSLATORS)
        if name not in jparacrawl.SIZES:
            raise UserError(f"{self._key}.model: {name} is neither {' nor '.join(jparacrawl.SIZES)}")
        self._archives[direction] = {
            name: file.model_copy(
                update={
                    "url": self._config.urls.get(name, file.url),
                    "sha256": self._config.checksums.get(name, file.sha256),
                }
            )
            for name, file in jparacrawl.archives(jparacrawl.SIZES[str(name)], direction).items()
        }
        self.downloads(direction)
        wildcard = direction if self._system == BASELINE else f"{self._system}.{direction}"
        self.conversions[wildcard] = direction
        return f"{self._folder}/baseline/{wildcard}"

    def _part(self, test_set: str, direction: str) -> dict[str, object]:
        """A part has only the settings that its kind of model takes, so that the others rerun nothing."""
        config, part = self._config, dict[str, object](direction=direction)
        if not self.named:
            try:
                file = local_file(config.outputs[test_set][direction])
            except UserError as error:
                raise UserError(f"{self._key}.outputs.{test_set}.{direction}: {error}") from None
            return part | {"file": file, "system": self._system} | config.model_dump(include={"trust"})
        kind, asking = self._kind(direction), dict[str, object]()
        if kind in ("encoder-decoder", None):
            asking["beam_size"], asking["prefix"] = config.beam_size, config.prefix.get(direction)
            asking["both_ways"] = list(self._models.values()).count(self._models[direction]) > 1
        if kind != "encoder-decoder":
            if prompt := config.prompt_for(direction):
                asking["prompt"] = prompt
            else:
                asking["default_prompt"] = prompt_template(*language_pair(direction), self._study.prompts)
            asking["chat_template"] = config.chat_template
            part["decode"] = decode = config.own_decode(self._study.decode)
            if kind == "endpoint":
                served_decoding(Decode.model_validate(config.decode), f"{self._key}.decode")
                part["decode"] = served_decoding(decode)
        return part | {"outside": asking}

    def downloads(self, direction: str) -> list[str]:
        return self._fetches.files(list(self._archives[direction].values()))

    def convert(self, direction: str) -> str:
        weights, subwords = self._archives[direction].values()
        size = jparacrawl.SIZES[str(self.named[direction])]
        return as_json(size=size, direction=direction, weights=weights, subwords=subwords)
