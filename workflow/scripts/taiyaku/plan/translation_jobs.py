"""From the `translation` section to the jobs that train its systems and decode with them."""

import posixpath

from taiyaku.config.base import language_pair
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import DEV_SET
from taiyaku.config.systems import THE_BASELINE, System
from taiyaku.config.training import Training, adapter_settings
from taiyaku.config.translation import Translation
from taiyaku.plan.baseline_jobs import BaselineJobs
from taiyaku.plan.commands import Fetches, as_json
from taiyaku.plan.corpus_jobs import CorpusJobs
from taiyaku.translation.training.prompts import prompt_template


def _loop_settings(settings: Training) -> dict[str, object]:
    return settings.model_dump(include=set(Training.model_fields))


class TranslationJobs:
    """Making one checks all that can be checked before a job starts."""

    def __init__(self, config: Translation, results: str, fetches: Fetches) -> None:
        self.config, self.folder = config, f"{results}/translation"
        self.data = CorpusJobs(config, self.folder, fetches)
        self.formats, self.tunings = config.compared_formats, self.data.tunings
        self.systems = config.named_systems
        self.tuned = {name: system for name, system in self.systems.items() if system.tuning}
        self._methods = {tuning.name: tuning.method for tuning in config.finetune.tunings}
        self._prompts = {
            way: prompt_template(*language_pair(way), config.prompts) for way in config.directions
        }
        self.base = (
            f"{self.folder}/small_model"
            if config.small_model
            else fetches.model(config.model, "translation.model")
        )
        # All systems translate the same dev set, whatever a tuning chooses its checkpoint by.
        self._decoded_sets = self.data.tests | {DEV_SET: f"{self.folder}/dev/finetune"}
        self._tested_directions = [
            way for way in config.directions if any(way in self._directions(name) for name in self.tunings)
        ]
        self.baseline = (
            BaselineJobs(config.baseline, self._tested_directions, self.data.tests, self.folder, fetches)
            if config.baseline
            else None
        )

    def small_model(self) -> str:
        return as_json(languages=self.config.languages, model=self.config.small_model, seed=self.config.seed)

    def pack(self, name: str) -> str:
        config = self.config
        documents = config.known_formats[name].documents
        return as_json(
            languages=config.languages,
            documents=documents,
            block_size=config.pretrain.block_size,
            seed=config.seed,
        )

    def pretrained(self, name: str | None) -> str:
        return self.base if name in (None, ORIGINAL) else f"{self.folder}/pretrained/{name}"

    def parent(self, name: str) -> str:
        return self.pretrained(self.config.known_formats[name].parent)

    def pretrain(self, name: str) -> str:
        chosen, start = self.config.pretrain, self.parent(name)
        base = posixpath.relpath(start, self.pretrained(name))
        # Stored work is found by its settings, so these are left out unless they are used.
        optional = {
            "adapter": adapter_settings(chosen.method, chosen.lora, base),
            "max_tokens": chosen.max_tokens,
        }
        return as_json(
            training=_loop_settings(chosen),
            seed=self.config.seed,
            continues=start != self.base,
            **{key: value for key, value in optional.items() if value},
        )

    def _directions(self, tuning: str) -> list[str]:
        return self.tunings[tuning].directions or self.config.directions

    def model(self, system: System) -> str:
        return f"{self.folder}/models/{system.name}"

    def finetune(self, name: str, tuning: str) -> str:
        sft = self.tunings[tuning]
        base = posixpath.relpath(self.pretrained(name), self.model(System(format=name, tuning=tuning)))
        return as_json(
            training=_loop_settings(sft),
            prompts={direction: self._prompts[direction] for direction in self._directions(tuning)},
            max_length=sft.max_length,
            seed=self.config.seed,
            adapter=adapter_settings(self._methods[tuning], sft.lora, base),
        )

    def _decodings(self, system: System) -> list[tuple[str, str, str]]:
        """Return the name, test set and direction of each part of a decoding job, in the runner's order."""
        directions = self._directions(system.tuning) if system.tuning else self._tested_directions
        return sorted((f"{name}.{way}", name, way) for name in self._decoded_sets for way in directions)

    def test_sets(self, system: System) -> list[str]:
        return [self._decoded_sets[name] for _, name, _ in self._decodings(system)]

    def parts(self, system: System) -> list[str]:
        if self.baseline and system == THE_BASELINE:
            return list(self.baseline.parts)
        return [part for part, _, _ in self._decodings(system)]

    def shot_pairs(self, shots: int) -> list[str]:
        """Return the pairs that examples are drawn from: those of the first tuning."""
        return [f"{self.folder}/sft/{next(iter(self.tunings))}"] if shots else []

    def translate(self, system: System) -> str:
        parts: dict[str, dict[str, object]] = {}
        for part, name, direction in self._decodings(system):
            parts[part] = {"direction": direction} | ({"dev": True} if name == DEV_SET else {})
            if system.shots is not None:
                seed = self.config.seed if system.shots else 0
                parts[part]["prompted"] = {
                    "prompt": self._prompts[direction],
                    "shots": system.shots,
                    "seed": seed,
                }
        return as_json(decode=self.config.decode, parts=parts)
