"""Follows Snakemake's log records, for the logger plugin: it notes each job's fate, and shows the run."""

import logging
import os
import re
import signal
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from taiyaku.cli.live_view import View
from taiyaku.engine.journal import WATCHED, forget_attempt, job_stem, note_event, read_attempt

# Snakemake has no events for these.
_WORTH_SAYING = ("Nothing to be done", "Will exit after", "Waiting at most")
_INTERRUPTED = "Terminating processes on user request"
_RETRY = re.compile(r"Trying to restart job (\d+)")
_ENDED = re.compile(r"returned non-zero exit status (\d+)|died with <Signals\.\w+: (\d+)>")
_SAID_BETTER = re.compile(
    "Exiting because a job execution failed|At least one job did not complete|Error in (rule|group) "
)


class Follower:
    def __init__(self, *, shown: bool) -> None:
        self._results: Path | None = None
        self._view = View() if shown else None
        self._logs: dict[int, str] = {}
        """Of the jobs that have started and not ended."""
        self._failed: dict[int, str] = {}
        self._last_signal, self._interrupted = 0, False
        if self._view:
            os.environ[WATCHED] = "1"

    def take(self, record: Any) -> None:
        event, text = getattr(record, "event", None), record.getMessage()
        if results := getattr(record, "taiyaku_results", None):
            self._results = Path(results).absolute()
            if self._view:
                self._view.start(Path(results), keeps_going=record.keeps_going)
        elif event == LogEvent.JOB_INFO and record.log and self._results:
            self._logs[record.jobid] = os.path.relpath(record.log[0], self._results)
            self._note(self._logs[record.jobid], "queued")
        elif event == LogEvent.JOB_FINISHED and (log := self._logs.pop(record.job_id, None)):
            self._note(log, "done")
        elif event == LogEvent.JOB_ERROR and (log := self._logs.pop(record.jobid, None)):
            self._fail(record.jobid, log, record.rule_msg)
        elif (
            (retry := _RETRY.match(text)) and self._results and (log := self._failed.pop(int(retry[1]), None))
        ):
            forget_attempt(job_stem(self._results, self._results / log))
            self._note(log, "waiting")
        elif text.startswith(_INTERRUPTED):
            self._interrupted = True
            self._say("Stopping the jobs")
        elif event == LogEvent.ERROR and self._results and (ended := _ENDED.search(text)):
            self._last_signal = int(ended[2]) if ended[2] else max(0, int(ended[1]) - 128)
        elif text.startswith(_WORTH_SAYING) or (
            record.levelno >= logging.WARNING and not (self._results and _SAID_BETTER.search(text))
        ):
            self._say(text)

    def _say(self, text: str) -> None:
        if self._view:
            self._view.say(text)

    def _note(self, log: str, state: str, cause: str = "") -> None:
        if self._results:
            note_event(self._results, log=log, state=state, cause=cause)
        if self._view:
            self._view.changed(log, state, cause)

    def _fail(self, job: int, log: str, executors_words: str | None) -> None:
        assert self._results
        stem = job_stem(self._results, self._results / log)
        note, number, self._last_signal = read_attempt(stem), self._last_signal, 0
        if self._interrupted or note.get("state") == "stopped" or number == signal.SIGINT:
            forget_attempt(stem)
            self._note(log, "waiting")
            return
        # The first sentence of Slurm's has the job's end, such as TIMEOUT, which the job cannot know.
        causes = [note.get("cause"), " ".join((executors_words or "").split()).partition(". ")[0]]
        if number in signal.valid_signals():
            hint = ", most often for lack of memory" * (number == signal.SIGKILL)
            causes.append(f"it was ended by signal {number} ({signal.strsignal(number)}){hint}")
        self._failed[job] = log
        self._note(log, "failed", "; ".join(filter(None, causes)))

    def close(self) -> None:
        if self._results:
            for log in self._logs.values() if self._interrupted else ():
                stem = job_stem(self._results, self._results / log)
                if read_attempt(stem).get("state") != "done":
                    forget_attempt(stem)
            note_event(self._results, ended=True)
            self._results = None
            if self._view:
                self._view.end()
