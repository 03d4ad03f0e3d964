"""What stands for a stage's code in a key: the `VERSION` in its module, which rises when its results change.

`stages.lock` pairs each version with the fingerprint of the code that was released as it. Other code, such
as a user's edit, adds its fingerprint. `python -m taiyaku.pipeline.stage_versions` renews the lock.
"""

import argparse
import json
import re
import sys
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from taiyaku.config.errors import UserError
from taiyaku.pipeline.fingerprint import fingerprint, source_of
from taiyaku.pipeline.stages import STAGES

LOCK = Path(__file__).with_name("stages.lock")

# Importing the module would import torch.
_DECLARATION = re.compile(r'^VERSION = (\d+)\n(?:"""(.*?)""")?', re.MULTILINE | re.DOTALL)


class Version(NamedTuple):
    number: int
    change: str
    """The docstring of `VERSION`, which tells users how this version's results differ."""


@cache
def version_of(stage: str) -> Version:
    declared = _DECLARATION.search(source_of(STAGES[stage].module))
    if not declared:
        raise ValueError(f"{STAGES[stage].module} declares no VERSION")
    return Version(int(declared[1]), " ".join((declared[2] or "").split()))


def present_code(stage: str) -> str:
    return f"{version_of(stage).number}+{fingerprint(STAGES[stage].module)}"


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
            "the code of these stages has changed. Raise the VERSION of each whose results can differ, and "
            f"name the others: python -m {__spec__.name} --same-results {' '.join(undeclared)}"
        )
    return present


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
