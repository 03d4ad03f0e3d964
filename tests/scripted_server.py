"""An OpenAI-compatible address on this machine that does what a test says, for the faults of real ones."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, finish_reason="stop", *, usage=None, logprobs=None, **message):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", "content": text, **message}}
    choice |= {"logprobs": {"content": logprobs}} if logprobs else {}
    return 200, json.dumps({"model": "scribe", "choices": [choice], "usage": usage})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(body)
            server.seen.append((self.path, self.headers["Authorization"], body["model"]))
            server.headers.append(str(self.headers))
            server.requests.append(body["messages"][-1]["content"])
        step = server.answer(body)
        status, text, *headers = completion(step) if isinstance(step, str) else step
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if text.startswith("<") else "application/json")
            self.send_header("Location", server.address + "/elsewhere")
            for header in headers or [("retry-after-ms", "1")]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def scripted_server(answer=None):
    """`answer` gets a request's body, and returns a reply's text, or its status, body and headers.

    Without one, the server takes its replies from its list `script`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.seen, server.headers, server.bodies = [], [], [], [], []
        server.answer, server.lock = answer or (lambda _: server.script.pop(0)), threading.Lock()
        server.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
