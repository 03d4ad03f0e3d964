"""`taiyaku plan`."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from taiyaku.config.errors import UserError


def plan_command(
    configfile: Annotated[Path | None, typer.Option(help="By default, the demo.")] = None,
    gpu_memory: Annotated[
        float | None,
        typer.Option(
            metavar="GB", help="Plan for `resources.devices` GPUs of this size, not for those visible."
        ),
    ] = None,
) -> None:
    """Check a config and its files, and list its jobs and what they will cost. Needs no network."""
    from taiyaku.cli.run import snakemake_words
    from taiyaku.config.files import read_config
    from taiyaku.pipeline.estimates import Estimates
    from taiyaku.pipeline.gpu_fit import Gpus, find_gpus
    from taiyaku.pipeline.project import ROOT
    from taiyaku.pipeline.run import Run
    from taiyaku.pipeline.start import PLAN_FILE
    from taiyaku.report.plan_text import plan_text

    if gpu_memory is not None and not 0 < gpu_memory < 1000:
        raise UserError(f"--gpu-memory: give one GPU's size in gigabytes, such as 24, not {gpu_memory:g}")
    configfile = configfile or ROOT / "config.yaml"
    run = Run(read_config(configfile))
    with tempfile.TemporaryDirectory() as scratch:
        findings = Path(scratch) / "plan.json"
        words = snakemake_words(["--dry-run", "--cores", "1", "--quiet", "--configfile", str(configfile)])
        result = subprocess.run(
            words, env=os.environ | {PLAN_FILE: str(findings)}, capture_output=True, text=True
        )
        if result.returncode:
            raise UserError(f"the dry run failed:\n{result.stdout}{result.stderr}".strip())
        found = json.loads(findings.read_bytes())
    gpus = Gpus(run.study.resources.devices, gpu_memory * 1e9) if gpu_memory else find_gpus()
    print(plan_text(found["jobs"], found["missing"], Estimates(run, gpus), gpus, found["questions"]))
