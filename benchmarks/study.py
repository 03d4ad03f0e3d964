"""A whole small study, beside the same config at the first release, on the same libraries."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml

from benchmarks.harness import Comparison, Disagreement, Setup, Timed, run_python, timed
from taiyaku.config.errors import UserError
from taiyaku.config.stage import read_record
from taiyaku.models.files.fetch import locate_model
from taiyaku.plan.commands import ROOT

RELEASE = "4b304be"
CONFIG = Path(__file__).with_name("study.yaml")

Steps = dict[str, int]


def _check_out(folder: Path) -> Path:
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        raise UserError(f"this needs a clone that has the commit {RELEASE}")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


def _run(root: Path, config: Path) -> Timed:
    """Its result is the steps that each model was trained for."""
    cores = os.environ.get("OMP_NUM_THREADS", "1")
    words = ["-m", "snakemake", "--snakefile", root / "Snakefile", "--cores", cores, "--configfile", config]
    with tempfile.TemporaryDirectory(dir=config.parent) as name:

        def run() -> Steps:
            run_python(*words, folder=Path(name), PYTHONPATH=str(root / "workflow/scripts"))
            study = Path(name, "results/study/translation")
            models = [*study.glob("small_model"), *study.glob("pretrained/*"), *study.glob("models/*")]
            return {str(each.relative_to(study)): read_record(each)["facts"]["steps"] for each in models}

        return timed(run)


def _check(ours: Steps, theirs: Steps) -> str:
    """The releases keep slightly different pairs, so their weights and scores are not the same."""
    if not ours or ours.keys() != theirs.keys() or any(ours[name] < 0.98 * theirs[name] for name in ours):
        raise Disagreement(f"the models' steps are {ours} and {theirs}")
    return f"the same {len(ours)} models, in {sum(ours.values()):,} steps against {sum(theirs.values()):,}"


def comparisons(setup: Setup) -> Iterator[Comparison]:
    config = yaml.safe_load(CONFIG.read_bytes())
    translation = config["translation"]
    if setup.tiny:
        translation |= {"filter": {"encoder": None}, "formats": ["original"]}
        translation["finetune"] |= {"epochs": 1, "tunings": ["full"]}
    else:
        locate_model(translation["filter"]["encoder"])
    (path := setup.folder / "study.yaml").write_text(yaml.safe_dump(config))
    release = _check_out(setup.folder / "release")
    run_python("-m", "compileall", release / "workflow")
    yield Comparison(
        work="filter, pre-train, tune, decode and score 6 systems of a small model",
        ours=partial(_run, ROOT, path),
        peers={f"Taiyaku at {RELEASE}": partial(_run, release, path)},
        check=_check,
    )
