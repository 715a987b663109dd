"""Whole files on a local disk, at a fraction of what obstore costs for each. A file appears whole or not at all."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

Data = bytes | memoryview

READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_SMALL_READ = 32 << 10
_NAMELESS = getattr(os, "O_TMPFILE", 0)
_LOCAL_FILE_SYSTEMS = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "tmpfs", "overlay")


def read(path: str) -> bytes | None:
    try:
        descriptor = os.open(path, READING)
        try:
            data = os.read(descriptor, _SMALL_READ)  # a file object would cost more than a small file does
            if not os.read(descriptor, 1):
                return data
            os.lseek(descriptor, 0, os.SEEK_SET)
            return io.FileIO(descriptor, closefd=False).readall()
        finally:
            os.close(descriptor)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def write(path: str, data: Data) -> None:
    with _draft(path, data) as draft:
        Path(draft).replace(path)


def create(path: str, data: Data) -> bool:
    """False if the path was taken."""
    with suppress(OSError):  # the folder is missing, or the system cannot do this
        if _NAMELESS:
            return _create_nameless(path, data)
    with _draft(path, data) as draft:
        is_new = _link(draft, path)
    Path(draft).unlink(missing_ok=True)
    return is_new


def is_local(path: str) -> bool:
    """Whether a folder, or the nearest that exists above it, is known to be on this machine's own disks."""
    nearest = next(folder for folder in (Path(path), *Path(path).parents) if folder.exists())
    return sys.platform == "linux" and is_local_device(nearest.stat().st_dev)


@cache
def is_local_device(device: int) -> bool:
    if os.major(device):
        return True  # a block device
    for mount in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
        if mount.split()[2] == f"0:{os.minor(device)}":
            return mount.partition(" - ")[2].split()[0] in _LOCAL_FILE_SYSTEMS
    return False


def _create_nameless(path: str, data: Data) -> bool:
    """As open(2) describes for O_TMPFILE. It spares the folder an entry, and a kill leaves nothing behind."""
    descriptor = os.open(path.rpartition("/")[0], os.O_WRONLY | _NAMELESS, 0o666)
    try:
        _fill(descriptor, data)
        # Python asks linkat(2) to follow the link only when it is given a folder, which an absolute path ignores.
        return _link(f"/proc/self/fd/{descriptor}", path, descriptor)
    finally:
        os.close(descriptor)


def _link(file: str, path: str, folder: int | None = None) -> bool:
    try:
        os.link(file, path, src_dir_fd=folder)
    except FileExistsError:
        return False
    return True


def _fill(descriptor: int, data: Data) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


@contextmanager
def _draft(path: str, data: Data) -> Iterator[str]:
    draft, descriptor = _open_draft(path)
    try:
        try:
            _fill(descriptor, data)
        finally:
            os.close(descriptor)
        yield draft
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


def _open_draft(path: str) -> tuple[str, int]:
    """Named as obstore names its own, so that its listings leave it out."""
    number = 1
    while True:
        draft = f"{path}#{number}"
        try:
            return draft, os.open(draft, _WRITING, 0o666)
        except FileExistsError:
            number += 1
        except FileNotFoundError:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
