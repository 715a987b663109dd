"""Whole files on a local disk. The system calls are those that obstore makes, at a fraction of its cost per file."""

import os
from collections.abc import Callable
from pathlib import Path

Data = bytes | memoryview

_BINARY = getattr(os, "O_BINARY", 0)


def read(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
            return stream.readall()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write(path: str, data: Data) -> None:
    _publish(path, data, os.replace)


def create(path: str, data: Data) -> bool:
    try:
        _publish(path, data, _move_if_free)
    except _TakenError:
        return False
    return True


class _TakenError(Exception):
    """Unlike FileExistsError, it cannot mean that a file stands where a folder should."""


def _move_if_free(draft: str, path: str) -> None:
    try:
        os.link(draft, path)
    except FileExistsError:
        raise _TakenError from None
    os.unlink(draft)  # noqa: PTH108


def _publish(path: str, data: Data, move: Callable[[str, str], None]) -> None:
    draft, descriptor = _open_draft(path)
    try:
        try:
            written = os.write(descriptor, data)
            while written < len(data):
                written += os.write(descriptor, memoryview(data)[written:])
        finally:
            os.close(descriptor)
        move(draft, path)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def _open_draft(path: str) -> tuple[str, int]:
    """Named as obstore names its own, so that its listings leave it out."""
    number = 1
    while True:
        draft = f"{path}#{number}"
        try:
            return draft, os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY, 0o666)
        except FileExistsError:
            number += 1
        except FileNotFoundError:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
