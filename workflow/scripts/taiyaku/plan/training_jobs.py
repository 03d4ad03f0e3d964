"""From one combination's settings to the jobs that train its systems with each seed, and decode with them."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from taiyaku.config.base import language_pair
from taiyaku.config.errors import UserError
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import DEV_SET
from taiyaku.config.systems import SEED, System
from taiyaku.config.training import Training, adapter_settings
from taiyaku.config.translation import Translation
from taiyaku.models.files.kinds import CAUSAL
from taiyaku.models.prompts import prompt_template
from taiyaku.plan.commands import Fetches, as_json
from taiyaku.plan.corpus_jobs import CorpusJobs
from taiyaku.plan.grid import Grid, Labels
from taiyaku.plan.study_data import StudyData


def _loop_settings(settings: Training) -> dict[str, object]:
    return settings.model_dump(include=set(Training.model_fields))


class SystemRun(NamedTuple):
    """A system with one seed."""

    outputs: str
    parts: list[str]
    trainings: list[str]
    """The folders of those behind it, the earliest first."""


class TrainingJobs:
    """Making one declares the jobs in the grid."""

    def __init__(
        self,
        study: Translation,
        grid: Grid,
        fetches: Fetches,
        sets: StudyData,
        labels: Labels,
        config: Translation,
    ) -> None:
        """`config` is the combination's, and `study` the whole section."""
        self.config, self._grid, self._labels = config, grid, labels
        self._sets = sets
        self._measures_losses = study.measures_losses
        self.losses: dict[str, str] = {}
        """The folder of each measured model's held-out losses, by the model's."""
        self.pretrained: dict[str, list[str]] = defaultdict(list)
        """By compared format, each seed's model."""
        first = config.seed[0]
        self.data = CorpusJobs(config, self._adder(first), fetches, sets, study.split)
        if config.small_model:
            settings = as_json(languages=config.languages, model=config.small_model, seed=first)
            self.base = self._adder(first)(
                "small_model", "small_model", settings, corpus=self.data.human_text()
            )
        else:
            self.base = fetches.model(config.model, "translation.model", CAUSAL) if config.uses_model else ""
        self.systems = dict(self._system(system) for system in config.systems if not system.outside)
        if self._measures_losses and self.pretrained:
            self._measure_loss(ORIGINAL, self.base, first)

    def _adder(self, seed: int) -> Callable[..., str]:
        return partial(self._grid.add, (*self._labels, str(seed)))

    def _system(self, plain: System) -> tuple[System, list[SystemRun]]:
        seeds = self.config.seed if plain.tuning else []
        runs = [self._tuned(plain, seed) for seed in seeds] or [self._untuned(plain)]
        job = f"outputs/{plain.name}", (*self._labels, str(self.config.seed[0]))
        made = {
            "values": tuple(each for each in self._grid.values(*job).items() if each[0] != SEED),
            "variant": self._grid.variant(*job),
            "seeds": tuple(seeds),
            "trainings": tuple(
                tuple(folder.removeprefix(f"{self._grid.folder}/") for folder in run.trainings)
                for run in runs
            ),
        }
        return plain.model_copy(update=made), runs

    def _seen_from(self, stem: str, folder: str) -> str:
        return posixpath.relpath(f"/{folder}", f"/{self._grid.folder}/{stem}")

    def _prompt(self, direction: str) -> str:
        return prompt_template(*language_pair(direction), self.config.prompts)

    def _measure_loss(self, name: str, model: str, seed: int) -> None:
        texts = dict(sorted(self.data.held_out_texts.items()))
        settings = as_json(
            block_size=self.config.pretrain.block_size,
            precision=self.config.decode.precision,
            parts={text: {} for text in texts},
        )
        self.losses[model] = self._adder(seed)(
            "held_out_loss",
            f"losses/{name}",
            settings,
            model=[model],
            base=[self.base],
            sets=list(texts.values()),
        )

    def _pretrain(self, name: str, start: str, seed: int) -> str:
        config, chosen, add, stem = self.config, self.config.pretrain, self._adder(seed), f"pretrained/{name}"
        settings = as_json(
            languages=config.languages,
            documents=config.known_formats[name].documents,
            block_size=chosen.block_size,
            seed=seed,
            **(
                {"shares": shares}
                if len(shares := [each.planned.entry.share for each in self.data.mixture]) > 1
                else {}
            ),
            **({"temperature": config.temperature} if config.temperature != 1 else {}),
        )
        packed = add(
            "pack",
            f"packed/{name}",
            settings,
            corpus=self.data.filtered,
            model=[self.base],
            dev=self.data.pretrain_dev,
        )
        # Stored work is found by its settings, so these are left out unless they are used.
        optional = {
            "adapter": adapter_settings(chosen.method, chosen.lora, self._seen_from(stem, start)),
            "max_tokens": chosen.max_tokens,
        }
        settings = as_json(
            training=_loop_settings(chosen),
            seed=seed,
            continues=start != self.base,
            **{key: value for key, value in optional.items() if value},
        )
        # A pre-trained adapter rests on the base, which no flag names.
        return add("pretrain", stem, settings, model=[start], base=[self.base], packed=[packed])

    def _tuned(self, system: System, seed: int) -> SystemRun:
        config, add, stem = self.config, self._adder(seed), f"models/{system.name}"
        [tuning] = (each for each in config.tunings if each.name == system.tuning)
        sft, line = self.data.tunings[tuning.name], [self.base]
        for name in config.pretrainings(system.format):
            line.append(self._pretrain(name, line[-1], seed))
        if line[1:] and line[-1] not in self.pretrained[name := str(system.format)]:
            self.pretrained[name].append(line[-1])
            if self._measures_losses:
                self._measure_loss(name, line[-1], seed)
        directions = self._sets.tuned_for(config, tuning)
        settings = as_json(
            training=_loop_settings(sft),
            prompts={direction: self._prompt(direction) for direction in directions},
            max_length=sft.max_length,
            seed=seed,
            adapter=adapter_settings(tuning.method, sft.lora, self._seen_from(stem, line[-1])),
        )
        pairs = [self.data.sft[tuning.name]]
        model = add("finetune", stem, settings, system, model=line[-1:], base=[self.base], pairs=pairs)
        outputs, parts = self._translate("translate", system, seed, directions, model=[model], base=line[-1:])
        return SystemRun(outputs, parts, [*(line if config.small_model else line[1:]), model])

    def _untuned(self, system: System) -> SystemRun:
        # Examples are drawn from the pairs of the first tuning.
        pairs = [next(iter(self.data.sft.values()))] if system.shots else []
        outputs, parts = self._translate(
            "translate_untuned",
            system,
            self.config.seed[0],
            self._sets.with_examples(self.config) if system.shots else self._sets.tuned,
            model=[self.base],
            pairs=pairs,
        )
        return SystemRun(outputs, parts, [self.base] if self.config.small_model else [])

    def _translate(
        self, rule: str, system: System, seed: int, directions: Sequence[str], **inputs: Sequence[str]
    ) -> tuple[str, list[str]]:
        """Return the job's folder, and the names of its parts in the runner's order."""
        sets = self.data.tests | self.data.dev
        # Examples can only come from a direction that has SFT data.
        zero_shot = [] if system.shots else self._sets.zero_shot
        decodings = sorted(
            (f"{name}.{way}", name, way)
            for name, ways in (self._sets.tested | {DEV_SET: self._sets.dev}).items()
            for way in ways
            if way in directions or way in zero_shot
        )
        if all(name == DEV_SET for _, name, _ in decodings):
            raise UserError(f"translation.test_sets: none has a direction that {system.name} translates")
        parts: dict[str, dict[str, object]] = {}
        for part, name, direction in decodings:
            parts[part] = {"direction": direction} | ({"dev": True} if name == DEV_SET else {})
            if system.shots is not None:
                parts[part]["prompted"] = {
                    "prompt": self._prompt(direction),
                    "shots": system.shots,
                    "seed": seed if system.shots else 0,
                }
            elif direction in zero_shot:
                parts[part]["zero_shot"] = self._prompt(direction)
        settings, folders = (
            as_json(decode=self.config.decode, parts=parts),
            [sets[name] for _, name, _ in decodings],
        )
        return self._adder(seed)(
            rule, f"outputs/{system.name}", settings, system, sets=folders, **inputs
        ), list(parts)
