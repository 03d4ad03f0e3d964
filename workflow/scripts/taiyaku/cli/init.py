"""`taiyaku init`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from taiyaku.config.errors import UserError
from taiyaku.data.destinations import Destination
from taiyaku.pipeline.project import ROOT

_PROFILES = ("workstation", "slurm")


def init_command(
    preset: Annotated[
        str, typer.Argument(help="mine, small, workstation-7b, paper-translation or paper-instructions.")
    ] = "mine",
) -> None:
    """Write a commented config, and profiles to edit, into this folder. Nothing is overwritten."""
    presets = {path.stem: path for path in sorted((ROOT / "configs").glob("*.yaml"))}
    if preset not in presets:
        raise UserError(f"there is no preset {preset!r}; choose from {', '.join(presets)}")
    config = Path(presets[preset].name)
    profiles = [Path("profiles", name, "config.yaml") for name in _PROFILES]
    for target, source in ((config, presets[preset]), *((each, ROOT / each) for each in profiles)):
        if os.path.lexists(target):
            print(f"Kept {target}, which was there")
            continue
        Destination(target, option="").write_text(source.read_text(encoding="utf-8"))
        print(f"Wrote {target}")
    print(f"\nEdit {config}, and then:\n  taiyaku plan --configfile {config}")
    print(f"  taiyaku run --profile workstation --configfile {config}")
