"""Ask an endpoint many things at once, and put each reply on the disk as it arrives."""

import json
import sqlite3
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from taiyaku.config.endpoints import Endpoint
from taiyaku.data.digests import cache_folder, digest_json
from taiyaku.models.endpoints.client import Client, Reply, Request


class _Journal:
    """One model's replies, by the digest of each request. Without a folder they last as long as this does."""

    def __init__(self, endpoint: Endpoint, folder: Path | None) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        # SQLite keeps a database without a name in a file that it deletes.
        path = folder / f"{digest_json(endpoint.identity)[:32]}.sqlite" if folder else ""
        self._database = sqlite3.connect(path, timeout=600, isolation_level=None, check_same_thread=False)
        self._database.execute("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT)")

    def get(self, key: str) -> Reply | None:
        rows = self._database.execute("SELECT reply FROM replies WHERE request = ?", [key]).fetchall()
        return Reply(**json.loads(rows[0][0])) if rows else None

    def add(self, key: str, reply: Reply) -> None:
        self._database.execute("REPLACE INTO replies VALUES (?, ?)", [key, json.dumps(reply._asdict())])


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
    def __init__(self, endpoint: Endpoint, folder: Path | None) -> None:
        self._endpoint, self._client, self._journal = endpoint, Client(endpoint), _Journal(endpoint, folder)
        self._has_answered = False

    def to(self, requests: Sequence[Request], heard: Callable[[Reply], None]) -> list[Reply]:
        """Return a reply to each request. `heard` is told of each in turn, and may raise to stop."""
        keys = list(map(digest_json, requests))
        distinct: Mapping[str, Request] = dict(zip(keys, requests, strict=True))
        arriving = threading.Lock()

        def ask(key: str) -> None:
            reply = self._client.complete(distinct[key])
            with arriving:
                # A request that was turned away cost nothing, and may fare better once the server is changed.
                if not reply.complaint:
                    self._journal.add(key, reply)
                replies[key] = reply
                heard(reply)

        with _turn(self._endpoint):
            replies = {key: reply for key in distinct if (reply := self._journal.get(key))}
            waiting = [key for key in distinct if key not in replies]
            for reply in replies.values():
                heard(reply)
            # The first goes alone: it shows a wrong key or field, and gives a server time to load.
            if waiting and not self._has_answered:
                ask(waiting.pop(0))
                self._has_answered = True
            _ask_all(ask, waiting, self._endpoint.concurrency)
        return [replies[key] for key in keys]
