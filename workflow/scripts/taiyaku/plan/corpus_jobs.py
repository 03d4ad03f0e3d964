"""From one combination's settings to the jobs that import, filter and keep apart its data."""

from collections.abc import Callable

from taiyaku.config.datasets import DataSet, Split, SplitPart
from taiyaku.config.filtering import Band
from taiyaku.config.translation import Translation
from taiyaku.data.sources import Source
from taiyaku.plan.commands import Fetches, as_json, folder_name
from taiyaku.translation.corpus.cleaning import check_cleaning
from taiyaku.translation.corpus.split import DRAW_ORDER


class CorpusJobs:
    """Making one declares the jobs through `add`. Its attributes are their folders."""

    def __init__(
        self,
        config: Translation,
        add: Callable[..., str],
        fetches: Fetches,
        source_of: Callable[[DataSet], Source],
        shared_split: Split,
    ) -> None:
        """`shared_split` draws the test and dev pairs of every combination."""
        self._config, self._add, self._fetches, self._source_of = config, add, fetches, source_of
        check_cleaning(config.filter, config.languages, "translation.filter.check_languages")
        self.tunings = {tuning.name: config.finetune.for_tuning(tuning) for tuning in config.finetune.tunings}
        self.corpus = self._data(config.corpus, "corpus")
        self._similarities = self._embed()
        self._splits = {
            part: self._split(part, config.split if part == "finetune" else shared_split)
            for part in DRAW_ORDER
            if getattr(config.split, part)
        }
        self.tests = {name: self._data(data, "test") for name, data in config.test_sets.items()}
        self._guarded_tests = [
            self.tests[name] for name, data in sorted(config.test_sets.items()) if data.decontaminate
        ]
        self.filtered = self._select("select_pairs", "filtered", self._filter_band())
        self.sft = {
            tuning.name: self._sft_pairs(tuning.name, tuning.corpus_band)
            for tuning in config.finetune.tunings
        }
        self.dev = self._dev_pairs("finetune", config.finetune.dev)
        """All systems translate it, whatever a tuning chooses its checkpoint by."""
        self.pretrain_dev = []
        if dev := config.pretrain.dev:
            # A dev set that chooses nothing stays whole, as any change to it would train every model again.
            chooses = config.pretrain.keep == "best"
            self.pretrain_dev = [self._dev_pairs("pretrain", dev) if chooses else self._data(dev, "train")]

    def _data(self, data: DataSet, role: str) -> str:
        if data.split:
            return self._splits[data.split]
        source, chosen, is_corpus = self._source_of(data), self._config.filter, role == "corpus"
        name = (
            role
            if is_corpus
            else folder_name(source.label, [data.model_dump(exclude={"decontaminate"}), role])
        )
        settings = as_json(
            source=source,
            languages=self._config.languages,
            role=role,
            deduplicate=is_corpus and chosen.deduplicate,
            **({"cleaning": cleaning} if is_corpus and (cleaning := chosen.cleaning()) else {}),
        )
        downloads = self._fetches.files(source.remote_files)
        hub = [self._fetches.dataset(source.hub)] if source.hub else []
        return self._add("import_pairs", f"data/{name}", settings, downloads=downloads, hub=hub)

    def origin(self, data: DataSet) -> str:
        """Return the folder into which a training set, or the corpus that it is split from, is imported."""
        return self.corpus if data.split else self._data(data, "train")

    def _embed(self) -> list[str]:
        chosen = self._config.filter
        if not chosen.encoder:
            return []
        encoder = self._fetches.model(chosen.encoder, "translation.filter.encoder")
        shared = {
            "languages": self._config.languages,
            "pooling": chosen.encoder_pooling(),
            "shards": chosen.shards,
        }
        return [
            self._add(
                "embed",
                f"similarities/{shard}",
                as_json(shard=shard, **shared),
                corpus=[self.corpus],
                encoder=[encoder],
            )
            for shard in range(chosen.shards)
        ]

    def _filter_band(self) -> Band | None:
        chosen = self._config.filter
        return Band(min=chosen.min, max=chosen.max) if chosen.encoder else None

    def _split(self, part: SplitPart, split: Split) -> str:
        scores = self._similarities if part == "finetune" and split.finetune_from_band else []
        settings = as_json(
            languages=self._config.languages,
            split=split.model_dump(exclude={"finetune_from_band"}),
            part=part,
            **({"band": self._filter_band()} if scores else {}),
        )
        return self._add("split", f"split/{part}", settings, corpus=[self.corpus], scores=scores)

    def _guarded_dev(self, tuning: str) -> list[str]:
        """Return the sets that choose the tuning's checkpoint, and the system to recommend."""
        sets = (self.tunings[tuning].dev, self._config.finetune.dev)
        return sorted({self._data(data, "train") for data in sets if data.decontaminate})

    def _held_out(self) -> list[str]:
        """Return the sets that the corpus must share no sentence with."""
        config = self._config
        # Pairs that were split off leave the corpus whatever else is set.
        folders = set(self._splits.values())
        if config.filter.decontaminate:
            folders |= set(self._guarded_tests)
            folders |= {folder for tuning in self.tunings for folder in self._guarded_dev(tuning)}
            if config.pretrain.dev and config.pretrain.dev.decontaminate:
                folders.add(self._data(config.pretrain.dev, "train"))
        return sorted(folders)

    def _select(self, rule: str, stem: str, band: Band | None) -> str:
        settings = as_json(languages=self._config.languages, band=band)
        return self._add(
            rule, stem, settings, corpus=[self.corpus], scores=self._similarities, held_out=self._held_out()
        )

    def _sft_pairs(self, tuning: str, band: Band | None) -> str:
        sft = self.tunings[tuning]
        return self._add(
            "sft_pairs",
            f"sft/{tuning}",
            as_json(languages=self._config.languages, decontaminate=sft.decontaminate),
            train=[self._select("select_band", f"bands/{band.min}_{band.max}", band)]
            if band
            else [self._data(each, "train") for each in sft.train],
            dev=[self._data(sft.dev, "train")],
            guarded_dev=self._guarded_dev(tuning),
            tests=self._guarded_tests,
        )

    def _dev_pairs(self, section: str, data: DataSet) -> str:
        settings, dev = as_json(key=f"{section}.dev"), self._data(data, "train")
        return self._add("dev_pairs", f"dev/{section}", settings, dev=[dev], tests=self._guarded_tests)
