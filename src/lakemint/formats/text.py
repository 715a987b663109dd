"""A text file as blocks of UTF-8."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from lakemint.formats import limits
from lakemint.formats.source import UnreadableError

# Small enough that the passes over a block stay in the processor's cache.
BLOCK_BYTES = 1 << 20


def wrong_encoding(encoding: str | None) -> UnreadableError:
    return UnreadableError(
        f"it is not {encoding or 'UTF-8'} text. Set `encoding` to the one it was saved in, such as cp1252 or utf-16."
    )


def text_blocks(stream: BinaryIO, encoding: str | None) -> Iterator[bytes]:
    """Bytes that are not valid in the encoding come out as invalid UTF-8, and so spoil only their record."""
    blocks = iter(partial(stream.read, BLOCK_BYTES), b"") if encoding is None else _transcoded(stream, encoding)
    head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    if b"\0" in head[:4] or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise wrong_encoding(encoding)
    return chain([head], blocks)


def _transcoded(stream: BinaryIO, encoding: str) -> Iterator[bytes]:
    try:
        with io.TextIOWrapper(stream, encoding, "surrogateescape", newline="") as text:
            while block := text.read(BLOCK_BYTES):
                yield block.encode(errors="surrogatepass")
    except LookupError:
        raise UnreadableError(f"`encoding` is `{encoding}`, which is unknown. Use a name such as cp1252.") from None
    except UnicodeError:
        raise wrong_encoding(encoding) from None


def whole_lines(blocks: Iterable[bytes], line_ends: bytes = b"\n") -> Iterator[bytes]:
    """The same bytes, in blocks that end where a line does."""
    unfinished: list[bytes] = []
    for block in blocks:
        if end := max(map(block.rfind, line_ends)) + 1:
            yield b"".join([*unfinished, block[:end]])
            unfinished.clear()
        if end < len(block):
            unfinished.append(block[end:])
            limits.check_record_size(sum(map(len, unfinished)))
    if last := b"".join(unfinished):
        yield last


def refused(check: Callable[[bytes], object], records: list[bytes]) -> list[int]:
    """The indices at which `check` raises. The loop over the other records runs in C."""
    remaining = iter(records)
    results: list[object] = []
    failures = []
    while len(results) < len(records):
        try:
            results.extend(map(check, remaining))
        except (ValueError, RecursionError):
            failures.append(len(results))
            results.append(None)
    return failures


def not_utf8(records: list[bytes]) -> list[int]:
    return [] if all(map(bytes.isascii, records)) else refused(bytes.decode, records)
