"""Scripts stand in for Slurm's commands here. tests/workflow/test_slurm.py has a real cluster."""

import pytest

from taiyaku.plan import slurm_status
from taiyaku.plan.slurm_status import check_slurm_status

DISABLED = "echo 'Slurm accounting storage is disabled' >&2; exit 1"
SQUEUE = "`slurm-status-command: squeue`"
INTERVAL = "`slurm-init-seconds-before-status-checks: 20`"


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    def of(command, sacct, min_job_age, interval=40):
        scripts = {"sacct": sacct, "scontrol": min_job_age and f"echo 'MinJobAge  = {min_job_age} sec'"}
        for name, script in scripts.items():
            if script:
                (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
                (tmp_path / name).chmod(0o755)
        try:
            check_slurm_status(command, interval)
        except SystemExit as ended:
            return str(ended)

    return of


@pytest.mark.parametrize(
    "cluster",
    [
        ("sacct", "exit 0", None),
        ("squeue", "exit 0", 60),
        ("sacct", None, 300),
        ("squeue", DISABLED, 120),
        ("squeue", DISABLED, 60, 20),
    ],
)
def test_a_cluster_that_can_tell_a_jobs_end_is_let_through(refusal, cluster):
    assert refusal(*cluster) is None


def test_a_stalled_database_is_left_to_the_executor(refusal, monkeypatch):
    monkeypatch.setattr(slurm_status, "_ANSWER_SECONDS", 0.1)
    assert refusal("sacct", f"/bin/sleep 2; {DISABLED}", 300) is None


@pytest.mark.parametrize(
    ("command", "min_job_age", "advice"),
    [
        ("sacct", 300, f"set {SQUEUE} in"),
        ("squeue", 60, f"set {INTERVAL} in"),
        ("sacct", 60, f"set {SQUEUE} and {INTERVAL} in"),
        ("squeue", None, "gives no MinJobAge"),
    ],
)
def test_without_accounting_the_message_names_all_that_must_be_set(refusal, command, min_job_age, advice):
    assert advice in refusal(command, DISABLED, min_job_age)
