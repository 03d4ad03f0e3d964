"""What a real run shows: on a terminal, in a plain log, and to `taiyaku status`."""

import json
import os
import pty
import re
import signal
import subprocess
import termios
import threading
from contextlib import contextmanager, suppress

import psutil
import pytest

from taiyaku.config.errors import UserError
from taiyaku.plan.status import early_scores, read_status
from taiyaku.stats.tables import read_table
from tiny_study import ONE_SYSTEM, STUDY, changed, write_inputs
from workflows import snakemake, snakemake_words, taiyaku, wait_for

ENDLESS = changed(ONE_SYSTEM, filter={"encoder": None}, pretrain={"epochs": 5000, "evaluations": 1})


@contextmanager
def on_terminal(folder, config, columns):
    """Yield the run, and a function that gives what it has written, without the terminal's codes."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (30, columns))
    variables = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
    options = dict.fromkeys(("stdin", "stdout", "stderr"), theirs) | {"env": variables | {"TERM": "xterm"}}
    run = subprocess.Popen(snakemake_words(folder, config), cwd=folder, start_new_session=True, **options)
    os.close(theirs)
    chunks = []

    def read():
        with suppress(OSError):
            while chunk := os.read(ours, 1 << 16):
                chunks.append(chunk)

    def shown():
        if run.poll() is not None:
            reader.join(20)
        # A new frame starts with a bare carriage return.
        text = re.sub(r"\r\n?", "\n", b"".join(chunks).decode(errors="replace"))
        return re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text)

    (reader := threading.Thread(target=read, daemon=True)).start()
    try:
        yield run, shown
    finally:
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)


def status(folder):
    found = json.loads(taiyaku("status", "--json", folder=folder).stdout)
    return found, {job["name"]: job for job in found["jobs"]}


def training(run):
    [job] = (each for each in psutil.Process(run.pid).children(True) if "pretrain" in each.cmdline())
    return job


BAR = r"pretrain en-de .* \d+/\d+ steps +loss \d\.\d+ +[\d.,]+(/s| s each) +[\d:]+ left"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("watched"))
    return folder


def test_a_terminal_and_another_shell_show_the_training_and_ctrl_c_is_no_failure(project):
    with on_terminal(project, ENDLESS, 80) as (run, shown):
        wait_for(lambda: re.search(BAR, shown()), run)
        found, jobs = status(project)
        assert (found["state"], jobs["pretrain en-de"]["state"]) == ("running", "running")
        assert 0 < jobs["pretrain en-de"]["bar"]["step"] < jobs["pretrain en-de"]["bar"]["steps"]
        assert found["seconds_left"] >= jobs["pretrain en-de"]["seconds_left"] > 0
        assert jobs["finetune en-de.full"]["state"] == "waiting"
        assert max(len(line) for line in shown().splitlines() if "━" in line) <= 80
        os.killpg(run.pid, signal.SIGINT)
        assert run.wait(120)
        assert "To go on, give the same command again" in shown()
        assert not re.search("Traceback|Error|wildcards:", shown()), shown()[-3000:]
    found, jobs = status(project)
    assert (found["state"], jobs["pretrain en-de"]["state"]) == ("stopped", "waiting")


def test_a_killed_job_ends_the_run_with_one_message(project):
    with on_terminal(project, ENDLESS, 200) as (run, shown):
        wait_for(lambda: re.search(BAR, shown()), run)
        training(run).kill()
        assert run.wait(120)
        [message] = re.findall("Error.*\n.*\n.*", shown())
    assert "pretrain en-de: it was ended by signal 9 (Killed), most often for lack of memory" in message
    assert "results/mine/logs/pretrain/en-de.log" in message
    assert "give the same command again" in message
    assert message in taiyaku("status", folder=project).stdout


def test_a_job_that_outlives_its_run_is_told_from_a_dead_one(project):
    with on_terminal(project, ENDLESS, 80) as (run, shown):
        wait_for(lambda: re.search(BAR, shown()), run)
        job = training(run)
        job.suspend()
        assert status(project)[1]["pretrain en-de"]["state"] == "running"
        job.resume()
        run.kill()
        run.wait()
        found, jobs = status(project)
        assert (found["state"], jobs["pretrain en-de"]["state"]) == ("dead", "running")
        job.kill()
        assert status(project)[1]["pretrain en-de"]["state"] == "dead"


def test_a_plain_log_has_a_line_for_each_job_and_ends_with_the_answer(moved):
    config = changed(metrics=["chrf", "bleu"])
    log = snakemake(moved, config)
    ran = [job.name for job in read_status(moved / "results/mine").jobs if not job.reused]
    assert sorted(re.findall(r"(?m)^[\d:]+ \[\d+/\d+\] (.*): done in", log)) == sorted(ran)
    assert "measure en-de.lora" in ran
    assert len(log.splitlines()) < len(ran) + 40
    assert re.search(r"(?m)^From English to German, .* comes first", log)
    written = (
        re.search(r"Written in results/mine: (.*)\n\nThe report is", log, re.DOTALL)[1]
        .replace(",", "")
        .split()
    )
    assert "translation/scores.tsv" in written
    assert "translation/filter.md" not in written
    again = snakemake(moved, config)
    assert "Nothing to be done" in again
    assert "Written in" not in again
    assert again.endswith("The report is results/mine/report.html\n")


def test_early_scores_are_those_of_the_final_table(finished):
    early = {each[:4]: each.score for each in early_scores(read_status(finished / "results/mine"))}
    rows = [
        row for row in read_table(finished / "results/mine/translation/scores.tsv") if row["metric"] == "chrf"
    ]
    assert len(rows) >= 8
    for row in rows:
        assert early[row["system"], row["test_set"], row["direction"], "chrf"] == pytest.approx(
            float(row["score"])
        )


def test_a_jobs_own_error_is_said_once_and_verbose_gives_snakemakes_words(tmp_path):
    write_inputs(tmp_path)
    config = changed(STUDY, split={"test": 5000})
    log = snakemake(tmp_path, config, "--until", "split", check=False)
    assert log.count("split.test asks for 5000 pairs") == 1
    assert not re.search("Traceback|RuleException|WorkflowError|Error in rule", log)
    log = snakemake(tmp_path, config, "--until", "split", "--verbose", check=False)
    assert "Error in rule split" in log
    assert "split.test asks for 5000 pairs" in log
    assert read_status(tmp_path / "results/mine").state == "failed"


def test_status_needs_a_run(tmp_path):
    assert "no run has started" in taiyaku("status", folder=tmp_path).stderr
    with pytest.raises(UserError, match="name a run's folder"):
        read_status(tmp_path)
