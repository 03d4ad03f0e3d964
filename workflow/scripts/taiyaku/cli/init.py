"""The command `taiyaku init`."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from taiyaku.cli.encodings import check_encoding_option
from taiyaku.config.errors import UserError
from taiyaku.data.destinations import Destination
from taiyaku.plan.commands import ROOT

_PROFILES = ("workstation", "slurm")


def _config_for(files: Sequence[Path], languages: str | None, encoding: str | None, name: str) -> str:
    import yaml

    from taiyaku.plan.first_config import first_config, role_of
    from taiyaku.plan.gpu_fit import find_gpus
    from taiyaku.plan.run import Run
    from taiyaku.plan.survey import MOST_COUNTED, survey

    named = None if languages is None else languages.replace(",", " ").split()
    if named is not None and not len(named) == len(set(named)) == 2:
        raise UserError("--languages: give two codes, as in en,de")
    if encoding:
        check_encoding_option(encoding)
    codes, sets = survey(files, named, encoding, lambda message: typer.echo(f"warning: {message}", err=True))
    text = first_config(name, codes, sets, find_gpus())
    Run(yaml.safe_load(text))  # which checks it as a run would
    print(f"Languages: {' and '.join(codes)}")
    for each in sets:
        count = f"{each.pairs:,}" + " or more" * (each.pairs > MOST_COUNTED // 2)
        print(f"  {each.name}: {count} different pairs, as {role_of(each)}")
    return text


def init_command(
    given: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PRESET | FILE...]",
            help="Your own files of parallel text, or a preset: mine, small, multilingual, workstation-7b,"
            " paper-translation or paper-instructions.",
            show_default="mine",
        ),
    ] = None,
    languages: Annotated[
        str | None, typer.Option(help="The files' two languages, as in en,de.", show_default="by their text")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The files' text encoding, such as cp932.", show_default="utf-8")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The name of a study of files.", show_default="mine")
    ] = None,
) -> None:
    """Write a commented config, and profiles to edit, into this folder. Nothing is overwritten."""
    presets = {path.stem: path for path in sorted((ROOT / "configs").glob("*.yaml"))}
    first, *others = given or ["mine"]
    if is_preset := first in presets and not others:
        if languages or encoding or name:
            raise UserError("--languages, --encoding and --name are for files, and not for a preset")
        config, text = Path(presets[first].name), presets[first].read_text(encoding="utf-8")
    elif not others and not os.path.lexists(first):
        raise UserError(f"{first} is neither a file nor a preset; choose from {', '.join(presets)}")
    elif os.path.lexists(config := Path(f"{name or 'mine'}.yaml")):
        raise UserError(f"{config} is there already; give this study another --name")
    else:
        text = _config_for([Path(each) for each in (first, *others)], languages, encoding, name or "mine")
    profiles = (Path("profiles", each, "config.yaml") for each in _PROFILES)
    for target, content in {
        config: text,
        **{each: (ROOT / each).read_text(encoding="utf-8") for each in profiles},
    }.items():
        if os.path.lexists(target):
            print(f"Kept {target}, which was there")
            continue
        Destination(target, option="").write_text(content)
        print(f"Wrote {target}")
    print(f"\n{'Edit' if is_preset else 'Read'} {config}, and then:")
    print(f"  taiyaku plan --configfile {shlex.quote(str(config))}")
    print(f"  taiyaku run --profile workstation --configfile {shlex.quote(str(config))}")
