"""`taiyaku run`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from taiyaku.pipeline.project import ROOT


def _profile(name: str) -> str:
    """Return the user's own profile of that name, or else the shipped one."""
    shipped = ROOT / "profiles" / name.removeprefix("profiles/")
    return str(shipped) if not Path(name).exists() and shipped.is_dir() else name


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
    os.execv(sys.executable, snakemake_words(arguments))
