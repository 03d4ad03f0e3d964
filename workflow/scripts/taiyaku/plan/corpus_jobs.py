"""From one combination's settings to the jobs that import, filter and keep apart its data."""

from collections.abc import Callable, Sequence
from functools import cached_property

from taiyaku.config.base import language_pair
from taiyaku.config.datasets import DataSet, Split, SplitPart, each_set
from taiyaku.config.endpoints import Endpoint
from taiyaku.config.errors import UserError
from taiyaku.config.filtering import Band, Filter
from taiyaku.config.scoring import DEV_SET
from taiyaku.config.translation import Translation
from taiyaku.models.files.kinds import TRANSLATORS
from taiyaku.models.prompts import prompt_template
from taiyaku.plan.commands import Fetches, as_json, folder_name
from taiyaku.plan.study_data import PlannedCorpus, Resolved, StudyData
from taiyaku.plan.translators import served_decoding, wrong_model
from taiyaku.translation.corpus.split import DRAW_ORDER


def _band(chosen: Filter) -> Band | None:
    return Band(min=chosen.min, max=chosen.max) if chosen.encoder else None


def _import(
    add: Callable[..., str], fetches: Fetches, stem: str, data: Resolved, role: str, **settings: object
) -> str:
    source = data.source
    return add(
        "import_pairs",
        f"data/{stem}",
        as_json(
            {"source": source, "languages": data.languages, "role": role, "deduplicate": False} | settings
        ),
        downloads=fetches.files(source.remote_files),
        hub=[fetches.dataset(source.hub)] if source.hub else [],
        translated=[],
    )


class OneCorpus:
    """Asking for a folder declares the job that makes it, so a corpus that nothing uses costs nothing."""

    def __init__(
        self,
        config: Translation,
        planned: PlannedCorpus,
        data: StudyData,
        add: Callable[..., str],
        fetches: Fetches,
    ) -> None:
        self.planned, self._config, self._add, self._fetches = planned, config, add, fetches
        self._data = data[planned.entry.data]
        # The first has the folders of a study with one corpus, so that adding another imports nothing again.
        self._suffix = "" if planned is data.corpora(config)[0] else f".{planned.name}"
        self._named = {"name": planned.name} if len(config.named_corpora) > 1 else {}

    @cached_property
    def imported(self) -> str:
        chosen, synthesis, stem = self.planned.filter, self.planned.entry.translate, f"corpus{self._suffix}"
        settings = {"deduplicate": chosen.deduplicate} | ({"cleaning": c} if (c := chosen.cleaning()) else {})
        if not synthesis:
            return _import(self._add, self._fetches, stem, self._data, "corpus", **settings)
        text = _import(
            self._add,
            self._fetches,
            f"text{self._suffix}",
            self._data,
            "corpus",
            deduplicate=chosen.deduplicate,
        )
        key, direction = f"{self.planned.key}.translate", f"{self._data.languages[0]}-{synthesis.into}"
        model = self._fetches.model(synthesis.model, f"{key}.model", TRANSLATORS)
        if problem := wrong_model(self._fetches, synthesis.model, direction, synthesis.prefix):
            raise UserError(f"{key}.model: {problem}")
        served = isinstance(synthesis.model, Endpoint)
        shared = synthesis.model_dump(include={"prefix", "shards"}) | {
            "decode": served_decoding(synthesis.decode, f"{key}.decode") if served else synthesis.decode,
            "direction": direction,
            "prompt": prompt_template(*language_pair(direction), self._config.prompts),
            "trust": [check for check in self.planned.entry.trust if check == "languages"],
        }
        shards = [
            self._add(
                "synthesise_served" if served else "synthesise",
                f"synthetic/{shard}{self._suffix}",
                as_json(shard=shard, **shared),
                text=[text],
                model=[model],
            )
            for shard in range(synthesis.shards)
        ]
        described = as_json(
            source=self._data.source,
            languages=self.planned.languages,
            role="corpus",
            synthesis=f"translated into {synthesis.into} by {synthesis.model}",
            **settings,
        )
        return self._add("import_pairs", f"data/{stem}", described, downloads=[], hub=[], translated=shards)

    @cached_property
    def _similarities(self) -> list[str]:
        chosen = self.planned.filter
        if not chosen.encoder:
            return []
        key = self.planned.key if "encoder" in self.planned.entry.filter else "translation"
        encoder = self._fetches.model(chosen.encoder, f"{key}.filter.encoder")
        shared = {
            "languages": self.planned.languages,
            "pooling": chosen.encoder_pooling(),
            "shards": chosen.shards,
            **chosen.model_dump(include={"precision"}),
        }
        return [
            self._add(
                "embed",
                f"similarities/{shard}{self._suffix}",
                as_json(shard=shard, **shared),
                corpus=[self.imported],
                encoder=[encoder],
            )
            for shard in range(chosen.shards)
        ]

    def split(self, part: SplitPart, split: Split) -> str:
        scores = self._similarities if part == "finetune" and split.finetune_from_band else []
        settings = as_json(
            languages=self.planned.languages,
            split=split.model_dump(exclude={"finetune_from_band", "corpora"}),
            part=part,
            **({"band": _band(self.planned.filter)} if scores else {}),
            **self._named,
        )
        stem = "held-out" if self.planned.kind == "monolingual" else part
        return self._add(
            "split", f"split/{stem}{self._suffix}", settings, corpus=[self.imported], scores=scores
        )

    def select(
        self, band: Band | None, held_out: Sequence[str], earlier: Sequence[str], use: str = ""
    ) -> str:
        """Keep what is in a tuning's band, or else in the filter's. `use` names a further selection."""
        rule, stem = ("select_band", f"bands/{band.min}_{band.max}") if band else ("select_pairs", "filtered")
        if band and not self._similarities:
            raise UserError(f"{self.planned.key}.filter: a tuning's `corpus_band` needs an encoder here")
        return self._add(
            rule,
            stem + self._suffix + use,
            as_json(
                languages=self.planned.languages,
                band=band or _band(self.planned.filter),
                **{key: name + use for key, name in self._named.items()},
            ),
            corpus=[self.imported],
            scores=self._similarities,
            held_out=held_out,
            earlier=earlier,
        )


def _may_share_pairs(one: PlannedCorpus, other: PlannedCorpus) -> bool:
    return one.languages == other.languages or len(set(one.languages) & set(other.languages)) > 1


class CorpusJobs:
    """Making one declares the jobs through `add`. Its attributes are their folders."""

    def __init__(
        self,
        config: Translation,
        add: Callable[..., str],
        fetches: Fetches,
        data: StudyData,
        shared_split: Split,
    ) -> None:
        """`shared_split` draws the test and dev pairs of every combination."""
        self._config, self._add, self._fetches, self._sets = config, add, fetches, data
        self.tunings = {tuning.name: config.sft(tuning) for tuning in config.tunings}
        self._corpora = {
            each.name: OneCorpus(config, each, data, add, fetches) for each in data.corpora(config)
        }
        self.mixture = [self._corpora[each.name] for each in data.mixture(config)]
        self._split_from = [self._corpora[each.name] for each in data.split_from(config)]
        self._splits = {
            part: self._united(
                f"split-{part}",
                [
                    each.split(part, config.split if part == "finetune" else shared_split)
                    for each in self._split_from
                ],
            )
            for part in DRAW_ORDER
            if getattr(config.split, part)
        }
        # Also of a corpus whose share is 0, as a sweep asks what leaving it out does to its text.
        self._texts = {
            name: each.split("dev", Split(dev=each.planned.entry.held_out, seed=shared_split.seed))
            for name, each in self._corpora.items()
            if each.planned.kind == "monolingual" and each.planned.entry.held_out
        }
        self.tests = {name: self._data(data, "test") for name, data in config.test_sets.items()}
        self._guarded_tests = [
            self.tests[name] for name, data in sorted(config.test_sets.items()) if data.decontaminate
        ]
        self.filtered = list(self._select(self.mixture, None).values())
        self.sft = {
            tuning.name: self._sft_pairs(tuning.name, tuning.corpus_band) for tuning in config.tunings
        }
        self.dev = {DEV_SET: self._dev_pairs("finetune", config.finetune.dev)} if config.finetune else {}
        """All the study's own systems translate it, whatever a tuning chooses its checkpoint by."""
        self.held_out_texts = self.dev | self._texts
        """What the loss before and after pre-training is measured on."""
        self.pretrain_dev = []
        if dev := config.pretrain.dev:
            # A dev set that chooses nothing stays whole, as any change to it would train every model again.
            chooses = config.pretrain.keep == "best"
            self.pretrain_dev = [self._dev_pairs("pretrain", dev) if chooses else self._whole(dev)]

    @property
    def training_text(self) -> list[str]:
        """The imports that a starting model's tokenizer must be able to write."""
        sft = (folder for each in self.tunings.values() for folder in self.origins(each.train))
        return [corpus.imported for corpus in self.mixture] or list(sft)

    @property
    def human_corpora(self) -> list[OneCorpus]:
        """A small model learns from these whatever their shares, so that a sweep of those starts from one."""
        return [each for each in self._corpora.values() if each.planned.kind != "synthetic"]

    def human_text(self) -> list[str]:
        return list(self._select(self.human_corpora, None, for_small_model=True).values())

    def _united(self, name: str, folders: Sequence[str]) -> str:
        if len(folders) == 1:
            return folders[0]
        return self._add("unite", f"united/{name}", as_json(languages=self._config.languages), sets=folders)

    def _data(self, data: DataSet, role: str) -> str:
        if data.split:
            return self._splits[data.split]
        resolved = self._sets[data]
        identity = [data.model_dump(exclude={"decontaminate", "directions"}), role]
        return _import(self._add, self._fetches, folder_name(resolved.source.label, identity), resolved, role)

    def _whole(self, sets: DataSet | list[DataSet]) -> str:
        name = folder_name("dev", [each.model_dump(exclude={"decontaminate"}) for each in each_set(sets)])
        return self._united(name, [self._data(each, "train") for each in each_set(sets)])

    def origins(self, sets: DataSet | list[DataSet]) -> list[str]:
        """Return the imports of training sets, or of the corpora that they are split from."""
        folders = (
            folder
            for data in each_set(sets)
            for folder in (
                [each.imported for each in self._split_from] if data.split else [self._data(data, "train")]
            )
        )
        return list(dict.fromkeys(folders))

    def _guarded(self, *sets: DataSet | list[DataSet] | None) -> set[str]:
        return {
            self._data(data, "train")
            for each in sets
            if each
            for data in each_set(each)
            if data.decontaminate
        }

    def _guarded_dev(self, tuning: str) -> list[str]:
        """Return the sets that choose the tuning's checkpoint, and the system to recommend."""
        return sorted(self._guarded(self.tunings[tuning].dev, self._config.dev_sets))

    @cached_property
    def _guarded_sets(self) -> set[str]:
        dev = self._guarded(self._config.pretrain.dev).union(*map(self._guarded_dev, self.tunings))
        texts = (
            folder for name, folder in self._texts.items() if self._corpora[name].planned.entry.decontaminate
        )
        return {*self._guarded_tests, *dev, *texts}

    def _held_out(self, corpus: PlannedCorpus) -> list[str]:
        """Return the sets that the corpus must share no sentence with."""
        # What was split off leaves the corpus whatever else is set.
        folders = {*self._splits.values(), *filter(None, [self._texts.get(corpus.name)])}
        return sorted(folders | (self._guarded_sets if corpus.filter.decontaminate else set()))

    def _select(
        self, corpora: Sequence[OneCorpus], band: Band | None, *, for_small_model: bool = False
    ) -> dict[OneCorpus, str]:
        selected: dict[OneCorpus, str] = {}
        unsteady = {
            each for each in corpora if for_small_model and self._sets.ever_left_out(each.planned.name)
        }
        for corpus in corpora:
            planned = corpus.planned
            earlier = [
                each
                for each in selected
                if planned.filter.deduplicate and _may_share_pairs(each.planned, planned)
            ]
            # In a mixture it keeps the pairs of a corpus that is left out, and here it never does.
            apart = not unsteady.isdisjoint(earlier)
            unsteady.update([corpus] * apart)
            folders = [selected[each] for each in earlier]
            selected[corpus] = corpus.select(band, self._held_out(planned), folders, ".small_model" * apart)
        return selected

    @property
    def paired(self) -> list[OneCorpus]:
        return [each for each in self.mixture if each.planned.kind != "monolingual"]

    def _sft_pairs(self, tuning: str, band: Band | None) -> str:
        sft = self.tunings[tuning]
        return self._add(
            "sft_pairs",
            f"sft/{tuning}",
            as_json(languages=self._config.languages, decontaminate=sft.decontaminate),
            train=list(self._select(self.paired, band).values())
            if band
            else [self._data(each, "train") for each in sft.train],
            dev=[self._whole(sft.dev)],
            guarded_dev=self._guarded_dev(tuning),
            tests=self._guarded_tests,
        )

    def _dev_pairs(self, section: str, sets: DataSet | list[DataSet]) -> str:
        settings = as_json(key=f"{section}.dev")
        return self._add(
            "dev_pairs", f"dev/{section}", settings, dev=[self._whole(sets)], tests=self._guarded_tests
        )
