"""Against a server on this machine that answers as the hub does for a gated model."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


class Gate(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(401)
        self.send_header("X-Error-Code", "GatedRepo")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("call", ["sys.exit(hub.refusal('a/gated'))", "fetch.locate_model('a/gated')"])
def test_a_gated_model_gets_a_message_that_says_how_to_sign_in(tmp_path, call):
    with HTTPServer(("127.0.0.1", 0), Gate) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        result = subprocess.run(
            [sys.executable, "-c", f"import sys; from taiyaku.models.files import fetch, hub; {call}"],
            env=os.environ | variables | {"no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
        )
        server.shutdown()
    said = result.stderr.splitlines()[-1]
    assert "a/gated is gated. Accept its terms" in said and "`hf auth login`" in said
