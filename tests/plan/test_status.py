"""States that are hard to bring about in a real run, from notes laid out here."""

import io
import os
import time

import pytest
from rich.console import Console

from planted import write_record
from taiyaku.engine.journal import JobNote, begin_run, job_stem, note_event, write_note
from taiyaku.plan.status import early_scores, read_status
from taiyaku.report.status_text import failure_lines, headline, overview


def begin(results, *names, done=()):
    jobs = [
        {"rule": name.split("/")[0], "log": f"logs/{name}.log", "out": name, "needed": name not in done}
        for name in names
    ]
    return begin_run(results, jobs)


def stem(results, name):
    return job_stem(results, results / f"logs/{name}.log")


@pytest.mark.parametrize(("age", "state"), [(30, "running"), (600, "dead")])
def test_where_locks_are_not_shared_another_machines_job_lives_by_its_beat(tmp_path, age, state):
    _run = begin(tmp_path, "pretrain/mix")
    write_note(stem(tmp_path, "pretrain/mix").with_suffix(".json"), {"state": "running", "started": 0})
    (pulse := stem(tmp_path, "pretrain/mix").with_suffix(".pulse")).write_text("another-node")
    os.utime(pulse, (time.time() - age,) * 2)
    assert read_status(tmp_path).jobs[0].state == state


def test_a_job_that_holds_its_lock_and_gives_no_beat_is_called_silent(tmp_path):
    _run, _job = begin(tmp_path, "pretrain/mix"), JobNote(stem(tmp_path, "pretrain/mix"))
    assert read_status(tmp_path).jobs[0].silent_seconds is None
    os.utime(stem(tmp_path, "pretrain/mix").with_suffix(".pulse"), (time.time() - 600,) * 2)
    assert read_status(tmp_path).jobs[0].silent_seconds == pytest.approx(600, abs=60)


def test_time_left_goes_by_jobs_that_really_worked_and_says_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1000)
    _run = begin(tmp_path, "finetune/a", "finetune/b", "finetune/c", "finetune/d", "compare")
    for name, ended, reused in (("a", 1100, False), ("b", 1001, True)):
        note = {"state": "done", "started": 1000, "ended": ended, "reused": reused}
        write_note(stem(tmp_path, f"finetune/{name}").with_suffix(".json"), note)
    monkeypatch.setattr(time, "time", lambda: 1101)
    status = read_status(tmp_path)
    assert (status.seconds_left, status.untimed_jobs) == (200, 1)
    assert headline(status).endswith("2 of 5 jobs done, 1:41 gone, over 3:20 left")


def test_no_score_is_shown_that_this_run_will_replace(tmp_path):
    _run = begin(tmp_path, "measure/old", "measure/kept", done=["measure/kept"])
    for name in ("old", "kept"):
        write_record(tmp_path / "measure" / name, scores={"a.b.en-de": {"bleu": 3.0}})
    assert early_scores(read_status(tmp_path)) == [("kept", "a.b", "en-de", "bleu", 3.0)]


@pytest.mark.parametrize("width", [80, 200])
def test_names_and_causes_stay_text_and_no_figure_is_cut(tmp_path, width):
    long = "finetune/[bold]mix.lora+pretrain.learning_rate-0.0003+filter.min-0.5+seed-2"
    _run = begin(tmp_path, long, "split/test")
    job = JobNote(stem(tmp_path, long))
    write_note(job.bar, {"step": 1200, "steps": 48000, "unit": "step", "per_second": 0.25, "loss": 2.5})
    note_event(tmp_path, log="logs/split/test.log", state="failed", cause="bad \x1b[2J row")
    status, console = read_status(tmp_path), Console(file=io.StringIO(), width=width)
    console.print(overview(status, console.width))
    text = console.file.getvalue()
    assert "1200/48000 steps loss 2.500 4.0 s each 52:00:00 left" in text
    assert "[bo" in text
    assert next(failure_lines(status)) == "Error: split test: bad [U+001B][2J row"


def test_a_job_with_parts_to_come_gives_only_a_least_time(tmp_path):
    _run, job = begin(tmp_path, "translate/a"), JobNote(stem(tmp_path, "translate/a"))
    for part, word in ((1, "over"), (4, "about")):
        job.update(part=(part, 4))
        write_note(job.bar, {"step": 10, "steps": 20, "unit": "segment", "per_second": 1, "loss": None})
        assert headline(read_status(tmp_path)).endswith(f"{word} 0:10 left")
