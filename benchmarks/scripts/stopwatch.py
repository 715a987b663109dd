"""Runs a command for at most SECONDS, and writes its wall seconds, CPU seconds and peak gigabytes to FILE.

usage: stopwatch.py FILE SECONDS COMMAND...

A process of its own, and a small one, because a child's peak memory starts from its parent's.
"""

import ctypes
import os
import resource
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
GRACE = 20  # seconds for a JVM to follow the process that started it

ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that such a JVM is counted
start = time.perf_counter()
process = subprocess.Popen(sys.argv[3:])
watchdog = threading.Timer(float(sys.argv[2]), process.kill)
watchdog.daemon = True
watchdog.start()
status = process.wait()
end = time.perf_counter()
with suppress(ChildProcessError):
    while time.perf_counter() < end + GRACE:
        os.waitpid(-1, os.WNOHANG)
        time.sleep(0.02)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
Path(sys.argv[1]).write_text(f"{end - start} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss * 1024 / 1e9}")
sys.exit(status)
