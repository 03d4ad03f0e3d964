"""Stage: build a locked uv project's environment, for a library that cannot share Taiyaku's.

The environment goes to the cache, where all runs share it. The stage's output is a copy of the project, which
later stages take as an input.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from filelock import FileLock
from packaging.specifiers import SpecifierSet

from taiyaku.config.base import Settings
from taiyaku.config.errors import UserError
from taiyaku.config.stage import Facts, Job, Stage, is_offline
from taiyaku.data.digests import cache_folder, digest_file
from taiyaku.models.devices import check_environment

STAGE = Stage("environment", version=1, fetches=True, other_rules=("comet_environment",))

_LOCK = "uv.lock"


class StageSettings(Settings):
    digest: str
    """Of the project, so that a new lock file reruns the rule."""


def python_of(project: Path) -> Path:
    """Return the environment's interpreter, having built the environment if the cache lacks it."""
    folder = cache_folder().absolute() / "envs" / f"{project.name}-{digest_file(project / _LOCK)[:16]}"
    python, finished = folder / "bin" / "python", folder / "finished"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (finished.exists() and python.exists()):
            if is_offline():
                raise UserError(
                    f"the {project.name} environment is no longer in the cache, and this job may not use the "
                    f"network; run the same command once with --forcerun {project.name}_environment"
                )
            print(f"Building the {project.name} environment in {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            _build(project, folder)
            finished.touch()
    return python


def _build(project: Path, folder: Path) -> None:
    import uv  # which a job that only uses the environment may lack

    versions = tomllib.loads((project / _LOCK).read_text(encoding="utf-8"))["requires-python"]
    # Every node can reach the interpreter that runs Taiyaku. Where it does not fit, uv finds or gets one.
    fits = ".".join(map(str, sys.version_info[:3])) in SpecifierSet(versions)
    python = sys.executable if fits else versions
    result = subprocess.run(
        [uv.find_uv_bin(), "sync", "--frozen", "--quiet", "--project", project, "--python", python],
        env=os.environ | {"UV_PROJECT_ENVIRONMENT": str(folder)},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise UserError(
            f"could not build the {project.name} environment, which needs the network once: "
            + " ".join(result.stderr.split())[-400:]
        )


def run(settings: StageSettings, job: Job) -> Facts:
    project = job.input("project")
    python = python_of(project)
    # Now, and not only once all the training is done and a job needs it.
    check_environment(python)
    for name in ("pyproject.toml", _LOCK):
        shutil.copyfile(project / name, job.out / name)
    return {"environment": python.parents[1].name}
