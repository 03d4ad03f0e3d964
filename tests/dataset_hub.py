"""A stand-in for the Hugging Face hub on loopback, with one data set, of which it keeps every commit."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

NAME = "some/pairs"
CARD = """---
configs:
- config_name: de-en
  data_files: [{split: train, path: train.jsonl}, {split: test, path: test.jsonl}]
- config_name: fr-en
  data_files: [{split: test, path: french.jsonl}]
---
"""


def commit_of(files):
    return hashlib.sha1(repr(files).encode()).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        found = re.fullmatch(
            rf"(/api)?/datasets/{NAME}(?:/([\w-]+)/([^/]+)/?(.*))?", unquote(urlsplit(self.path).path)
        )
        commits = {commit_of(files): files for files in self.server.commits}
        commit = found and (list(commits)[-1] if found[3] in (None, "main") else found[3])
        if commit not in commits:
            return 404, {"X-Error-Code": "RevisionNotFound" if found else "RepoNotFound"}, b""
        files = {name: text.encode() for name, text in (commits[commit] | {"README.md": CARD}).items()}
        entries = [
            {"type": "file", "path": name, "size": len(body), "oid": commit_of(body)}
            for name, body in files.items()
        ]
        if found[2] == "resolve":
            if (body := files.get(found[4])) is None:
                return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
            self.server.read.add(found[4])
            return 200, {"X-Repo-Commit": commit, "ETag": f'"{commit_of(body)}"'}, body
        if found[2] == "paths-info":
            wanted = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
            entries = [entry for entry in entries if entry["path"] in wanted]
        info = {"id": NAME, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        return 200, {}, json.dumps(entries if found[2] in ("tree", "paths-info") else info).encode()

    def do_GET(self):
        status, headers, body = self._answer()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    do_HEAD = do_POST = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def dataset_hub(files, home):
    """`variables` send the libraries here, and any other request too, as to a proxy that knows nothing."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.commits, server.read = [files], set()
        url = f"http://127.0.0.1:{server.server_port}"
        server.variables = {"HF_ENDPOINT": url, "HF_HOME": str(home), "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        for name, value in {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1"}.items():
            server.variables |= {name: value, name.upper(): value}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
