"""From the whole config to the inputs and settings of the report."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from taiyaku.config.study import Study
from taiyaku.data.digests import digest_file, digest_json
from taiyaku.pipeline.commands import as_json

_PACKAGE = Path(__file__).parents[1]
_SHOWN_FILES = (".jinja", ".css", ".yaml", ".tsv")
# Users delete these large outputs. The report shows only their time, which is no reason to make them again.
_DISPOSABLE = ("embed", "tokenise", "pack")


def report_settings(study: Study, outputs: Iterable[str]) -> str:
    # A fingerprint covers modules only, and the report also shows templates, catalogues and published scores.
    files = {
        path.relative_to(_PACKAGE).as_posix(): digest_file(path)
        for path in _PACKAGE.rglob("*")
        if path.suffix in _SHOWN_FILES
    }
    # As a string, which keeps the order of the test sets and tasks.
    config = study.model_dump_json(exclude_unset=True, exclude={"resources", "retrain"})
    return as_json(config=config, files=digest_json(files), outputs=list(outputs))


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
    return [path for path, rule in outputs.items() if rule not in _DISPOSABLE]
