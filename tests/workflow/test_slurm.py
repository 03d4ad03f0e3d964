"""The shipped Slurm profile, on the one-node cluster that .ci/start-slurm starts."""

import os
import re
import subprocess

import pytest
import torch
from safetensors.torch import load_file

from fake_gpus import fake_gpus
from taiyaku.config.stage import read_record
from taiyaku.plan.status import read_status
from taiyaku.stats.tables import read_table
from tiny import save_model
from tiny_study import ONE_SYSTEM, changed, write_inputs
from workflows import ROOT, snakemake, snakemake_words, wait_for

pytestmark = pytest.mark.skipif(
    not os.environ.get("TAIYAKU_TEST_SLURM"), reason="needs .ci/start-slurm, and TAIYAKU_TEST_SLURM=1"
)
PRETRAINED = "results/mine/translation/pretrained/en-de"


def slurm(*words):
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def test_a_cluster_without_accounting_ends_the_run_before_any_job_and_names_the_setting(tmp_path):
    words = snakemake_words(tmp_path, None, "--profile", ROOT / "profiles/slurm")
    ended = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "slurm-status-command: squeue" in ended.stderr
    assert "submitted" not in ended.stderr


def test_a_study_survives_a_time_limits_warning_and_a_cancelled_job(tmp_path, monkeypatch):
    # A real GPU would be handed out twice, and this cluster's are only names.
    if torch.cuda.is_available():
        pytest.skip("needs a machine without a GPU")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    write_inputs(tmp_path)
    save_model(tmp_path / "my model")  # without dropout, so that one process can be compared with two
    config = changed(ONE_SYSTEM, filter={"encoder": None}, pretrain={"epochs": 6})
    profile = (ROOT / "profiles/slurm/config.yaml").read_text()
    profile = re.sub(r"^set-threads:\n(  .*\n)+", "", profile, flags=re.MULTILINE)
    profile = profile.replace("gpu:4", "gpu:2").replace("# slurm-status-command", "slurm-status-command")
    profile += "slurm-init-seconds-before-status-checks: 1\nseconds-between-status-checks: 1\n"
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/config.yaml").write_text(profile)
    log, terminal = tmp_path / "results/mine/logs/pretrain/en-de.log", tmp_path / "terminal.txt"

    def job_in_training(first_step):
        """Its id, once the try that starts at that step has logged a step of its own."""
        if log.exists() and re.search(f"starting at step {first_step} ", log.read_text()):
            return re.search(r"(\d+) rule_pretrain", slurm("squeue", "--noheader", "--format", "%i %k"))[1]
        return None

    with terminal.open("w") as file:
        words = snakemake_words(tmp_path, config, "--profile", "slurm")
        # Without bfloat16, the jobs compute what the unbroken run on the CPU does.
        gpus = fake_gpus(tmp_path / "gpus", count=2, capability=(7, 5))
        del gpus["CUDA_VISIBLE_DEVICES"]
        run = subprocess.Popen(words, cwd=tmp_path, stdout=file, stderr=file, env=os.environ | gpus)
    try:
        job = wait_for(lambda: job_in_training(0), run)
        described = slurm("scontrol", "show", "job", job)
        assert re.search(r"NumTasks=1 .*gres.gpu:2", described, re.DOTALL)
        assert "CUDA_VISIBLE_DEVICES=0,1" in log.read_text()
        wait_for(
            lambda: any(
                each.rule == "pretrain" and each.bar for each in read_status(tmp_path / "results/mine").jobs
            ),
            run,
        )
        slurm("scancel", "--signal", "TERM", job)  # what --signal sends before the time limit
        saved = int(wait_for(lambda: re.search(r"stopped at step (\d+)", log.read_text()), run)[1])
        slurm("scancel", wait_for(lambda: job_in_training(saved), run))
        assert run.wait(1200) == 0, terminal.read_text()[-5000:]
    finally:
        run.kill()

    record = read_record(tmp_path / PRETRAINED)
    assert 0 < saved <= record["facts"]["resumed_from"] < record["facts"]["steps"]
    assert record["facts"]["processes"] == 2
    assert "CANCELLED" in terminal.read_text()
    assert "localrule fetch_model" in next(tmp_path.glob(".snakemake/log/*.log")).read_text()
    assert len(read_table(tmp_path / "results/mine/translation/scores.tsv")) == 2 * 9

    snakemake(tmp_path, config | {"name": "unbroken"}, PRETRAINED.replace("mine", "unbroken"))
    torch.testing.assert_close(
        *(
            load_file(tmp_path / PRETRAINED.replace("mine", name) / "model.safetensors")
            for name in ("mine", "unbroken")
        ),
        atol=1e-3,
        rtol=0,
    )
