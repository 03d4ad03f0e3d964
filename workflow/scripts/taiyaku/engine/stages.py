"""The stages that the package's modules declare, and what stands for a stage's code in a key: its version.

`stages.lock` pairs each version with the fingerprint of the code that was released as it. Other code, such
as a user's edit, adds its fingerprint. `python -m taiyaku.engine.stages` renews the lock.
"""

import argparse
import ast
import json
import re
import sys
from collections.abc import Collection, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import taiyaku
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Stage
from taiyaku.engine.fingerprint import fingerprint, modules, source_of

LOCK = Path(__file__).with_name("stages.lock")

_DECLARES = re.compile(r"^STAGE\b", re.MULTILINE)

_LIBRARIES = (
    "numpy",
    "torch",
    "transformers",
    "tokenizers",
    "peft",
    "bitsandbytes",
    "sentence_transformers",
    "sacrebleu",
    "ctranslate2",
)


def declaration(source: str) -> Stage | None:
    """Read a module's `STAGE` without running it."""
    # Parsing every module would slow each job's start.
    for statement in ast.parse(source).body if _DECLARES.search(source) else []:
        match statement:
            case ast.Assign([ast.Name("STAGE")], ast.Call() as call):
                keys = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
                return Stage(*map(ast.literal_eval, call.args), **keys)
    return None


def _declared_stages() -> dict[str, Stage]:
    stages: dict[str, Stage] = {}
    for module in modules():
        try:
            stage = declaration(source_of(module))
        except (SyntaxError, TypeError, ValueError) as error:
            raise UserError(
                f"cannot read the STAGE of {module}, which takes only literal values: {error}"
            ) from None
        if stage and stage.name in stages:
            raise UserError(f"{module} and {stages[stage.name].module} both declare the stage {stage.name}")
        if stage:
            stages[stage.name] = stage._replace(module=module)
    return stages


STAGES = _declared_stages()
RULES = {
    rule: stage
    for stage in STAGES.values()
    for rule in (stage.name, *stage.other_rules, stage.served_rule)
    if rule
}


def stage_of(recipe: Mapping[str, Any]) -> Stage:
    """Stored work may be of a stage that has since become a rule of another, or is gone."""
    return RULES.get(recipe["stage"], Stage(recipe["stage"]))


def present_code(stage: str) -> str:
    return f"{STAGES[stage].version}+{fingerprint(STAGES[stage].module)}"


@cache
def read_lock() -> dict[str, str]:
    return dict(json.loads(LOCK.read_bytes()))


@cache
def code(stage: str) -> str:
    present = present_code(stage)
    return str(number_in(present)) if read_lock().get(stage) == present else present


def number_in(code: str) -> int:
    return int(code.partition("+")[0])


def renewed(lock: Mapping[str, str], same_results: Collection[str]) -> dict[str, str]:
    """Return the lock for the present code. A changed stage has a higher version, or is in `same_results`."""
    present = {stage: present_code(stage) for stage in STAGES}
    undeclared = [
        stage
        for stage, locked in lock.items()
        if present.get(stage, locked) != locked
        and number_in(present[stage]) <= number_in(locked)
        and stage not in same_results
    ]
    if undeclared:
        raise UserError(
            "the code of these stages has changed. Raise the version of each whose results can differ, and "
            f"name the others: python -m {__spec__.name} --same-results {' '.join(undeclared)}"
        )
    return present


def library_versions() -> dict[str, str]:
    """Return those of the libraries that this process imported. Taiyaku itself need not be installed."""
    return {"taiyaku": taiyaku.__version__} | {
        name: version(name) for name in _LIBRARIES if name in sys.modules
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Renew the lock of the stages' versions.")
    parser.add_argument("--same-results", nargs="+", choices=STAGES, default=[], metavar="STAGE")
    try:
        lock = renewed(read_lock(), parser.parse_args().same_results)
    except UserError as error:
        sys.exit(f"Error: {error}")
    LOCK.write_text(json.dumps(lock, indent=1) + "\n")


if __name__ == "__main__":
    main()
