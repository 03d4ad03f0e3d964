"""The real hub client, against a hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from taiyaku.config.errors import UserError
from taiyaku.models.files.fetch import locate_model
from taiyaku.models.files.hub import repair

COMMIT, CONTENT = "a" * 40, b'{"a": 1}'
BLOBS = {
    "config.json": hashlib.sha1(b"blob 8\0" + CONTENT).hexdigest(),
    "model.safetensors": hashlib.sha256(CONTENT).hexdigest(),
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("ETag", BLOBS[self.path.rpartition("/")[2]])
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()

    def do_GET(self):
        self.server.downloaded.append(self.path.rpartition("/")[2])
        self.do_HEAD()
        self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    repository = tmp_path / "models--lab--model"
    (folder := repository / "snapshots" / COMMIT).mkdir(parents=True)
    (repository / "blobs").mkdir()
    for name, blob in BLOBS.items():
        (repository / "blobs" / blob).write_bytes(CONTENT)
        (folder / name).symlink_to(f"../../blobs/{blob}")
    return folder


@pytest.mark.parametrize("name", BLOBS)
def test_a_damaged_file_is_named_offline_and_else_downloaded_again_alone(snapshot, monkeypatch, name):
    assert locate_model("lab/model", COMMIT) == (snapshot, COMMIT)
    (snapshot / name).write_bytes(b'{"a": 2}')
    with pytest.raises(UserError, match=f"{name} is damaged"):
        locate_model("lab/model", COMMIT)

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.downloaded = []
        address = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for key, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(f"huggingface_hub.constants.{key}", value)
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            repair("lab/model", snapshot, ["*"])
        finally:
            hub.shutdown()
    assert ((snapshot / name).read_bytes(), hub.downloaded) == (CONTENT, [name])
