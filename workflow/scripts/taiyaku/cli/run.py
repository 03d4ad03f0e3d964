"""`taiyaku run`."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from taiyaku.config.files import read_config
from taiyaku.pipeline.project import ROOT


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
    # Snakemake reads the file before the Snakefile can, and with no limits and worse messages.
    parser = argparse.ArgumentParser(prog="taiyaku run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", type=Path, nargs="+", default=[])
    for file in parser.parse_known_args(arguments)[0].configfile:
        read_config(file)
    os.execv(sys.executable, snakemake_words(arguments))
