"""What every real server that the tests start has in common. Each listens on loopback only."""

import os
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import pytest

PATIENCE = 900  # seconds; only ends a test that would otherwise hang
# Tiny jobs end before the optimizing compiler pays. Without it the code cache would be 48 MB, which Spark fills.
QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"


def require(present, reason):
    """A missing program skips a test on a laptop and fails it in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_until(condition, describe=lambda: "still not so"):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.5)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, is_ready, seconds=120, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + seconds
        while not is_ready():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to a local port. While `budget` is set, it cuts them all once that many bytes came back."""

    daemon_threads = True
    block_on_close = False

    def __init__(self, target, port=0):
        super().__init__(("127.0.0.1", port), _Relayed)
        self.target, self.port, self.budget = target, self.server_address[1], None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    @contextmanager
    def cutting(self, after_bytes):
        self.budget = after_bytes
        try:
            yield
            assert self.budget < 0, "the source never sent enough to be cut"
        finally:
            self.budget = None


class _Relayed(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.server.target)) as upstream:
            threading.Thread(target=self._pass, args=(self.request, upstream, False), daemon=True).start()
            self._pass(upstream, self.request, True)

    def _pass(self, source, target, is_counted):
        with suppress(OSError):
            while data := source.recv(16384):
                if is_counted and self.server.budget is not None:
                    self.server.budget -= len(data)
                    if self.server.budget < 0:
                        break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
