"""What a run and its jobs note of themselves in `logs/status/`, for `plan/status.py` to read.

Each file has one writer, since appending from several machines is unsafe on a shared disk. A note that cannot
be written is left out, because no job should fail for the sake of its progress bar.
"""

import fcntl
import hashlib
import json
import os
import shutil
import socket
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

PLAN, EVENTS, RUN = "plan.json", "events.jsonl", "run"
WATCHED = "TAIYAKU_WATCHED"
"""The variable by which the run says that it will show a job's error itself."""
BEAT_SECONDS = 10


def journal_of(results: Path) -> Path:
    return results / "logs" / "status"


def job_stem(results: Path, log: Path) -> Path:
    """A job goes by its log. The name is hashed, since that of a sweep's job can fill a file name."""
    return journal_of(results) / hashlib.sha256(os.path.relpath(log, results).encode()).hexdigest()[:16]


def read_note(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


def write_note(path: Path, content: Mapping[str, Any]) -> bool:
    partial = path.with_name(f".{path.name}")
    try:
        partial.write_text(json.dumps(content))
        partial.replace(path)
    except OSError:
        return False
    return True


class Pulse:
    """Shows that this process lives: by a lock, and where machines do not share locks, by a file's time."""

    def __init__(self, stem: Path) -> None:
        self._path, self._ended = stem.with_suffix(".pulse"), threading.Event()
        self._file: IO[str] | None = None
        with suppress(OSError):
            stem.parent.mkdir(parents=True, exist_ok=True)
            # An earlier attempt may still hold the old file's lock.
            self._path.unlink(missing_ok=True)
            self._file = self._path.open("w")
            fcntl.flock(self._file, fcntl.LOCK_EX)
            os.write(self._file.fileno(), socket.gethostname().encode())
            threading.Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        while not self._ended.wait(BEAT_SECONDS):
            with suppress(OSError):
                os.utime(self._path)

    def end(self) -> None:
        self._ended.set()
        if self._file:
            self._file.close()


def silence(stem: Path) -> float | None:
    """Return the seconds since a process's last beat, or None if it is gone."""
    try:
        with stem.with_suffix(".pulse").open() as file:
            seconds = max(0.0, time.time() - os.fstat(file.fileno()).st_mtime)
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return seconds
            # A shared disk may show a file's time a minute late.
            is_recent = seconds < 12 * BEAT_SECONDS
            return seconds if is_recent and file.read() != socket.gethostname() else None
    except OSError:
        return None


def begin_run(results: Path, jobs: list[dict[str, Any]]) -> Pulse:
    """Each job has its `rule`, its `log` and `out` from `results`, and whether it is `needed`."""
    shutil.rmtree(journal := journal_of(results), ignore_errors=True)
    pulse = Pulse(journal / RUN)
    write_note(journal / PLAN, {"started": time.time(), "jobs": jobs})
    return pulse


def note_event(results: Path, **event: object) -> None:
    """What the scheduler alone can know: a job's `log` and `state`, or that the run has `ended`."""
    with suppress(OSError), (journal_of(results) / EVENTS).open("a") as file:
        file.write(json.dumps(event | {"time": time.time()}) + "\n")


class JobNote:
    """One attempt at a job. Without a `stem`, nobody watches."""

    def __init__(self, stem: Path | None = None) -> None:
        self._stem, self._content = stem, dict[str, object]()
        self._pulse = Pulse(stem) if stem else None
        self.update(state="running", started=time.time())

    @property
    def bar(self) -> Path | None:
        """The file for its progress bar, which another process than this may write."""
        return self._stem.with_suffix(".bar") if self._stem else None

    def update(self, **content: object) -> bool:
        self._content |= content
        if not self._stem:
            return False
        with suppress(OSError):
            self._stem.with_suffix(".bar").unlink(missing_ok=True)
        return write_note(self._stem.with_suffix(".json"), self._content)

    def end(self, state: str, cause: str = "") -> bool:
        """Return whether the note was written."""
        written = self.update(state=state, cause=cause, ended=time.time())
        if self._pulse:
            self._pulse.end()
        return written


def read_attempt(stem: Path) -> dict[str, Any]:
    return read_note(stem.with_suffix(".json"))


def forget_attempt(stem: Path) -> None:
    for suffix in (".json", ".bar"):
        with suppress(OSError):
            stem.with_suffix(suffix).unlink()
