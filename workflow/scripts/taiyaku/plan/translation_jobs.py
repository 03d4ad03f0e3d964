"""From the `translation` section to the inputs and settings of each job. Rules only wire these together."""

import posixpath

from taiyaku.config.datasets import DataSet
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Band
from taiyaku.config.pretraining import ORIGINAL
from taiyaku.config.scoring import BASELINE, DEV_SET, Statistics
from taiyaku.config.systems import UNTUNED
from taiyaku.config.training import Training, adapter_settings
from taiyaku.config.translation import Translation
from taiyaku.data.digests import digest_path
from taiyaku.data.sources import Source, resolve
from taiyaku.plan.baseline_jobs import BaselineJobs
from taiyaku.plan.commands import ROOT, Fetches, as_json, folder_name
from taiyaku.translation.corpus.cleaning import check_cleaning
from taiyaku.translation.scoring.fetch_comet import comet_source
from taiyaku.translation.scoring.ngrams import check_bleu_tokenizer
from taiyaku.translation.sentence_tokens import joinable_templates
from taiyaku.translation.training.prompts import prompt_template

COMET_PROJECT = ROOT / "envs" / "comet"


def _loop_settings(settings: Training) -> dict[str, object]:
    return settings.model_dump(include=set(Training.model_fields))


class TranslationJobs:
    """Making one checks all that can be checked before a job starts."""

    def __init__(self, config: Translation, statistics: Statistics, results: str, fetches: Fetches) -> None:
        self._config, self._statistics, self._fetches = config, statistics, fetches
        self.folder = f"{results}/translation"
        self._sources: dict[str, Source] = {
            data.model_dump_json(): resolve(data, config.languages, f"translation.{key}")
            for key, data in config.data_sets()
            if not data.split
        }
        self._imports: dict[str, tuple[Source, str]] = {}

        self.formats = config.compared_formats
        self._methods = {tuning.name: tuning.method for tuning in config.finetune.tunings}
        self.tunings = {tuning.name: config.finetune.for_tuning(tuning) for tuning in config.finetune.tunings}
        self.systems = [
            f"{name}.{tuning.name}"
            for tuning in config.finetune.tunings
            for name in self.formats
            if name in (tuning.formats or self.formats)
        ]
        self._bands: dict[str, Band] = {}
        self._prompts = {
            direction: prompt_template(direction.split("-")[0], direction.split("-")[1], config.prompts)
            for direction in config.directions
        }
        for language in config.languages if "bleu" in config.metrics else []:
            try:
                check_bleu_tokenizer(config.bleu_tokenizer.get(language), language)
            except UserError as error:
                raise UserError(f"translation.bleu_tokenizer.{language}: {error}") from None

        check_cleaning(config.filter, config.languages, "translation.filter.check_languages")
        encoder = config.filter.encoder
        self.encoder = [fetches.model(encoder, "translation.filter.encoder")] if encoder else []
        self.shards = range(config.filter.shards if encoder else 0)
        self.base = (
            f"{self.folder}/small_model"
            if config.small_model
            else fetches.model(config.model, "translation.model")
        )
        self.corpus = self._data(config.corpus, "corpus")
        self._whole_pretrain_dev = [self._data(config.pretrain.dev, "train")] if config.pretrain.dev else []
        self._tests = {name: self._data(data, "test") for name, data in config.test_sets.items()}
        self._sft_train = {
            tuning.name: [self._band(tuning.corpus_band)]
            if tuning.corpus_band
            else [self._data(each, "train") for each in self.tunings[tuning.name].train]
            for tuning in config.finetune.tunings
        }
        self._sft_dev = {name: self._data(sft.dev, "train") for name, sft in self.tunings.items()}
        self._choosing_sets = {"finetune": self._data(config.finetune.dev, "train")}
        self.pretrain_dev = self._whole_pretrain_dev
        # A dev set that chooses nothing stays whole, as any change to it would train every model again.
        if config.pretrain.keep == "best":
            self._choosing_sets["pretrain"] = self._whole_pretrain_dev[0]
            self.pretrain_dev = [f"{self.folder}/dev/pretrain"]
        self.dev_folders = [f"{self.folder}/dev/{section}" for section in self._choosing_sets]
        # All systems translate the same dev set, whatever a tuning chooses its checkpoint by.
        self._decoded_sets = self._tests | {DEV_SET: f"{self.folder}/dev/finetune"}

        self.comet_model = (
            comet_source(config.comet.model, "translation.comet.model") if "comet" in config.metrics else None
        )
        self._tested_directions = [
            way for way in config.directions if any(way in self._directions(name) for name in self.tunings)
        ]
        self.baseline = (
            BaselineJobs(config.baseline, self._tested_directions, self._tests, self.folder, fetches)
            if config.baseline
            else None
        )
        self.scored = [
            *([BASELINE] if self.baseline else []),
            *(config.untuned.systems if config.untuned else []),
            *self.systems,
        ]

    def _data(self, data: DataSet, role: str) -> str:
        """Return the folder that will hold a data set's pairs."""
        if data.split:
            return f"{self.folder}/split/{data.split}"
        source = self._sources[data.model_dump_json()]
        name = (
            "corpus"
            if role == "corpus"
            else folder_name(source.label, [data.model_dump(exclude={"decontaminate"}), role])
        )
        self._imports[name] = source, role
        self._fetches.files(source.remote_files)
        return f"{self.folder}/data/{name}"

    def origin(self, data: DataSet) -> str:
        """Return the folder into which a training set, or the corpus that it is split from, is imported."""
        return self.corpus if data.split else self._data(data, "train")

    def _band(self, band: Band) -> str:
        """Return the folder that will hold the corpus's pairs in a band."""
        self._bands[name := f"{band.min}_{band.max}"] = band
        return f"{self.folder}/bands/{name}"

    @property
    def config(self) -> Translation:
        return self._config

    @property
    def test_folders(self) -> dict[str, str]:
        """The folder that will hold each test set's pairs, by name."""
        return self._tests

    def downloads(self, data: str) -> list[str]:
        return self._fetches.files(self._imports[data][0].remote_files)

    def import_pairs(self, data: str) -> str:
        source, role = self._imports[data]
        deduplicate = role == "corpus" and self._config.filter.deduplicate
        cleaning = self._config.filter.cleaning() if role == "corpus" else None
        settings = {
            "source": source,
            "languages": self._config.languages,
            "role": role,
            "deduplicate": deduplicate,
        }
        return as_json(settings | ({"cleaning": cleaning} if cleaning else {}))

    def _filter_band(self) -> Band | None:
        chosen = self._config.filter
        return Band(min=chosen.min, max=chosen.max) if chosen.encoder else None

    def split_similarities(self, part: str) -> list[str]:
        banded = part == "finetune" and self._config.split.finetune_from_band
        return [f"{self.folder}/similarities/{shard}" for shard in self.shards] if banded else []

    def split(self, part: str) -> str:
        band = {"band": self._filter_band()} if self.split_similarities(part) else {}
        sizes = self._config.split.model_dump(exclude={"finetune_from_band"})
        return as_json(languages=self._config.languages, split=sizes, part=part, **band)

    def embed(self, shard: str) -> str:
        chosen = self._config.filter
        return as_json(
            languages=self._config.languages,
            pooling=chosen.encoder_pooling(),
            shard=int(shard),
            shards=chosen.shards,
        )

    def _guarded_tests(self) -> list[str]:
        return [
            self._tests[name] for name, data in sorted(self._config.test_sets.items()) if data.decontaminate
        ]

    def _guarded_dev(self, tuning: str) -> list[str]:
        """Return the sets that choose the tuning's checkpoint, and the system to recommend."""
        sets = (self.tunings[tuning].dev, self._config.finetune.dev)
        return sorted({self._data(data, "train") for data in sets if data.decontaminate})

    def held_out(self) -> list[str]:
        """Return the sets that the corpus must share no sentence with."""
        config = self._config
        # Pairs that were split off leave the corpus whatever else is set.
        folders = {
            f"{self.folder}/split/{part}"
            for part in ("test", "dev", "finetune")
            if getattr(config.split, part)
        }
        if config.filter.decontaminate:
            folders |= set(self._guarded_tests())
            folders |= {folder for tuning in self.tunings for folder in self._guarded_dev(tuning)}
            if config.pretrain.dev and config.pretrain.dev.decontaminate:
                folders |= set(self._whole_pretrain_dev)
        return sorted(folders)

    def select_pairs(self) -> str:
        return as_json(languages=self._config.languages, band=self._filter_band())

    def languages_only(self) -> str:
        return as_json(languages=self._config.languages)

    def overlap(self) -> str:
        return as_json(languages=self._config.languages, sets=sorted(self._tests), tunings=list(self.tunings))

    def select_band(self, name: str) -> str:
        return as_json(languages=self._config.languages, band=self._bands[name])

    def small_model(self) -> str:
        return as_json(
            languages=self._config.languages, model=self._config.small_model, seed=self._config.seed
        )

    def sentence_tokens(self, name: str) -> list[str]:
        """Return the tokens that formats share, if they could serve this one."""
        templates = {each for share in self._config.known_formats[name].documents for each in share.templates}
        # A small model's own tokenizer is not of a kind whose sentences can be tokenised apart.
        is_served = (
            templates <= joinable_templates(self._config.languages).keys() and not self._config.small_model
        )
        return [f"{self.folder}/tokenised"] if is_served else []

    def pack(self, name: str) -> str:
        config = self._config
        documents = config.known_formats[name].documents
        return as_json(
            languages=config.languages,
            documents=documents,
            block_size=config.pretrain.block_size,
            seed=config.seed,
        )

    def pretrained(self, name: str) -> str:
        return self.base if name == ORIGINAL else f"{self.folder}/pretrained/{name}"

    def parent(self, name: str) -> str:
        return self.pretrained(self._config.known_formats[name].parent or ORIGINAL)

    def pretrain(self, name: str) -> str:
        chosen, start = self._config.pretrain, self.parent(name)
        base = posixpath.relpath(start, self.pretrained(name))
        # Stored work is found by its settings, so these are left out unless they are used.
        optional = {
            "adapter": adapter_settings(chosen.method, chosen.lora, base),
            "max_tokens": chosen.max_tokens,
        }
        return as_json(
            training=_loop_settings(chosen),
            seed=self._config.seed,
            continues=start != self.base,
            **{key: value for key, value in optional.items() if value},
        )

    def sft_sets(self, tuning: str) -> dict[str, list[str]]:
        return {
            "train": self._sft_train[tuning],
            "dev": [self._sft_dev[tuning]],
            "guarded_dev": self._guarded_dev(tuning),
            "tests": self._guarded_tests(),
        }

    def sft_pairs(self, tuning: str) -> str:
        return as_json(languages=self._config.languages, decontaminate=self.tunings[tuning].decontaminate)

    def dev_sets(self, section: str) -> dict[str, list[str]]:
        return {"dev": [self._choosing_sets[section]], "tests": self._guarded_tests()}

    def dev_pairs(self, section: str) -> str:
        return as_json(key=f"{section}.dev")

    def _directions(self, tuning: str) -> list[str]:
        return self.tunings[tuning].directions or self._config.directions

    def finetune(self, name: str, tuning: str) -> str:
        sft = self.tunings[tuning]
        base = posixpath.relpath(self.pretrained(name), f"{self.folder}/models/{name}.{tuning}")
        return as_json(
            training=_loop_settings(sft),
            prompts={direction: self._prompts[direction] for direction in self._directions(tuning)},
            max_length=sft.max_length,
            seed=self._config.seed,
            adapter=adapter_settings(self._methods[tuning], sft.lora, base),
        )

    def _decodings(self, system: str) -> list[tuple[str, str, str]]:
        """Return the name, test set and direction of each part of a decoding job, in the runner's order."""
        kind, _, tuning = system.partition(".")
        directions = self._tested_directions if kind == UNTUNED else self._directions(tuning)
        return sorted((f"{name}.{way}", name, way) for name in self._decoded_sets for way in directions)

    def test_sets(self, system: str) -> list[str]:
        return [self._decoded_sets[name] for _, name, _ in self._decodings(system)]

    def _decoded_parts(self, system: str) -> dict[str, dict[str, object]]:
        return {
            part: {"direction": direction} | ({"dev": True} if name == DEV_SET else {})
            for part, name, direction in self._decodings(system)
        }

    def translate(self, system: str) -> str:
        return as_json(decode=self._config.decode, parts=self._decoded_parts(system))

    def shot_pairs(self, shots: int) -> list[str]:
        """Return the pairs that examples are drawn from: those of the first tuning."""
        return [f"{self.folder}/sft/{next(iter(self.tunings))}"] if shots else []

    def translate_untuned(self, shots: int) -> str:
        parts = {
            name: part | {"prompt": self._prompts[str(part["direction"])]}
            for name, part in self._decoded_parts(f"{UNTUNED}.{shots}-shot").items()
        }
        seed = self._config.seed if shots else 0
        return as_json(decode=self._config.decode, shots=shots, seed=seed, parts=parts)

    def comet_environment(self) -> str:
        return as_json(digest=digest_path(COMET_PROJECT))

    def fetch_comet(self) -> str:
        return as_json(self.comet_model)

    def _parts(self, system: str) -> list[str]:
        if self.baseline and system == BASELINE:
            return list(self.baseline.parts)
        return [part for part, _, _ in self._decodings(system)]

    def output_parts(self, system: str) -> list[str]:
        return [f"{self.folder}/outputs/{system}/{part}" for part in self._parts(system)]

    def comet(self, system: str) -> str:
        return as_json(name=self._config.comet.model, parts={part: {} for part in self._parts(system)})

    def comet_scores(self, system: str) -> list[str]:
        return [f"{self.folder}/comet/{system}"] if self.comet_model else []

    def measure(self) -> str:
        return as_json(metrics=self._config.metrics, bleu_tokenizer=self._config.bleu_tokenizer)

    def unguarded_tests(self) -> dict[str, str]:
        """Return the folders, by name, of the test sets that may overlap the training data."""
        return {name: self._tests[name] for name in self._config.unguarded_tests}

    def seen(self) -> list[str]:
        return [f"{self.folder}/seen"] if self.unguarded_tests() else []

    def find_seen(self) -> str:
        return as_json(languages=self._config.languages, sets=list(self.unguarded_tests()))

    def compare(self) -> str:
        return as_json(systems=self.scored, statistics=self._statistics)

    def warning_folders(self) -> list[str]:
        """Return the outputs, beside the corpus, whose records may warn of dropped or odd data."""
        return [
            *(f"{self.folder}/data/{name}" for name in sorted(self._imports) if name != "corpus"),
            *(f"{self.folder}/sft/{tuning}" for tuning in self.tunings),
            *self.dev_folders,
            *(f"{self.folder}/models/{system}" for system in self.systems),
            *self.seen(),
            *(self.baseline.converted if self.baseline else []),
        ]

    def table(self) -> str:
        return as_json(formats=self.formats)
