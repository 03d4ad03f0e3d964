"""From the `translation` section to the jobs that import, filter and keep apart its data."""

from taiyaku.config.datasets import DataSet
from taiyaku.config.filtering import Band
from taiyaku.config.translation import Translation
from taiyaku.data.sources import Source, resolve
from taiyaku.plan.commands import Fetches, as_json, folder_name
from taiyaku.translation.corpus.cleaning import check_cleaning


class CorpusJobs:
    def __init__(self, config: Translation, folder: str, fetches: Fetches) -> None:
        self._config, self.folder, self._fetches = config, folder, fetches
        self._sources: dict[str, Source] = {
            data.model_dump_json(): resolve(data, config.languages, f"translation.{key}")
            for key, data in config.data_sets()
            if not data.split
        }
        self._imports: dict[str, tuple[Source, str]] = {}

        self._bands: dict[str, Band] = {}
        self.tunings = {tuning.name: config.finetune.for_tuning(tuning) for tuning in config.finetune.tunings}
        check_cleaning(config.filter, config.languages, "translation.filter.check_languages")
        encoder = config.filter.encoder
        self.encoder = [fetches.model(encoder, "translation.filter.encoder")] if encoder else []
        self.shards = range(config.filter.shards if encoder else 0)
        self.corpus = self._data(config.corpus, "corpus")
        self._whole_pretrain_dev = [self._data(config.pretrain.dev, "train")] if config.pretrain.dev else []
        self.tests = {name: self._data(data, "test") for name, data in config.test_sets.items()}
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
            self.tests[name] for name, data in sorted(self._config.test_sets.items()) if data.decontaminate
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
        return as_json(languages=self._config.languages, sets=sorted(self.tests), tunings=list(self.tunings))

    def select_band(self, name: str) -> str:
        return as_json(languages=self._config.languages, band=self._bands[name])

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

    def unguarded_tests(self) -> dict[str, str]:
        """Return the folders, by name, of the test sets that may overlap the training data."""
        return {name: self.tests[name] for name in self._config.unguarded_tests}

    def prepared(self) -> list[str]:
        """Return the folders of all data beside the corpus."""
        return [
            *(f"{self.folder}/data/{name}" for name in sorted(self._imports) if name != "corpus"),
            *(f"{self.folder}/sft/{tuning}" for tuning in self.tunings),
            *self.dev_folders,
        ]
