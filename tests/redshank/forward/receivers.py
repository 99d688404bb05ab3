"""Real receivers on loopback."""

import socket
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.deployment import PATIENCE_SECONDS, Process

KEY = b"0123456789abcdef0123"


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def serving(command, log, *ports):
    def is_open(port):
        assert process.popen.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = Process(command, log)
    try:
        eventually(lambda: all(map(is_open, ports)))
        yield process
    finally:
        process.kill()


class Webhook(ThreadingHTTPServer):
    """Gives the `answers`, each a status and headers, and then `status`; 403 to a body with `blocked`."""

    def __init__(self, *answers, status=204, tls=None, blocked=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answers, self.status, self.blocked = list(answers), status, blocked
        self.times, self.accepted = [], []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook/private-path"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        server.times.append(time.monotonic())
        status, headers = server.answers.pop(0) if server.answers else (server.status, {})
        if server.blocked and server.blocked in body:
            status = 403
        if status < 300:
            server.accepted.append((self.headers, body))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass
