"""The time that a piece of work has taken, over all the attempts that it needed."""

import json
import time
from pathlib import Path

from taiyaku.pipeline.recipes import read_json

_NOTE = ".clock.json"


class WorkClock:
    """Start one when an attempt starts. An attempt that died counts up to its last checkpoint in `work`."""

    def __init__(self, work: Path, devices: int, *, on_gpu: bool) -> None:
        self._devices, self._on_gpu, self._started = devices, on_gpu, time.monotonic()
        self._seconds = self._device_seconds = 0.0
        note = work / _NOTE
        # A crash can leave the note empty.
        if note.exists() and note.stat().st_size and (last := read_json(note)):
            # Both times come from the file system, whose clock may not be this machine's.
            saved = max(path.stat().st_mtime for path in work.rglob("*") if path.is_file())
            lasted = saved - note.stat().st_mtime
            self._seconds = last["seconds"] + lasted
            self._device_seconds = last["device_seconds"] + lasted * last["devices"]
        so_far = {"seconds": self._seconds, "device_seconds": self._device_seconds, "devices": devices}
        note.write_text(json.dumps(so_far))

    def cost(self) -> dict[str, object]:
        lasted = time.monotonic() - self._started
        return {
            "seconds": round(self._seconds + lasted, 2),
            "device_seconds": round(self._device_seconds + lasted * self._devices, 2),
            "device": "gpu" if self._on_gpu else "cpu",
        }
