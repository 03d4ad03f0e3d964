"""A crash costs minutes, leaves nothing that looks finished, and needs no manual step."""

import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from safetensors.numpy import load

from taiyaku.config.stage import read_record
from taiyaku.engine.locks import job_lock, run_lock
from tiny_study import ONE_SYSTEM, STUDY, changed, write_inputs
from workflows import planned, snakemake, snakemake_words, wait_for

RESULTS = "results/mine/translation"


def start(folder, config):
    with (folder / "terminal.txt").open("w") as terminal:
        words = snakemake_words(folder, config)
        return subprocess.Popen(words, cwd=folder, stdout=terminal, stderr=terminal, start_new_session=True)


def kill(run):
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()


def kill_inside_a_checkpoint(run, store):
    def half_written():
        """A state has been begun that is later than the last one recorded."""
        for record in store.glob("*/work/checkpoint.safetensors"):
            saved = json.loads(load(record.read_bytes())["progress"].tobytes())["step"]
            if (record.parent / f"state-{saved + 1}").exists():
                return True
        return False

    while True:
        wait_for(half_written, run, pause=0.001)
        os.killpg(run.pid, signal.SIGSTOP)
        time.sleep(0.1)
        if half_written():
            return kill(run)
        os.killpg(run.pid, signal.SIGCONT)


def test_killed_runs_end_with_the_weights_and_scores_of_an_unbroken_one(finished, tmp_path):
    write_inputs(tmp_path)
    config = STUDY | {"resources": {"threads": 1, "checkpoint_minutes": 0}}
    draw = random.Random(0)

    def kill_after(path, seconds):
        run = start(tmp_path, config)
        wait_for((tmp_path / "results/mine" / path).exists, run)
        time.sleep(draw.uniform(0, seconds))
        kill(run)

    kill_after("logs", 1)
    # A warm job takes under a second, and pre-training must be left for the next run.
    kill_after("logs/embed/0.log", 0.2)
    only_pretraining = changed(config, formats=["en-de"])
    kill_inside_a_checkpoint(start(tmp_path, only_pretraining), tmp_path / "results/mine/store")
    kill_after("logs/finetune/en-de.full.log", 0.6)
    kill_after("logs/translate/en-de.lora.log", 0.2)
    snakemake(tmp_path, config)

    assert read_record(tmp_path / RESULTS / "pretrained/en-de")["facts"]["resumed_from"] > 0
    weights = [path.relative_to(finished) for path in (finished / RESULTS).rglob("*.safetensors")]
    assert len(weights) == 5
    for name in (*weights, f"{RESULTS}/scores.tsv"):
        assert (tmp_path / name).read_bytes() == (finished / name).read_bytes(), name


@pytest.mark.parametrize(
    ("tuning", "message"),
    [
        ({"name": "full", "learning_rate": 1e30}, "lower learning_rate"),
        ({"name": "lora", "lora": {"rank": 10**14}}, "memory ran out; turn on resources.activation"),
    ],
)
@pytest.mark.slow
def test_a_failed_job_names_its_cause_on_the_terminal_and_stays_to_be_done(moved, tuning, message):
    config = changed(ONE_SYSTEM, finetune={"tunings": [tuning]})
    assert message in snakemake(moved, config, check=False)
    assert not (moved / RESULTS / f"models/en-de.{tuning['name']}").exists()
    assert planned(moved, config)["finetune"] == 1


def test_a_full_disk_is_named_and_leaves_nothing_finished(tmp_path):
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if sys.platform != "linux" or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("needs a user namespace, to mount a small disk")
    write_inputs(tmp_path)
    (tmp_path / "results/mine/store").mkdir(parents=True)
    words = snakemake_words(tmp_path, STUDY, f"{RESULTS}/models/original.full")
    script = """
        mount -t tmpfs -o size=100k none results/mine/store || exit 9
        "$@"
        echo "finished entries: $(find results/mine/store -name done | wc -l)"
    """
    result = subprocess.run(
        [*private, "sh", "-c", script, "-", *words], cwd=tmp_path, capture_output=True, text=True
    )
    assert "finetune original.full: the disk is full; make room" in result.stderr
    assert "finished entries: 0" in result.stdout
    assert not (tmp_path / RESULTS / "models/original.full").exists()


def test_a_second_run_refuses_but_a_dry_run_may_look(moved):
    config = STUDY | {"statistics": {"resamples": 300}}
    scores = (moved / RESULTS / "scores.tsv").read_bytes()
    with run_lock(moved / "results/mine/store"):
        assert "another run is using results/mine" in snakemake(moved, config, check=False)
        assert "compare" in planned(moved, config)
    assert (moved / RESULTS / "scores.tsv").read_bytes() == scores


def test_a_run_holds_its_lock_while_it_waits_for_a_job_that_outlived_the_last_run(moved):
    with job_lock(moved / "results/mine/store"):
        run = start(moved, STUDY | {"statistics": {"resamples": 300}})
        wait_for(lambda: "Waiting for the jobs" in (moved / "terminal.txt").read_text(), run)
        assert "another run" in snakemake(moved, STUDY, check=False)
    assert run.wait() == 0
