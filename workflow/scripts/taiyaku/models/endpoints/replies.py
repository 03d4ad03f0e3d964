"""Ask an endpoint many things at once, and put each reply on the disk as it arrives."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from taiyaku.config.endpoints import Endpoint
from taiyaku.data.digests import cache_folder, digest_json
from taiyaku.models.endpoints.client import Client, Reply, Request


class _Journal:
    """The replies to one list of requests, by the digest of each. Without a file they are only held."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, threading.Lock()
        self.replies = dict(self._read(path)) if path and path.exists() else {}

    @staticmethod
    def _read(path: Path) -> Iterator[tuple[str, Reply]]:
        for line in path.read_bytes().splitlines():
            # A kill can leave a line unfinished.
            with suppress(ValueError):
                key, fields = json.loads(line)
                yield key, Reply(**fields)

    def add(self, key: str, reply: Reply) -> None:
        with self._lock:
            self.replies[key] = reply
            if self._path:
                with self._path.open("a") as file:
                    file.write("\n" + json.dumps([key, reply._asdict()]))
                    file.flush()
                    os.fsync(file.fileno())


def _turn(endpoint: Endpoint) -> FileLock:
    """Jobs take turns at an address, so that its limit holds for all of them together."""
    folder = cache_folder() / "endpoints"
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{digest_json(endpoint.endpoint)}.lock")


def _ask_all(ask: Callable[[str], None], waiting: Sequence[str], concurrency: int) -> None:
    """After a failure or an interrupt nothing more is sent, and the open requests are seen to their end."""
    remaining, lock, stopped = iter(waiting), threading.Lock(), threading.Event()

    def work() -> None:
        try:
            while not stopped.is_set():
                with lock:
                    key = next(remaining, None)
                if key is None:
                    return
                ask(key)
        except BaseException:
            stopped.set()
            raise

    with ThreadPoolExecutor(concurrency) as pool:
        try:
            for worker in [pool.submit(work) for _ in waiting[:concurrency]]:
                worker.result()
        finally:
            stopped.set()


class Replies:
    def __init__(self, endpoint: Endpoint, work: Path | None) -> None:
        self._endpoint, self._work, self._client = endpoint, work, Client(endpoint)
        self._has_answered = False

    def to(self, requests: Sequence[Request], heard: Callable[[Reply], None]) -> list[Reply]:
        """Return a reply to each request. `heard` is told of each in turn, and may raise to stop."""
        keys = list(map(digest_json, requests))
        distinct: Mapping[str, Request] = dict(zip(keys, requests, strict=True))
        journal = _Journal(self._work and self._work / f"replies-{digest_json(keys)[:32]}.jsonl")
        telling = threading.Lock()

        def ask(key: str) -> None:
            journal.add(key, self._client.complete(distinct[key]))
            with telling:
                heard(journal.replies[key])

        for reply in journal.replies.values():
            heard(reply)
        if waiting := [key for key in distinct if key not in journal.replies]:
            with _turn(self._endpoint):
                # The first goes alone: it shows a wrong key or field, and gives a server time to load.
                if not self._has_answered:
                    ask(waiting.pop(0))
                    self._has_answered = True
                _ask_all(ask, waiting, self._endpoint.concurrency)
        return [journal.replies[key] for key in keys]
