"""Shares work that is mostly Python among this machine's cores, which threads cannot do.

`multiprocessing` does not serve: it either forks a process that has threads, or imports the caller's main module again,
and it refuses to start under some of Airflow's workers.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from lakemint.engines import CORES, thread_map

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_HELPERS = 7
_ANSWER = b"lakemint answers\n"  # what comes before this line is skipped: anything may print, even `sitecustomize`


def process_map(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """All three must be picklable. A task that fails in a helper is run again here, so that must do no harm."""
    idle: SimpleQueue[Callable[[Task], Result]] = SimpleQueue()
    idle.put(function)

    def run(task: Task) -> Result:
        worker = idle.get()
        try:
            return worker(task)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(min(CORES - 1, len(tasks) - 1, _MOST_HELPERS)):
            with suppress(OSError):
                idle.put(partial(_ask, helper := _start(), function))
                stack.callback(_stop, helper)
        return thread_map(run, tasks, idle.qsize())


def _start() -> "subprocess.Popen[bytes]":
    program = f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; import {__name__} as helper; helper.serve()"
    pipe = subprocess.PIPE
    quiet = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # NumPy would start a thread for each core, and let it spin
    return subprocess.Popen(
        [sys.executable, "-c", program], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=quiet
    )


def _stop(helper: "subprocess.Popen[bytes]") -> None:
    helper.kill()
    with suppress(OSError), helper:  # closes the pipes, and waits
        pass


def _ask(helper: "subprocess.Popen[bytes]", function: Callable[[Task], Result], task: Task) -> Result:
    assert helper.stdin
    assert helper.stdout
    try:
        helper.stdin.write(pickle.dumps((function, task)))
        helper.stdin.flush()
        if _ANSWER not in helper.stdout:
            raise EOFError
        result: Result = pickle.load(helper.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        helper.kill()
        return function(task)
    return result


def serve() -> None:
    """Ends at the first error, which is also how it follows its parent."""
    # Under PYTHONUNBUFFERED, `sys.stdout.buffer` may write only part of what it is given.
    with open(sys.stdout.fileno(), "wb", closefd=False) as answers:
        while True:
            function, task = pickle.load(sys.stdin.buffer)
            answers.writelines([b"\n", _ANSWER, pickle.dumps(function(task))])
            answers.flush()
