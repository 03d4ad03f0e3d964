"""What a run shows on standard error: one live view on a terminal, and otherwise plain lines."""

import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from taiyaku.config.errors import UserError
from taiyaku.engine.journal import job_stem, read_attempt
from taiyaku.plan.status import RunStatus, job_name, read_status
from taiyaku.report.blocks import visible
from taiyaku.report.status_text import clock, failure_lines, headline, overview, progress_line, what_to_do

LONG_SECONDS = 60
_LOOKS_PER_SECOND = 2


class View:
    def __init__(self) -> None:
        self._console, self._ended = Console(stderr=True), threading.Event()
        self._results, self._done, self._jobs = Path(), 0, 0
        self._live: Live | None = None
        self._causes: dict[str, str] = {}
        self._keeps_going = False

    def _status(self) -> RunStatus | None:
        """On a full disk there may be no notes."""
        with suppress(UserError):
            return read_status(self._results)
        return None

    def start(self, results: Path, *, keeps_going: bool) -> None:
        self._results, self._keeps_going = results, keeps_going
        if status := self._status():
            self._done, self._jobs = len(status.having("done")), len(status.jobs)
        if self._done == self._jobs:
            return
        if sys.stderr.isatty() and not self._console.is_dumb_terminal:
            self._live = Live(
                console=self._console,
                get_renderable=self._frame,
                refresh_per_second=_LOOKS_PER_SECOND,
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self._live.start()
        else:
            self.say(f"{results}: {self._jobs - self._done} of {self._jobs} jobs to run")
            threading.Thread(target=self._tell_of_long_jobs, daemon=True).start()

    def _frame(self) -> Group:
        if not (status := self._status()):
            return Group()
        console = self._console
        room = console.height - len(console.render_lines(overview(status, console.width, 0))) - 1
        return overview(status, console.width, max(1, room))

    def _tell_of_long_jobs(self) -> None:
        told: dict[str, float] = {}
        while not self._ended.wait(LONG_SECONDS / 12):
            for job in status.having("running") if (status := self._status()) else ():
                if min(job.seconds or 0, time.time() - told.get(job.name, 0)) >= LONG_SECONDS:
                    told[job.name] = time.time()
                    self.say(f"{time.strftime('%H:%M:%S')} {progress_line(job)}")

    def say(self, text: str) -> None:
        if self._live:
            self._console.print(Text(text), soft_wrap=True)
        else:
            sys.stderr.write(text + "\n")

    def changed(self, log: str, state: str, cause: str) -> None:
        name, now = visible(job_name(log)), time.strftime("%H:%M:%S")
        if state == "failed":
            self._causes[name] = cause
        elif state == "waiting" and name in self._causes:
            self.say(f"{now} {name} will be tried again: {visible(self._causes.pop(name))}")
        elif state == "done":
            self._done += 1
        # The closing message may then be days away.
        if state == "failed" and self._keeps_going:
            self.say(f"{now} {name} failed: {visible(cause)} ({self._results / log})")
        elif state == "failed" and not self._live:
            self.say(f"{now} {name} failed")
        elif state == "done" and not self._live:
            note = read_attempt(job_stem(self._results, self._results / log))
            took = f" in {clock(note['ended'] - note['started'])}" if "ended" in note else ""
            how = "taken from the store" if note.get("reused") else f"done{took}"
            self.say(f"{now} [{self._done}/{self._jobs}] {name}: {how}")

    def end(self) -> None:
        self._ended.set()
        if self._live:
            self._live.stop()
            self._live = None
        status = self._status()
        lines = [headline(status), *failure_lines(status)] if status else []
        if not status or not status.having("failed"):
            lines += [f"Error: {name}: {cause or 'it failed'}" for name, cause in self._causes.items()]
        if status and status.state != "finished":
            lines.append(what_to_do(status))
        self.say("\n".join(lines))
