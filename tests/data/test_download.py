import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from taiyaku.config.errors import UserError
from taiyaku.config.job import Job
from taiyaku.data.download import RETRIES, RemoteFile, fetch, locate
from taiyaku.translation import download

CONTENT = "Hello.\tこんにちは。\n".encode()
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class ScriptedHandler(BaseHTTPRequestHandler):
    """Gives the server's `faults` in turn, and then the file."""

    def do_GET(self):
        self.server.requests += 1
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.send_response(503 if fault == "busy" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"cut": CONTENT[:5], "wrong": CONTENT[::-1]}.get(fault, CONTENT))

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("TAIYAKU_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TAIYAKU_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.faults, server.requests = [], 0
        server.file = RemoteFile(
            name="set/a.tsv", url=f"http://127.0.0.1:{server.server_port}/a", sha256=SHA256
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_when_damaged(server):
    assert locate(server.file) is None
    path = fetch(server.file)
    assert (path.read_bytes(), fetch(server.file), locate(server.file), server.requests) == (
        CONTENT,
        path,
        path,
        1,
    )
    path.write_bytes(b"damaged")
    assert locate(server.file) is None
    assert fetch(server.file).read_bytes() == CONTENT


def test_passing_faults_are_retried(server):
    server.faults = ["busy", "cut", "wrong"]
    assert fetch(server.file).read_bytes() == CONTENT


def test_a_cut_download_is_noticed_without_a_checksum(server):
    server.faults = ["cut"]
    assert fetch(server.file.model_copy(update={"sha256": None})).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "message"), [("busy", "could not download.*503"), ("wrong", "did not send")]
)
def test_a_lasting_fault_leaves_nothing_and_says_what_to_do(server, tmp_path, fault, message):
    server.faults = [fault] * (RETRIES + 1)
    with pytest.raises(UserError, match=f"{message}.*`urls`.*TAIYAKU_DATA"):
        fetch(server.file)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file() and path.stat().st_size]


def test_the_data_folder_comes_first_and_is_verified(server, tmp_path):
    supplied = tmp_path / "data/set/a.tsv"
    supplied.parent.mkdir(parents=True)
    supplied.write_bytes(CONTENT)
    assert (fetch(server.file), server.requests) == (supplied, 0)
    supplied.write_bytes(CONTENT + b"\n")
    with pytest.raises(UserError, match="is not the published file"):
        fetch(server.file)


def test_a_manual_file_is_asked_for_and_never_requested(server):
    with pytest.raises(UserError, match=r"Sign the form; save it as set/a\.tsv .*TAIYAKU_DATA"):
        fetch(server.file.model_copy(update={"manual": "Sign the form."}))
    assert server.requests == 0


def test_the_stage_leaves_only_a_receipt(server, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    download.run(download.StageSettings(files=[server.file]), Job(out=out, work=tmp_path))
    assert [json.loads(path.read_text()) for path in out.iterdir()] == [{"set/a.tsv": SHA256}]
    assert locate(server.file).read_bytes() == CONTENT
