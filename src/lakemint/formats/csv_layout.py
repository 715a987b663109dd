"""Works out a CSV file's delimiter, header and width from its first lines."""

import csv
import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache

from lakemint.formats import limits
from lakemint.formats.csv_framing import Dialect
from lakemint.formats.csv_records import CsvLayout
from lakemint.formats.header import SAMPLE_ROWS, column_names, declared, find_header, used_width
from lakemint.formats.source import ReadOptions, UnreadableError
from lakemint.formats.text import not_utf8, wrong_encoding
from lakemint.formats.texts import Spoiled

DELIMITERS = ",;\t|"

_SAMPLE = re.compile(rb"(?:[\r\n]*+[^\r\n]++){0,%d}" % (2 * SAMPLE_ROWS))
_QUOTED = re.compile(rb'"[^"]*"')
_TWO_LINES = re.compile(rb"([^\r\n]++)\r?\n([^\r\n]++)")


def detect(head: bytes, options: ReadOptions) -> tuple[CsvLayout, int] | None:
    """The layout and the number of records up to the end of the header, or None if there are no records."""
    if lines := _TWO_LINES.match(head):
        layout = _evident_layout(lines[1], options)
        if layout and lines[2].count(layout.dialect.delimiter) == len(layout.names) - 1:
            return layout, 1
    sample = _SAMPLE.findall(head)[0]
    return _layout(sample, options.delimiter or _delimiter(sample, options.expected_fields), options)


@lru_cache(maxsize=64)
def _evident_layout(line: bytes, options: ReadOptions) -> CsvLayout | None:
    """The layout, if the first line alone settles it. This spares the search for each of many small files."""
    delimiters = options.delimiter or [d for d in DELIMITERS if d.encode() in line]
    if len(delimiters) != 1 or not (rows := _rows(line, Dialect(delimiters[0].encode()))):
        return None
    if declared(rows[0], options.expected_fields) < 2 or line.count(b'"') % 2 or f"{delimiters[0]} ".encode() in line:
        return None
    found = _layout(line, delimiters[0], options)
    return found[0] if found and not found[0].spare else None


def _cells(record: bytes, dialect: Dialect) -> list[str]:
    text = dialect.unpadded(record).decode(errors="replace")
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=dialect.delimiter.decode()))
    return [text]


def _rows(sample: bytes, dialect: Dialect) -> list[list[str]]:
    return [_cells(record, dialect) for record in dialect.split(sample)[:SAMPLE_ROWS]]


def _is_padded(record: bytes, delimiter: str) -> bool:
    # A quote shows where its cell starts, so it needs no space before it.
    outline = _QUOTED.sub(b" x", record).rstrip(b" " + delimiter.encode())
    return outline.count(delimiter.encode()) == outline.count(delimiter.encode() + b" ")


def _dialect(sample: bytes, delimiter: str, header: int) -> Dialect:
    """A space is padding only if it follows every delimiter before a bare cell, in the header and in the rows alike."""
    padded = Dialect(delimiter.encode(), padded=True)
    records = padded.split(sample)[header:SAMPLE_ROWS]
    if records and padded.delimiter + b" " in records[0] and all(_is_padded(record, delimiter) for record in records):
        return padded
    return Dialect(delimiter.encode())


def _delimiter(sample: bytes, expected: frozenset[str]) -> str:
    """The delimiter whose header names most declared fields. Among equals, the sniffer has to vouch for one."""
    tables = {d: rows for d in DELIMITERS if d.encode() in sample and (rows := _rows(sample, Dialect(d.encode())))}
    headers = {d: find_header(rows, expected) for d, rows in tables.items()}
    named = {d: declared(tables[d][index], expected) for d, index in headers.items()}
    likely = [d for d, index in headers.items() if named[d] == max(named.values()) and len(tables[d][index]) > 1]
    if not likely:
        return ","
    if len(likely) > 1:
        even = [d for d in likely if _splits_evenly(tables[d][headers[d] :], d)]
        # Decimal commas split the rows evenly too, but not the header above them.
        highest = [d for d in even if headers[d] == min(map(headers.__getitem__, even))]
        if len(highest) != 1:
            raise UnreadableError(f"its delimiter could be {' or '.join(map(repr, likely))}. Set `delimiter`.")
        return highest[0]
    return likely[0]


def _splits_evenly(rows: list[list[str]], delimiter: str) -> bool:
    # The sniffer sees only the outline, since it takes any apostrophe for a quote.
    outline = "\n".join(delimiter.join("x" * len(row)) for row in rows)
    try:
        return csv.Sniffer().sniff(outline, delimiter).delimiter == delimiter
    except csv.Error:
        return False


def _layout(sample: bytes, delimiter: str, options: ReadOptions) -> tuple[CsvLayout, int] | None:
    if not (rows := _rows(sample, Dialect(delimiter.encode()))):
        return None
    dialect = _dialect(sample, delimiter, find_header(rows, options.expected_fields))
    records, rows = dialect.split(sample), _rows(sample, dialect)
    index = find_header(rows, options.expected_fields)
    if not_utf8(records[: index + 1]):
        raise wrong_encoding(options.encoding)
    if isinstance(records[index], Spoiled):
        raise UnreadableError("its header has a stray quote. Mend the header, or set `delimiter`.")

    header = rows[index]
    named = used_width(header)
    # Separators at the end of a row count as padding only if most rows have them: in one row, they may be a shift.
    widths = Counter(len(row) for row in rows[index + 1 :] if used_width(row) <= named <= len(row))
    width = max([len(header), *widths], key=widths.__getitem__)
    limits.check_columns(width)
    return CsvLayout(dialect, tuple(column_names(header[:named])), width - named), index + 1
