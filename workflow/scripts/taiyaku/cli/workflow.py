"""`taiyaku plan` and `run`: from a config to a finished study."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import reduce
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from taiyaku.cli.once import refuse_repeats
from taiyaku.config.errors import UserError
from taiyaku.config.files import merged, read_config
from taiyaku.plan.commands import ROOT

_LONG_FORMS = {"-c": "--cores", "-j": "--jobs", "-C": "--config", "--configfiles": "--configfile"}
_LONG_FORMS |= {"-U": "--until", "-O": "--omit-from", "-R": "--forcerun", "-d": "--directory"}


def _profile(name: str) -> str:
    """Return the user's own profile of that name, or else the shipped one."""
    own = Path("profiles", name.removeprefix("profiles/"))
    return next((str(folder) for folder in (Path(name), own, ROOT / own) if folder.is_dir()), name)


def snakemake_words(arguments: Sequence[str]) -> list[str]:
    words: list[str] = []
    for word in arguments:
        if word.startswith("--profile="):
            word = f"--profile={_profile(word.partition('=')[2])}"
        elif words[-1:] == ["--profile"]:
            word = _profile(word)
        words.append(word)
    return [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile"), *words]


def run_command(arguments: Sequence[str]) -> None:
    """Run the workflow in this folder. The arguments are Snakemake's."""
    options = (word for word in takewhile("--".__ne__, arguments) if re.match("--?[A-Za-z]", word))
    names = (word.partition("=")[0] if word.startswith("--") else word[:2] for word in options)
    refuse_repeats(_LONG_FORMS.get(name, name) for name in names)
    # Snakemake reads the file before the Snakefile can, and with no limits and worse messages.
    parser = argparse.ArgumentParser(prog="taiyaku run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", type=Path, nargs="+", default=[])
    for file in parser.parse_known_args(arguments)[0].configfile:
        read_config(file)
    os.execv(sys.executable, snakemake_words(arguments))


def plan_command(
    configfile: Annotated[Path | None, typer.Option(help="By default, the demo.")] = None,
    overlays: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...", help="More configs, each merged over those before it, as in `run`."
        ),
    ] = None,
    gpu_memory: Annotated[
        float | None,
        typer.Option(
            metavar="GB", help="Plan for `resources.devices` GPUs of this size, not for those visible."
        ),
    ] = None,
) -> None:
    """Check a config and its files, and list its jobs and what they will cost. Needs no network."""
    from taiyaku.plan.estimates import Estimates
    from taiyaku.plan.gpu_fit import Gpus, find_gpus
    from taiyaku.plan.run import Run
    from taiyaku.plan.start import PLAN_FILE
    from taiyaku.report.plan_text import plan_text

    if gpu_memory is not None and not 0 < gpu_memory < 1000:
        raise UserError(f"--gpu-memory: give one GPU's size in gigabytes, such as 24, not {gpu_memory:g}")
    if overlays and not configfile:
        raise UserError(f"to plan this config, write --configfile {overlays[0]}")
    files = [configfile or ROOT / "config.yaml", *(overlays or [])]
    run = Run(reduce(merged, map(read_config, files)))
    with tempfile.TemporaryDirectory() as scratch:
        findings = Path(scratch) / "plan.json"
        words = snakemake_words(["--dry-run", "--cores", "1", "--quiet", "--configfile", *map(str, files)])
        result = subprocess.run(
            words, env=os.environ | {PLAN_FILE: str(findings)}, capture_output=True, text=True
        )
        if result.returncode:
            print(f"{result.stdout}{result.stderr}".strip(), file=sys.stderr)
            raise UserError("the dry run failed")
        found = json.loads(findings.read_bytes())
    gpus = Gpus(run.study.resources.devices, gpu_memory * 1e9) if gpu_memory else find_gpus()
    print(
        plan_text(
            found["jobs"], found["missing"], Estimates(run, gpus), gpus, found["questions"], run.systems
        )
    )
