"""The `translation` section of a config."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from taiyaku.config.base import (
    Language,
    Name,
    Settings,
    WholeNumber,
    hub_directions,
    hub_sides,
    placeholders,
)
from taiyaku.config.corpora import CorpusEntry, check_shares
from taiyaku.config.datasets import DataSet, Split, each_set
from taiyaku.config.decoding import Decode
from taiyaku.config.endpoints import LocalModel
from taiyaku.config.errors import all_checked
from taiyaku.config.filtering import Filter
from taiyaku.config.outside import Outside, outside_key
from taiyaku.config.pretraining import ORIGINAL, Format, Pretrain, built_in_formats
from taiyaku.config.scoring import BASELINE, DEFAULT_METRICS, Comet
from taiyaku.config.sweeps import Level, Sweep
from taiyaku.config.systems import UNTUNED, System, Untuned
from taiyaku.config.training import SmallModel
from taiyaku.config.tunings import Finetune, NamedTuning, Sft, Tuning

MOST_LANGUAGES, MOST_CORPORA, MOST_OTHERS = 100, 500, 100

OF_A_CORPUS = ("small_model", "temperature", "split", "filter", "pretrain")


def _require_distinct(names: Iterable[str], key: str) -> None:
    # Names become folders, and some file systems ignore case.
    for name, count in Counter(name.lower() for name in names).items():
        if count > 1:
            raise ValueError(f"{key}: {name} is listed twice")


def _keyed(key: str, sets: DataSet | list[DataSet] | None) -> Iterator[tuple[str, DataSet]]:
    if isinstance(sets, DataSet):
        yield key, sets
    else:
        yield from ((f"{key}[{number}]", each) for number, each in enumerate(sets or []))


class Translation(Settings):
    languages: tuple[Language, ...] = Field(max_length=MOST_LANGUAGES)
    """Two or more language codes, without hyphens (`pt_BR`). The first is the hub."""
    model: LocalModel = "rinna/bilingual-gpt-neox-4b"
    """The causal language model to start from, as a hub id or a folder."""
    small_model: SmallModel | None = None
    """In place of `model`: train a small one, and its tokenizer, on the corpus's single sentences. It has
    no dev data, so leave out its `evaluations` and `keep`."""
    max_unknown: float = Field(0.05, ge=0, le=1)
    """A run stops before training if the model's tokenizer cannot write a larger share of a language."""
    corpus: DataSet | None = None
    """The parallel text for continued pre-training, if it is one data set. SFT needs none."""
    corpora: dict[Name, CorpusEntry] = Field({}, max_length=MOST_CORPORA)
    """In place of `corpus`: [several](../how-to/mixtures.md), by name. Each is a data set, which may also
    have these keys."""
    temperature: float = Field(1.0, ge=1)
    """Evens out languages: each gets tokens in proportion to its amount of text to the power 1 / this."""
    split: Split = Split()
    """Pairs held out from the corpus. A data set written as `{split: test}` is that part of them."""
    filter: Filter = Filter()
    """Which pairs of the corpus are kept."""
    formats: list[Format] | None = Field(None, min_length=1)
    """The formats to compare. By default, `original` and, with a corpus, the paper's five."""
    pretrain: Pretrain = Pretrain()
    """Continued pre-training."""
    finetune: Finetune | None = None
    """Supervised fine-tuning. Without it, the study trains nothing."""
    prompts: dict[str, str] = Field({})
    """Templates by direction, with `{source}` and a final `{target}`. By default, the paper's."""
    decode: Decode = Decode()
    """Decoding of the test sets."""
    test_sets: dict[Name, DataSet] = Field(min_length=1)
    """The test sets, by name."""
    metrics: list[str] = Field(list(DEFAULT_METRICS), min_length=1)
    """The scores to report, of `bleu`, `chrf` and `comet`. The rates of faults are always reported."""
    bleu_tokenizer: dict[Language, str] = Field({})
    """sacreBLEU's tokenizer by target language, as in `{ja: char}`. By default it follows the script."""
    comet: Comet = Comet()
    """The model behind the metric `comet`."""
    baseline: Outside | None = None
    """The [outside system](baselines.md) that the tables' marks compare with, such as `jparacrawl/big`."""
    others: dict[Name, Outside] = Field({}, max_length=MOST_OTHERS)
    """More outside systems by name, each with the keys of `baseline`. Every system is tested against each."""
    untuned: Untuned | None = None
    """Also prompt the starting model as it is, zero-shot or few-shot, as in `{shots: [0, 5]}`. A study of SFT
    without a corpus does so zero-shot, unless this is `null`."""
    seed: list[Annotated[WholeNumber, Field(ge=0, lt=2**32)]] = Field([0], min_length=1, max_length=100)
    """The seed of shuffling, new weights and dropout, or [several](../how-to/seeds.md), each of which repeats
    pre-training and SFT. The first also serves `small_model` and the examples of `untuned`."""
    vary: dict[str, Any] = Field({})
    """Keys of this section, each with [several values](../how-to/sweeps.md), as in
    `{pretrain.learning_rate: [1e-4, 3e-4]}`. Every combination is run."""

    _sweep: Sweep | None = PrivateAttr(None)

    @property
    def combinations(self) -> dict[tuple[str, ...], "Translation"]:
        """The settings of each, by its labels. Beside `vary`, this section's own are those of the first."""
        return self._sweep.combinations if self._sweep else {(): self}

    @property
    def levels(self) -> dict[str, list[Level]]:
        """The values of each varied key."""
        return self._sweep.levels if self._sweep else {}

    @property
    def directions(self) -> list[str]:
        """All from and to the hub. The plan knows which of them have data."""
        return hub_directions(self.languages)

    @property
    def means(self) -> list[str]:
        """The directions that stand for means over the other languages, if there are several of those."""
        return list(hub_sides(self.languages)) if len(self.languages) > 2 else []

    @property
    def named_corpora(self) -> dict[str, CorpusEntry]:
        return {"corpus": CorpusEntry.model_construct(**dict(self.corpus))} if self.corpus else self.corpora

    @property
    def measures_losses(self) -> bool:
        """A study of one corpus in two languages is spared the jobs, as it has no other text to forget."""
        return bool(self.means) or any(len(each.corpora) > 1 for each in self.combinations.values())

    def corpus_key(self, name: str) -> str:
        return "corpus" if self.corpus else f"corpora.{name}"

    @property
    def compared_formats(self) -> list[str]:
        if not self.named_corpora:
            return [ORIGINAL] if self.finetune else []
        return [entry.name for entry in self.formats or list(built_in_formats(self.languages).values())[:6]]

    @property
    def tunings(self) -> list[Tuning]:
        return self.finetune.tunings if self.finetune else []

    def sft(self, tuning: NamedTuning) -> Sft:
        assert self.finetune
        return self.finetune.for_tuning(tuning)

    @property
    def dev_sets(self) -> list[DataSet]:
        """What the study's own systems are ranked on."""
        return each_set(self.finetune.dev) if self.finetune else []

    @property
    def untuned_shots(self) -> list[int]:
        if self.untuned:
            return sorted(set(self.untuned.shots))
        # With no formats to compare, the question is what SFT adds.
        implied = self.finetune and not self.named_corpora and "untuned" not in self.model_fields_set
        return [0] if implied else []

    @property
    def uses_model(self) -> bool:
        return bool(self.finetune or self.untuned)

    @property
    def outside(self) -> dict[str, Outside]:
        return ({BASELINE: self.baseline} if self.baseline else {}) | self.others

    @property
    def known_formats(self) -> dict[str, Format]:
        """All that have a definition. A parent is trained even if it is not compared."""
        return dict(built_in_formats(self.languages)) | {
            entry.name: entry for entry in self.formats or [] if entry.documents
        }

    def pretrainings(self, name: str | None) -> list[str]:
        """Return the formats that a model of this one was pre-trained on, the earliest first."""
        if name is None or name == ORIGINAL:
            return []
        return [*self.pretrainings(self.known_formats[name].parent), name]

    @property
    def pretrained_formats(self) -> list[str]:
        """Those that are trained: the compared ones, and their parents."""
        return list(dict.fromkeys(name for each in self.compared_formats for name in self.pretrainings(each)))

    @property
    def systems(self) -> list[System]:
        """Those of one combination, in the order of the tables."""
        return [
            *(System(outside=name) for name in self.outside),
            *(System(shots=shots) for shots in self.untuned_shots),
            *(
                System(format=name, tuning=tuning.name)
                for tuning in self.tunings
                for name in self.compared_formats
                if name in (tuning.formats or self.compared_formats)
            ),
        ]

    @property
    def unguarded_tests(self) -> list[str]:
        """The names of the test sets that the training data may overlap."""
        guarding = all(
            all(entry.own_filter(each.filter).decontaminate for entry in each.named_corpora.values())
            and all(each.sft(tuning).decontaminate for tuning in each.tunings)
            for each in self.combinations.values()
        )
        tested = self.test_sets.items() if self.finetune else []
        return sorted(name for name, data in tested if not (guarding and data.decontaminate))

    def data_sets(self) -> Iterator[tuple[str, DataSet]]:
        """Yield every data set with its key."""
        yield from ((self.corpus_key(name), entry.data) for name, entry in self.named_corpora.items())
        yield from _keyed("pretrain.dev", self.pretrain.dev)
        tunings = {f"finetune.tunings[{number}]": each for number, each in enumerate(self.tunings)}
        for key, holder in ({"finetune": self.finetune} | tunings).items() if self.finetune else []:
            yield from _keyed(f"{key}.train", holder.train)
            yield from _keyed(f"{key}.dev", holder.dev)
        yield from ((f"test_sets.{name}", each) for name, each in self.test_sets.items())

    @field_validator("bleu_tokenizer", mode="before")
    @classmethod
    def _by_language(cls, value: object) -> object:
        if isinstance(value, str):
            raise ValueError(f"say which target language it is for, as in {{ja: {value}}}")
        return value

    @field_validator("seed", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        if isinstance(value, str) and not value.isdigit():
            raise ValueError(f"give one number, or a list in brackets such as [0, 1, 2], not {value!r:.60}")
        return value if isinstance(value, list) else [value]

    @model_serializer(mode="wrap")
    def _as_written(self, handler: SerializerFunctionWrapHandler) -> Any:
        # The other values would be merged over the first combination's, when this is read again.
        return self._sweep.written if self._sweep else handler(self)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 1 < len(self.languages) == len({code.lower() for code in self.languages}):
            raise ValueError("languages: give two different codes, or more")
        self._check_question()
        checks = [self._check_training, self._check_scoring, self._check_outside, self._check_corpora]
        checks += [self._check_formats, self._check_tunings, self._check_directions, self._check_sets]
        all_checked(checks, ValueError)
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _expand(cls, section: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not (isinstance(section, dict) and isinstance(section.get("vary"), dict) and section["vary"]):
            return handler(section)
        sweep = Sweep(section, cls.model_validate, list(cls.model_fields))
        whole: Self = next(iter(sweep.combinations.values())).model_copy(update={"vary": section["vary"]})
        whole._sweep = sweep
        return whole

    def _check_question(self) -> None:
        """A key that would go unused is taken for a sign that another was forgotten."""
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        wanting = [key for key in OF_A_CORPUS if key in given]
        wanting += ["formats"] * any(entry.name != ORIGINAL for entry in self.formats or [])
        if wanting and not self.named_corpora:
            raise ValueError(f"corpus: this key is required, or `corpora`, since `{wanting[0]}` is set")
        if self.finetune:
            return
        if self.named_corpora or self.formats:
            raise ValueError("finetune: this key is required with a corpus or `formats`, to make translators")
        if any(self.untuned_shots):
            raise ValueError(
                "untuned.shots: examples come from finetune.train, so without it only 0 is possible"
            )
        if "model" in given and not self.untuned:
            raise ValueError(
                "model: add `finetune` to tune it, or list it under `others` to test it as it is"
            )
        if not self.systems:
            raise ValueError("there is no system to test; add `finetune`, or list some under `others`")

    def _check_training(self) -> None:
        if self.small_model and "model" in self.model_fields_set:
            raise ValueError("model: give either this or small_model")
        if self.small_model and self.small_model.keep == "best":
            raise ValueError("small_model.keep: this model has no dev data, so the last one is kept")
        if self.pretrain.keep == "best" and not self.pretrain.dev:
            raise ValueError("pretrain.keep: `best` needs pretrain.dev")
        _require_distinct(map(str, self.seed), "seed")

    def _check_scoring(self) -> None:
        for language in self.bleu_tokenizer:
            if language not in self.languages:
                raise ValueError(f"bleu_tokenizer: {language} is neither {' nor '.join(self.languages)}")
        _require_distinct(self.test_sets, "test_sets")

    def _check_outside(self) -> None:
        if BASELINE in map(str.lower, self.others):
            raise ValueError(f"others: {BASELINE} is the name of translation.{BASELINE}; take another")
        _require_distinct(self.others, "others")
        if problems := [
            f"{outside_key(system)}.outputs: {name} is not one of the test_sets"
            for system, outside in self.outside.items()
            for name in outside.outputs
            if name not in self.test_sets
        ]:
            raise ValueError("\n".join(problems))

    def _check_sets(self) -> None:
        for key, data in self.data_sets():
            if data.directions and not key.startswith("test_sets."):
                raise ValueError(f"{key}: only a test set has `directions`; see finetune.directions")
            if data.split and not self.named_corpora:
                raise ValueError(f"{key}: a split is taken from the corpus, and there is none")
            if data.split and not getattr(self.split, data.split):
                raise ValueError(f"{key}: say how many pairs to hold out, in split.{data.split}")

    def _check_corpora(self) -> None:
        if self.corpus and self.corpora:
            raise ValueError("corpus: give either this or `corpora`")
        _require_distinct(self.corpora, "corpora")
        if self.named_corpora:
            check_shares(self.named_corpora)
        encoders = []
        for name, entry in self.named_corpora.items():
            key = self.corpus_key(name)
            if entry.split:
                raise ValueError(f"{key}: a split is taken from the corpus, so the corpus cannot be one")
            if entry.translate and entry.translate.into not in self.languages:
                raise ValueError(f"{key}.translate.into: {entry.translate.into} is not in `languages`")
            try:
                encoders.append(entry.own_filter(self.filter).encoder)
            except ValueError as error:
                raise ValueError(re.sub("(?m)^", f"{key}.", str(error))) from None
        asks_for_band = self.split.finetune_from_band and "finetune_from_band" in self.split.model_fields_set
        if asks_for_band and not any(encoders):
            raise ValueError("split.finetune_from_band: there is no band without filter.encoder")
        for number, tuning in enumerate(self.tunings):
            if tuning.corpus_band and not any(encoders):
                raise ValueError(f"finetune.tunings[{number}].corpus_band: similarities need filter.encoder")

    def _check_formats(self) -> None:
        _require_distinct(self.compared_formats, "formats")
        built_in, known = built_in_formats(self.languages), self.known_formats
        for number, entry in enumerate(self.formats or []):
            key = f"formats[{number}]"
            if entry.name.lower() == UNTUNED:
                raise ValueError(f"{key}: {UNTUNED} is no format; for those systems set translation.untuned")
            # The claims and the published numbers go by the paper's names. The others are free to redefine.
            is_reserved = entry.name in list(built_in)[:7] or not entry.documents
            if entry.name in built_in and is_reserved and (entry.documents or entry.parent):
                raise ValueError(f"{key}: {entry.name} is built in; give your format another name")
            if entry.name not in known:
                raise ValueError(
                    f"{key}: {entry.name} needs `documents`, as it is none of {', '.join(built_in)}"
                )
            for share in entry.documents:
                try:
                    share.check(self.languages)
                except ValueError as error:
                    raise ValueError(f"{key}.documents: {error}") from None
            line = [entry.name]
            while parent := known[line[-1]].parent:
                if parent not in known or parent in line:
                    problem = "would continue from itself" if parent in line else "is not a format"
                    raise ValueError(f"{key}.parent: {parent} {problem}")
                line.append(parent)

    def _check_tunings(self) -> None:
        _require_distinct((tuning.name for tuning in self.tunings), "finetune.tunings")
        for number, tuning in enumerate(self.tunings):
            key = f"finetune.tunings[{number}]"
            if unknown := set(tuning.formats or []) - set(self.compared_formats):
                raise ValueError(
                    f"{key}.formats: {min(unknown)} is none of {', '.join(self.compared_formats)}"
                )
            if tuning.corpus_band and tuning.train:
                raise ValueError(f"{key}.corpus_band: give either this or `train`")
        if all(tuning.formats for tuning in self.tunings):
            tuned = {name for tuning in self.tunings for name in tuning.formats or []}
            if idle := set(self.compared_formats) - tuned:
                raise ValueError(f"formats: no tuning lists {min(idle)}, so it would never be tested")

    def _check_directions(self) -> None:
        listed: dict[str, Sequence[str] | None] = {
            "finetune.directions": self.finetune.directions if self.finetune else None
        }
        for number, tuning in enumerate(self.tunings):
            listed[f"finetune.tunings[{number}].directions"] = tuning.directions
        listed |= {f"test_sets.{name}.directions": data.directions for name, data in self.test_sets.items()}
        summary = hub_sides(self.languages)
        listed = {key: [way for way in ways or [] if way not in summary] for key, ways in listed.items()}
        listed["prompts"] = list(self.prompts)
        for system, outside in self.outside.items():
            listed |= {f"{outside_key(system)}.{key}": ways for key, ways in outside.named_directions()}
        possible = list(map("-".join, permutations(self.languages, 2)))
        known = f"neither {' nor '.join(possible)}" if not self.means else "not between two of `languages`"
        for key, directions in listed.items():
            for direction in directions or []:
                if direction not in possible:
                    raise ValueError(f"{key}: {direction} is {known}")
        for direction, template in self.prompts.items():
            if placeholders(template) != ["source", "target"] or not template.endswith("{target}"):
                raise ValueError(f"prompts.{direction}: write {{source}} once, and end with {{target}}")
