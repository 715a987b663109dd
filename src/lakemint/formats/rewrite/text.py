"""JSON and CSV. Every record that is not edited keeps its bytes."""

import io
from collections.abc import Callable, Iterable
from typing import Any

from lakemint.formats import csv_files, json_files
from lakemint.formats.csv_records import CsvLayout
from lakemint.formats.edits import WIPED, Changes, Edits, below, edited
from lakemint.formats.rows import Framed, Lines
from lakemint.formats.source import ReadOptions

_SPOILED_LINE = b'"erased"!'  # a stray quote, whatever the delimiter and the width


def rewrite_json(data: bytes, options: ReadOptions, changes: Changes) -> bytes:
    def edit(record: bytes, _: object, edits: Edits | None) -> bytes:
        if edits is None:
            return WIPED.encode() if record.startswith(b"{") else b'"erased"'
        return (edited(record.decode(), edits) or "").encode()

    return _spliced(data, options, changes, json_files.read(io.BytesIO(data), options), edit)


def rewrite_csv(data: bytes, options: ReadOptions, changes: Changes) -> bytes:
    def edit(record: bytes, layout: CsvLayout, edits: Edits | None) -> bytes:
        if edits is None:
            return _SPOILED_LINE
        dialect, width = layout.dialect, len(layout.names)
        cells = dialect.cells(record)
        for place, name in enumerate(layout.names):
            if own := below(edits, name):
                padding = b" " if dialect.padded and cells[place].startswith(b" ") else b""
                text = edited(_unquoted(cells[place].removeprefix(padding)), own) or ""
                cells[place] = padding + _quoted(text.encode(), dialect.delimiter)
        line = dialect.delimiter.join([*cells[:width], *map(changes.mask, cells[width:])])
        return line if line.strip(b" \t" + dialect.delimiter) else b'""' + line  # an empty line is no record

    return _spliced(data, options, changes, csv_files.read(io.BytesIO(data), options), edit)


def _unquoted(cell: bytes) -> str:
    return (cell[1:-1].replace(b'""', b'"') if cell.startswith(b'"') else cell).decode()


def _quoted(text: bytes, delimiter: bytes) -> bytes:
    is_plain = not any(mark in text for mark in (delimiter, b'"', b"\r", b"\n"))
    return text if is_plain else b'"%b"' % text.replace(b'"', b'""')


def _spliced(
    data: bytes,
    options: ReadOptions,
    changes: Changes,
    pieces: Iterable[Framed | Lines],
    edit: Callable[[bytes, Any, Edits | None], bytes],
) -> bytes:
    encoding = options.encoding
    text = data.decode(encoding, "surrogateescape").encode(errors="surrogatepass") if encoding else data
    records = [(record, piece.parser) for piece in pieces for record in piece.records]
    # From the end, because a title or a header may contain the text of a record.
    parts: list[bytes] = []
    start = kept_until = len(text)
    for position in range(len(records), 0, -1):
        record, parser = records[position - 1]
        start = text.rindex(record, 0, start)
        if position in changes.records:
            parts += [text[start + len(record) : kept_until], edit(record, parser, changes.records[position])]
            kept_until = start
    text = b"".join([changes.mask(text[:start]), text[start:kept_until], *reversed(parts)])
    return text.decode(errors="surrogatepass").encode(encoding, "surrogateescape") if encoding else text
