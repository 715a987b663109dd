"""Copying, caching and shrinking the folders that a benchmark works in."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def files_in(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in files_in(folder))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def clone(lake: Path, copy: Path) -> Path:
    """Parquet and landed files never change, and are linked. Others may, as a DuckDB file does, and are copied."""

    def link_or_copy(file: str, target: str) -> None:
        never_changes = file.endswith(".parquet") or file.startswith(f"{lake}/landing/")
        (os.link if never_changes else shutil.copy2)(file, target)

    remove(copy)
    return shutil.copytree(lake, copy, copy_function=link_or_copy)


@contextmanager
def borrowed(lake: Path) -> Iterator[None]:
    """Puts the lake back as it was."""
    lake.mkdir(parents=True, exist_ok=True)
    saved = clone(lake, lake.with_name(f"{lake.name}.saved"))
    try:
        yield
    finally:
        remove(lake)
        saved.rename(lake)


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    remove(folder)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        remove(folder)


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Makes the file or folder unless it exists. It takes its name only once it is whole."""
    if not path.exists():
        partial = path.with_name(f".partial-{path.name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        remove(partial)
        make(partial)
        partial.rename(path)
    return path


def hollow(files: Iterable[Path]) -> None:
    """Frees the disk space of files that no later night reads. They keep their names and sizes, and read as zeros."""
    for file in files:
        status = file.stat()
        if status.st_nlink == 1:
            os.truncate(file, 0)
            os.truncate(file, status.st_size)


def warm(files: Iterable[Path]) -> None:
    """Brings the files into the page cache, from which a virtual machine may take what lies idle."""
    buffer = bytearray(1 << 20)
    for file in files:
        with file.open("rb", buffering=0) as stream:
            while stream.readinto(buffer):
                pass
