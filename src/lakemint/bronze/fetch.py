"""Opens landed copies, once each is seen to have the hash that the source's bytes had."""

import hashlib
import io
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

from lakemint.errors import LakemintError
from lakemint.landing.archive import locate, read_landed, refuse_if_deleted
from lakemint.landing.copy import stored_hash
from lakemint.landing.manifest import Delivery
from lakemint.storage.store import Store

_IN_MEMORY_BYTES = 16 << 20
_AHEAD = 8


class Fetcher:
    """Files are opened in their order. Where each takes a round trip, the next few are asked for at once."""

    def __init__(self, store: Store, deliveries: list[Delivery]) -> None:
        self._store, self._deliveries = store, deliveries
        self._pool = None if len(deliveries) < 2 or store.is_on_own_disk else ThreadPoolExecutor(_AHEAD)
        self._coming: dict[int, Future[BinaryIO]] = {}

    def open(self, index: int) -> BinaryIO:
        if self._pool:
            for later, delivery in enumerate(self._deliveries[index + 1 : index + _AHEAD], index + 1):
                if later not in self._coming and delivery.stored_size <= _IN_MEMORY_BYTES:
                    self._coming[later] = self._pool.submit(_open, self._store, delivery)
            if index in self._coming:
                return self._coming.pop(index).result()
        return _open(self._store, self._deliveries[index])

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def is_intact(store: Store, delivery: Delivery) -> bool:
    file = locate(store, delivery.file)
    return store.exists(file) and stored_hash(store, file) == delivery.stored_sha256


def _open(store: Store, delivery: Delivery) -> BinaryIO:
    if delivery.stored_size <= _IN_MEMORY_BYTES:
        data = read_landed(store, delivery.file)
        if data is not None and hashlib.sha256(data).hexdigest() == delivery.stored_sha256:
            return io.BytesIO(data)
    elif is_intact(store, delivery):
        return store.open(locate(store, delivery.file), delivery.stored_size)
    refuse_if_deleted(store, delivery.file)
    remedy = "Restore it from a backup" if delivery.scrub else "Copy the source's file over it"
    raise LakemintError(
        f"The landed file {store.uri(delivery.file)} is missing or was changed: its SHA-256 should be "
        f"{delivery.stored_sha256}. {remedy}, or withdraw it."
    )
