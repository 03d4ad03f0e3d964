"""One run of the workflow: its checked config, the jobs of each study, and what the report rests on."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import yaml

from taiyaku.config.errors import UserError, all_checked
from taiyaku.config.files import merged, read_config, read_overrides
from taiyaku.config.study import Study, parse_study
from taiyaku.config.systems import System
from taiyaku.data.digests import digest_file, digest_json
from taiyaku.data.own_files import look_also_in
from taiyaku.engine.stages import RULES
from taiyaku.plan.commands import Fetches, as_json
from taiyaku.plan.instruction_jobs import InstructionJobs
from taiyaku.plan.mixture_jobs import MixtureJobs
from taiyaku.plan.model_checks import check_model
from taiyaku.plan.neuron_jobs import NeuronJobs
from taiyaku.plan.pinning import text_checksums
from taiyaku.plan.scoring_jobs import ScoringJobs, check_metrics
from taiyaku.plan.translation_jobs import TranslationJobs

_PACKAGE = Path(__file__).parents[1]
_SHOWN_FILES = (".jinja", ".css", ".js", ".yaml", ".tsv")


class Run:
    def __init__(self, config: Mapping[str, Any], *, ask_hub: bool = False) -> None:
        self.study = study = parse_study(config)
        look_also_in(study.pinned.folder)
        _refuse_results_under_a_number(study.name)
        self.results = f"results/{study.name}"
        self.store = Path(self.results) / "store"
        self.fetches = Fetches(self.results, ask_hub=ask_hub)
        all_checked([self._check_resources, self._plan_translation, self._plan_instructions])
        self.neurons = (
            NeuronJobs(
                study.neurons,
                self.instructions,
                self.results,
                self.fetches,
                study.statistics,
                self.translation,
            )
            if study.neurons
            else None
        )

    def _check_resources(self) -> None:
        stored = [name for name, stage in RULES.items() if stage.stored and name != stage.served_rule]
        if unknown := self.study.resources.micro_batch.keys() - stored:
            raise UserError(f"resources.micro_batch.{min(unknown)}: the rules are {', '.join(stored)}")

    def _plan_translation(self) -> None:
        config, statistics = self.study.translation, self.study.statistics
        check_metrics(self.study)
        self.translation = TranslationJobs(config, self.results, self.fetches) if config else None
        self.systems = list(self.translation.runs) if self.translation else []
        self.scoring = self.translation and ScoringJobs(self.translation, statistics)
        self.mixture = self.translation and MixtureJobs(self.translation, statistics)
        for combination in config.combinations.values() if config else []:
            check_model(combination)

    def _plan_instructions(self) -> None:
        config, statistics = self.study.instructions, self.study.statistics
        self.instructions = (
            InstructionJobs(config, statistics, self.results, self.fetches) if config else None
        )

    def tables(self, section: str | None = None) -> list[str]:
        """Return the Markdown tables that end each study, or one study."""
        present = [name for name in ("neurons", "instructions", "translation") if getattr(self, name)]
        return [f"{self.results}/{name}/table.md" for name in present if section in (None, name)]

    def details(self) -> list[str]:
        """Return the outputs of a whole run that no table rests on."""
        found = []
        if jobs := self.translation:
            names = ["filter.md"] * bool(jobs.filtered) + ["overlap", "cards"] * bool(jobs.sft)
            found = [f"{jobs.folder}/{name}" for name in names]
        return found + (self.mixture.tables if self.mixture else [])


def _refuse_results_under_a_number(name: str) -> None:
    """Earlier releases took a name such as 2024_01 for a number, and wrote their results under that."""
    if Path("results", name).exists():
        return
    # The first is how a file was read, and the second how `--config` was.
    for read in (yaml.safe_load, int):
        with suppress(ValueError):
            if type(number := read(name)) is int and Path(f"results/{number}/store").is_dir():
                raise UserError(
                    f"name: an earlier Taiyaku read {name} as {number}, and results/{number} exists. To keep "
                    f"that work, run `mv results/{number} results/{name}`; if it is another study's, run "
                    f"`mkdir results/{name}`"
                )


def config_errors(error: UserError) -> str:
    lines = str(error).split("\n")
    return (
        f"Error in the config: {error}" if len(lines) == 1 else "\n- ".join(["Errors in the config:", *lines])
    )


def start_run(files: Iterable[Path], overrides: Iterable[str], *, ask_hub: bool = False) -> Run:
    """Read the config's files and the words after `--config`, or end the program with what is wrong.

    Snakemake has read them too, but its `config` has lost what was typed.
    """
    try:
        return Run(reduce(merged, [*map(read_config, files), *read_overrides(overrides)]), ask_hub=ask_hub)
    except UserError as error:
        sys.exit(config_errors(error))


def report_settings(study: Study, outputs: Iterable[str], systems: Sequence[System] = ()) -> str:
    # A fingerprint covers modules only, and the report also shows templates, catalogues and published scores.
    files = {
        path.relative_to(_PACKAGE).as_posix(): digest_file(path)
        for path in _PACKAGE.rglob("*")
        if path.suffix in _SHOWN_FILES
    }
    # As a string, which keeps the order of the test sets and tasks.
    config = study.model_dump_json(exclude_unset=True, exclude={"resources", "retrain", "pinned"})
    return as_json(
        config=config,
        files=digest_json(files),
        systems=systems,
        outputs=list(outputs),
        texts=text_checksums(study),
    )


def outputs_behind(targets: Iterable[str], rules: Iterable[Any]) -> dict[str, str]:
    """Name the rule of every output that the targets rest on, by following Snakemake's `rules`.

    Unlike the DAG, this does not depend on the targets of the run.
    """
    found: dict[str, str] = {}
    rules, waiting = list(rules), [str(target) for target in targets]
    while waiting:
        path = waiting.pop()
        if path not in found and (makers := [rule for rule in rules if rule.is_producer(path)]):
            rule = max(makers)  # by `ruleorder`
            wildcards = rule.get_wildcards(path)
            found |= dict.fromkeys(map(str, rule.expand_output(wildcards)[0]), rule.name)
            waiting += map(str, rule.expand_input(wildcards)[0])
    return dict(sorted(found.items()))


def report_inputs(outputs: Mapping[str, str]) -> list[str]:
    return [path for path, rule in outputs.items() if not RULES[rule].disposable]
