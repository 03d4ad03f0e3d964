"""Every data set of a study with its languages, and the directions that follow from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Literal, NamedTuple

from taiyaku.config.base import hub_sides, language_pair, placeholders
from taiyaku.config.corpora import CorpusEntry
from taiyaku.config.datasets import DataSet, each_set
from taiyaku.config.errors import UserError, all_checked
from taiyaku.config.filtering import Filter
from taiyaku.config.translation import Translation
from taiyaku.config.tunings import NamedTuning
from taiyaku.data.rows import check_multiway
from taiyaku.data.sources import Languages, Source, languages_of, resolve
from taiyaku.translation.corpus.cleaning import check_cleaning
from taiyaku.translation.training.mixture import Stratum


class Resolved(NamedTuple):
    source: Source
    languages: Languages
    """In the study's order."""


class PlannedCorpus(NamedTuple):
    name: str
    key: str
    """Its place in the config."""
    entry: CorpusEntry
    languages: Languages
    """In the study's order, with the one that it is translated into."""
    filter: Filter

    @property
    def kind(self) -> Literal["synthetic", "parallel", "monolingual"]:
        return (
            "synthetic" if self.entry.translate else "parallel" if len(self.languages) > 1 else "monolingual"
        )


def _holds(sets: Sequence[Languages], direction: str) -> bool:
    return any(set(language_pair(direction)) <= set(languages) for languages in sets)


class StudyData:
    """Making one checks the data of every combination, without the network."""

    def __init__(self, study: Translation) -> None:
        self._study = study
        self._resolved: dict[str, Resolved] = {}
        self._corpora: dict[int, list[PlannedCorpus]] = {}
        tuned = set()
        for config in study.combinations.values():
            all_checked(
                partial(self._resolve, config, *each) for each in config.data_sets() if not each[1].split
            )
            self._corpora[id(config)] = [self._planned(config, name) for name in config.named_corpora]
            if config.named_corpora:
                self._check_corpora(config)
            self._check_templates(config)
            tuned |= {way for tuning in config.tunings for way in self.tuned_for(config, tuning)}
        if not study.finetune:
            tuned = {way for name, data in study.test_sets.items() for way in self._asked(name, data)}
        tempered = [config for config in study.combinations.values() if config.temperature != 1]
        if tempered and not any(map(self._evens_out, tempered)):
            raise UserError(
                "translation.temperature: there are no languages to even out. It "
                "acts among the corpora without "
                "a share, and within each that has one"
            )
        self.tuned = [way for way in dict.fromkeys([*study.directions, *sorted(tuned)]) if way in tuned]
        """The directions that any system is tuned for, or in a study that tunes none, tested in."""
        self.tested = {name: self._tested(name, data) for name, data in study.test_sets.items()}
        """By test set."""
        self.zero_shot = sorted({way for ways in self.tested.values() for way in ways} - tuned)
        self.dev = self.held(study, study.dev_sets, self.tuned)
        """The tuned directions in which systems can be ranked."""
        lacking = [way for ways in self.means.values() for way in ways if way not in self.dev]
        if lacking and study.finetune:
            raise UserError(
                f"translation.finetune.dev: it has no pairs for {lacking[0]}, so "
                "systems would be chosen by the "
                "other languages alone; list a set for it too, or use {split: dev}"
            )

    def __getitem__(self, data: DataSet) -> Resolved:
        return self._resolved[data.model_dump_json()]

    def _in_order(self, languages: Sequence[str]) -> Languages:
        return tuple(code for code in self._study.languages if code in languages)

    def _resolve(self, config: Translation, key: str, data: DataSet) -> None:
        try:
            if (written := data.model_dump_json()) not in self._resolved:
                languages = languages_of(data, config.languages)
                check_multiway(source := resolve(data, languages, ""))
                self._resolved[written] = Resolved(source, self._in_order(languages))
            if len(languages := self[data].languages) < 2 and not key.startswith(("corpora.", "pretrain.")):
                raise UserError(f"this needs two languages or more, and has only {languages[0]}")
        except UserError as error:
            raise UserError(f"translation.{key}: {error}") from None

    def _planned(self, config: Translation, name: str) -> PlannedCorpus:
        entry, key = config.named_corpora[name], f"translation.{config.corpus_key(name)}"
        languages, own = self[entry.data].languages, entry.own_filter(config.filter)
        if entry.translate:
            if len(languages) > 1 or entry.translate.into in languages:
                raise UserError(
                    f"{key}.translate: this takes text in one language other than "
                    f"{entry.translate.into}, and the "
                    f"corpus has {' and '.join(languages)}; say which in `languages`"
                )
            languages = self._in_order([*languages, entry.translate.into])
        if len(languages) == 1:
            try:
                return PlannedCorpus(name, key, entry, languages, entry.monolingual_filter(config.filter))
            except ValueError as error:
                raise UserError(f"{key}.{error}") from None
        if "held_out" in entry.model_fields_set:
            raise UserError(f"{key}.held_out: this is for monolingual text; pairs are held out by `split`")
        if "check_languages" in entry.filter:
            check_cleaning(own, languages, f"{key}.filter.check_languages")
        checked = [code for code in own.check_languages if code in languages]
        return PlannedCorpus(name, key, entry, languages, own.model_copy(update={"check_languages": checked}))

    def corpora(self, config: Translation) -> list[PlannedCorpus]:
        # Beside `vary`, the section's own settings are those of its first combination.
        return self._corpora.get(id(config), next(iter(self._corpora.values())))

    def mixture(self, config: Translation) -> list[PlannedCorpus]:
        """Return the corpora that are trained on. Of a pair that stands in two, the first keeps it."""
        used = (corpus for corpus in self.corpora(config) if corpus.entry.share != 0)
        return sorted(used, key=lambda corpus: corpus.kind == "synthetic")

    def split_from(self, config: Translation) -> list[PlannedCorpus]:
        named = config.split.corpora
        return [
            each
            for each in self.corpora(config)
            if each.kind == "parallel" and each.name in (named or [each.name])
        ]

    def _check_corpora(self, config: Translation) -> None:
        corpora = self.corpora(config)
        check_cleaning(config.filter, config.languages, "translation.filter.check_languages")
        for code in config.languages:
            if not any(code in corpus.languages for corpus in corpora):
                raise UserError(f"translation.languages: no corpus holds {code}")
        if all(corpus.kind == "monolingual" for corpus in self.mixture(config)):
            raise UserError("translation.corpora: no parallel or synthetic corpus is left to train on")
        if config.small_model and all(corpus.kind == "synthetic" for corpus in corpora):
            raise UserError(
                "translation.small_model: this trains on no synthetic corpus, and there is no other"
            )
        splittable = [corpus.name for corpus in self.split_from(config)]
        if unusable := [name for name in config.split.corpora or [] if name not in splittable]:
            raise UserError(
                f"translation.split.corpora: {unusable[0]} is no parallel corpus, or is synthetic"
            )
        if not splittable and (config.split.test or config.split.dev or config.split.finetune):
            raise UserError(
                "translation.split: nothing is held out of synthetic pairs, and there are no others"
            )

    def _check_templates(self, config: Translation) -> None:
        """A template that names languages would leave out, unseen, those that it does not name."""
        advice = "use {source} and {target}, or {text} with `join`"
        paired = [each for each in self.mixture(config) if len(each.languages) > 1]
        for name, corpus in product(config.pretrained_formats, paired):
            held, written = set(corpus.languages), set[str]()
            for share in config.known_formats[name].documents:
                needs = [set(placeholders(template)) & set(config.languages) for template in share.templates]
                if not (fitting := [codes or held for codes in needs if codes <= held]):
                    problem = f"cannot write {corpus.key}, which lacks {min(needs[0] - held)}"
                    raise UserError(f"translation.formats: {name} {problem}; {advice}")
                written.update(*fitting)
            if len(held) > 2 and held - written:
                problem = f"would leave out the {min(held - written)} of {corpus.key}"
                raise UserError(f"translation.formats: {name} {problem}; {advice}")

    def _evens_out(self, config: Translation) -> bool:
        """Rows of many languages may each lack some, which only reading them shows."""
        pools = defaultdict[object, set[str]](set)
        for corpus in self.mixture(config):
            pool = corpus.entry.share and corpus.name, corpus.kind == "monolingual"
            pools[pool].update(Stratum(0, corpus.languages, 0).counted_languages(config.languages[0]))
        return any(len(languages) > 1 for languages in pools.values())

    def _languages(self, config: Translation, sets: Sequence[DataSet]) -> Iterator[Languages]:
        for data in sets:
            yield from (
                [each.languages for each in self.split_from(config)] if data.split else [self[data].languages]
            )

    def languages(self, data: DataSet) -> Languages:
        return self._in_order([code for each in self._languages(self._study, [data]) for code in each])

    def held(self, config: Translation, sets: Sequence[DataSet], directions: Sequence[str]) -> list[str]:
        languages = list(self._languages(config, sets))
        return [way for way in directions if _holds(languages, way)]

    def _spelt_out(self, asked: Sequence[str], sets: Sequence[Languages], key: str, what: str) -> list[str]:
        shorthands, found = hub_sides(self._study.languages), []
        for way in asked:
            if not (held := [each for each in shorthands.get(way, [way]) if _holds(sets, each)]):
                raise UserError(f"translation.{key}: {what} has no pairs for {way}")
            found += held
        return list(dict.fromkeys(found))

    def _sft_languages(self, config: Translation, tuning: NamedTuning) -> list[Languages]:
        if tuning.corpus_band:
            return [corpus.languages for corpus in self.mixture(config)]
        return list(self._languages(config, config.sft(tuning).train))

    def with_examples(self, config: Translation) -> list[str]:
        """Return the tuned directions that the first tuning has pairs for, which few-shot prompts draw on."""
        sets = self._sft_languages(config, config.tunings[0])
        return [way for way in self.tuned if _holds(sets, way)]

    def ever_left_out(self, name: str) -> bool:
        return any(
            each.name == name and each.entry.share == 0 for own in self._corpora.values() for each in own
        )

    def tuned_for(self, config: Translation, tuning: NamedTuning) -> list[str]:
        sft, sets = config.sft(tuning), self._sft_languages(config, tuning)
        key, what = "finetune.directions", f"the SFT data of {tuning.name}"
        found = self._spelt_out(sft.directions or [], sets, key, what) or [
            way for way in config.directions if _holds(sets, way)
        ]
        for languages in sets if not (sft.directions or tuning.corpus_band) else []:
            if config.languages[0] not in languages:
                raise UserError(
                    f"translation.{key}: SFT data in {' and '.join(languages)} "
                    "would go unused, as by default "
                    f"only directions from and to {config.languages[0]} are tuned; list all that are wanted, "
                    "or leave that data out of `train` or split.corpora"
                )
        if not self.held(config, each_set(sft.dev), found):
            raise UserError(f"translation.finetune.dev: it holds none of the directions of {tuning.name}")
        return found

    def _asked(self, name: str, data: DataSet) -> list[str]:
        """Return a test set's own directions, or else all that it holds from and to the hub."""
        sets = list(self._languages(self._study, [data]))
        if data.directions:
            return self._spelt_out(data.directions, sets, f"test_sets.{name}.directions", "the set")
        return [way for way in self._study.directions if _holds(sets, way)]

    def _tested(self, name: str, data: DataSet) -> list[str]:
        if (
            found := self._asked(name, data)
            if data.directions
            else self.held(self._study, [data], self.tuned)
        ):
            return found
        raise UserError(
            f"translation.test_sets.{name}: no system is tuned for a direction of this set; to test it "
            f"zero-shot, give it `directions`, such as [{'-'.join(self.languages(data)[:2])}]"
        )

    def testable(self, name: str) -> list[str]:
        """Return the directions in which an outside system can be scored on a test set, if need be alone."""
        return list(dict.fromkeys([*self.tested[name], *self._asked(name, self._study.test_sets[name])]))

    @property
    def means(self) -> dict[str, list[str]]:
        """The tuned directions behind each mean."""
        sides = hub_sides(self._study.languages)
        return {mean: [way for way in sides[mean] if way in self.tuned] for mean in self._study.means}
