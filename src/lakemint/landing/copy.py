"""Puts one item's bytes in a landing folder. A landed file is never overwritten."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, cast
from uuid import uuid4

from msgspec import Struct

from lakemint.landing.offer import Item, StillWritingError
from lakemint.storage.store import Store

if TYPE_CHECKING:
    from lakemint.landing.manifest import Scrub

# What storage libraries and Windows cannot hold in a name, or would read as a URL or a temporary file.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff\\#%?*:"<>|]|\.(?<![^/]\.)\.*(?![^/])')


class Copy(Struct, frozen=True, gc=False):
    sha256: str
    size: int
    file: str
    scrub: "Scrub | None" = None


@dataclass(frozen=True)
class Batch:
    """Items to copy, with no more of what is known than concerns them."""

    store: Store
    folder: str
    scratch: str
    items: list[Item]
    known_hashes: Mapping[str, str]  # by an item's path
    taken: Mapping[str, str]  # the hash of each listed file, which may be in the archive


def copy_batch(batch: Batch) -> tuple[dict[str, Copy | None], list[StillWritingError]]:
    """None stands for bytes that have the known hash."""
    copies, unfinished = {}, []
    for item in batch.items:
        try:
            copies[item.path] = copy_in(batch, item)
        except StillWritingError as error:
            unfinished.append(error)
    return copies, unfinished


def copy_in(batch: Batch, item: Item) -> Copy | None:
    store, known_hash = batch.store, batch.known_hashes.get(item.path)

    def place(digest: str, create: Callable[[str], bool]) -> str:
        plain, revised = places_for(batch.folder, item.path, digest)
        if batch.taken.get(plain, digest) == digest and (create(plain) or stored_hash(store, plain) == digest):
            return plain
        create(revised)
        return revised

    chunks = item.chunks()
    if item.in_lake:
        return _adopt(chunks, item.in_lake, known_hash)
    first, second = next(chunks, b""), next(chunks, None)
    if second is None:
        digest = hashlib.sha256(first).hexdigest()
        if digest == known_hash:
            return None
        return Copy(digest, len(first), place(digest, lambda to: store.create(to, first)))
    hasher, sizes = hashlib.sha256(), []

    def hashed() -> Iterator[bytes]:
        for chunk in chain([first, second], chunks):
            hasher.update(chunk)
            sizes.append(len(chunk))
            yield chunk

    partial = f"{batch.scratch}/{uuid4().hex}"
    try:
        store.write_stream(partial, hashed())
        if (digest := hasher.hexdigest()) == known_hash:
            return None
        return Copy(digest, sum(sizes), place(digest, lambda to: store.copy(partial, to)))
    finally:
        store.delete(partial)


def _adopt(chunks: Iterator[bytes], file: str, known_hash: str | None) -> Copy | None:
    hasher, size = hashlib.sha256(), 0
    for chunk in chunks:
        hasher.update(chunk)
        size += len(chunk)
    return None if hasher.hexdigest() == known_hash else Copy(hasher.hexdigest(), size, file)


def stored_hash(store: Store, path: str) -> str:
    with store.open(path) as stream:
        return hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()


def safe_name(name: str) -> str:
    return _UNSAFE.sub("_", name)


def places_for(folder: str, name: str, digest: str) -> tuple[str, str]:
    """The first bytes sent under a name keep it. Later ones go in a folder named after their hash."""
    name = safe_name(name)
    return f"{folder}/{name}", f"{folder}/_revisions/{digest[:16]}/{name}"
