"""From the `translation` section to its systems, and the jobs of all its combinations together."""

import json
import posixpath
from functools import partial

from taiyaku.config.base import VARIANT
from taiyaku.config.errors import UserError, all_checked
from taiyaku.config.sweeps import MOST_RUNS, MOST_SYSTEMS
from taiyaku.config.systems import System
from taiyaku.config.translation import Translation
from taiyaku.plan.commands import Fetches, as_json
from taiyaku.plan.grid import Grid
from taiyaku.plan.outside_jobs import OutsideJobs
from taiyaku.plan.study_data import StudyData
from taiyaku.plan.training_jobs import SystemRun, TrainingJobs
from taiyaku.stats.verdicts import listed


class TranslationJobs:
    """Making one checks all that can be checked before a job starts."""

    def __init__(self, config: Translation, results: str, fetches: Fetches) -> None:
        self.config, self.folder = config, f"{results}/translation"
        self.grid = Grid(config, self.folder)
        # Every combination has a system of its own, so this refuses before the jobs are listed.
        self._check_size(len(config.combinations), len(config.combinations) * len(config.seed), "at least ")
        self.sets = StudyData(config)
        self.combinations = self.grid.build(partial(TrainingJobs, config, self.grid, fetches, self.sets))
        self.tests = self.combinations[0].data.tests
        planned = (
            partial(OutsideJobs, config, name, self.sets, self.tests, self.folder, fetches)
            for name in config.outside
        )
        self.outside = dict(zip(config.outside, all_checked(planned), strict=True))
        self.runs = {
            System(outside=name): [SystemRun(jobs.outputs, list(jobs.parts), [])]
            for name, jobs in self.outside.items()
        }
        """For each system, in the order of the tables."""
        for place in range(len(self.combinations[0].systems)):
            self.runs |= dict(list(each.systems.items())[place] for each in self.combinations)
        self.systems = {system.name: system for system in self.runs}
        self._check_size(len(self.runs), sum(map(len, self.runs.values())))
        self._check_varied_keys()

        self.filtered, self.sft = self.grid.folders("select_pairs"), self.grid.folders("sft_pairs")
        self.starts = {
            (each.base, text): posixpath.basename(each.base) if each.config.small_model else each.config.model
            for each in self.combinations
            for text in each.data.training_text
        }
        """The name of each starting model, by its folder and that of some text that it trains on."""
        self.dev_folders = self.grid.folders("dev_pairs")

    @staticmethod
    def _check_size(systems: int, runs: int, at_least: str = "") -> None:
        if systems > MOST_SYSTEMS or runs > MOST_RUNS:
            raise UserError(
                f"translation.vary: this makes {at_least}{systems:,} systems, and {runs:,} runs with their"
                f" seeds, but a study may have {MOST_SYSTEMS} and {MOST_RUNS:,}; take fewer values, formats,"
                " tunings or seeds"
            )

    def _check_varied_keys(self) -> None:
        shared = {
            f"test_sets.{name}": {each.data.tests[name] for each in self.combinations} for name in self.tests
        }
        shared["finetune.dev"] = {dev for each in self.combinations for dev in each.data.dev.values()}
        for name, folders in shared.items():
            # Where a value adds a corpus, another job makes the set, and no key affects either.
            for key in self.grid.affecting(min(folders)) or self.config.levels if len(folders) > 1 else []:
                raise UserError(
                    f"translation.vary.{key}: this changes the corpus that {name} is split from, and systems"
                    " can be compared only on the same segments; give the test and dev sets as files of"
                    " their own"
                )
        for system in (each for each in self.config.systems if not each.outside):
            if idle := self.grid.idle_key(f"outputs/{system.name}"):
                key, values = idle
                raise UserError(
                    f"translation.vary.{key}: this does nothing to {system.name} where"
                    f" {listed(map(' is '.join, values.items()))}, so one system would be tested against"
                    " itself. List only the combinations that differ, as named mappings under one key"
                )
        effective = {key for system in self.runs for key, _ in system.values}
        for key in self.config.levels:
            if key not in effective:
                raise UserError(
                    f"translation.vary.{key}: this changes no system of the study. Another key overrides it, "
                    "such as a tuning's own, or none of the formats and tunings uses it"
                )

    def outside_under(self, rule: str) -> list[str]:
        return [name for name, jobs in self.outside.items() if jobs.rule == rule]

    def corpus_label(self, folder: str) -> str:
        """Return a filtered corpus's name, if there are several, and its variant."""
        name = json.loads(self.grid.jobs[folder].settings).get("name")
        return f".{name}" * bool(name) + "".join(posixpath.basename(folder).partition(VARIANT)[1:])

    @property
    def corpus_titles(self) -> list[str]:
        labels = map(self.corpus_label, self.filtered)
        return [label[1:] if label.startswith(".") else f"filtered{label}" for label in labels]

    def coverage(self) -> str:
        return as_json(
            max_unknown=self.config.max_unknown,
            models=list(self.starts.values()),
        )

    def overlap(self) -> str:
        return as_json(
            languages=self.config.languages,
            sets=sorted(self.tests),
            corpora=list(map(self.corpus_label, self.filtered)),
            tunings=list(map(posixpath.basename, self.sft)),
        )

    def filter_page(self) -> str:
        return as_json(corpora=self.corpus_titles)

    def unguarded_tests(self) -> list[str]:
        """Return the folders of the test sets that may overlap the training data."""
        return [self.tests[name] for name in self.config.unguarded_tests]
