"""A web server on loopback that serves bytes, with ranges, and fails as a test tells it to."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        fault = self.server.faults.pop(0) if self.server.faults else {}
        self.server.requests.append((self.path[1:], self.headers["Range"]))
        if fault.get("hang_up"):
            return None
        body = fault.get("body", self.server.files.get(self.path[1:]))
        if body is None or "status" in fault:
            return self._send(fault.get("status", 404), fault.get("headers", {}), b"<html>No</html>")
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'} if self.server.versions else {}
        status, start = 200, int((self.headers["Range"] or "bytes=0-")[6:-1])
        same = self.headers["If-Range"] in (None, headers.get("ETag")) or fault.get("ignore_if_range")
        if start and same and self.server.ranges:
            if start >= len(body):
                return self._send(416, {}, b"")
            stop = min(start + fault.get("at_most", len(body)), len(body))
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{len(body)}"
            status, body = 206, body[start:stop]
        return self._send(status, headers | fault.get("headers", {}), body, fault.get("drop_after"))

    def do_CONNECT(self):
        """Note an HTTPS request that takes this server for its proxy, and refuse it."""
        self.server.requests.append((self.path, None))
        self._send(403, {}, b"")

    def _send(self, status, headers, body, drop_after=None):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:drop_after])

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(files, port=0):
    """Serve `files`, by name. Each request takes the first of `faults`, and is noted in `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.files, server.faults, server.requests = files, [], []
        server.ranges = server.versions = True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
