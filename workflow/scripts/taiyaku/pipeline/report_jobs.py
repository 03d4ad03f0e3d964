"""From the whole config to the inputs and settings of the report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from taiyaku.config.study import Study
from taiyaku.data.digests import digest_file, digest_json
from taiyaku.pipeline.commands import as_json

_PACKAGE = Path(__file__).parents[1]
_SHOWN_FILES = (".jinja", ".css", ".yaml", ".tsv")


def report_settings(study: Study) -> str:
    # A fingerprint covers modules only, and the report also shows templates, catalogues and published scores.
    files = {
        path.relative_to(_PACKAGE).as_posix(): digest_file(path)
        for path in _PACKAGE.rglob("*")
        if path.suffix in _SHOWN_FILES
    }
    # As a string, which keeps the order of the test sets and tasks.
    config = study.model_dump_json(exclude_unset=True, exclude={"resources", "retrain"})
    return as_json(config=config, files=digest_json(files))


def outputs_behind(targets: Iterable[str], rules: Iterable[Any]) -> list[str]:
    """List the outputs of every job that the targets rest on, by following Snakemake's `rules`.

    The results folder cannot tell, as it keeps the outputs of jobs that have left the config.
    """
    found: set[str] = set()
    rules, waiting = list(rules), [str(target) for target in targets]
    while waiting:
        path = waiting.pop()
        if path not in found and (makers := [rule for rule in rules if rule.is_producer(path)]):
            rule = max(makers)  # by `ruleorder`
            wildcards = rule.get_wildcards(path)
            found.update(map(str, rule.expand_output(wildcards)[0]))
            waiting += map(str, rule.expand_input(wildcards)[0])
    return sorted(found)
