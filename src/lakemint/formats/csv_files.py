"""Reads a CSV file as people save it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from lakemint.formats.csv_framing import frame
from lakemint.formats.csv_layout import detect
from lakemint.formats.rows import Framed
from lakemint.formats.source import ReadOptions, UnreadableError
from lakemint.formats.text import not_utf8, text_blocks, whole_lines, wrong_encoding
from lakemint.formats.texts import Spoiled

_EXCEL_HINT = re.compile(rb'"?sep=([ -~\t])"?[,;\t|]*(?:\r\n?|\n|\Z)', re.IGNORECASE)


def read(stream: BinaryIO, options: ReadOptions) -> Iterator[Framed]:
    blocks = whole_lines(text_blocks(stream, options.encoding), b"\r\n")
    head = next(filter(bytes.strip, blocks), b"") + next(blocks, b"")
    if hint := _EXCEL_HINT.match(head):
        head, options = head[hint.end() :], replace(options, delimiter=options.delimiter or hint[1].decode())
    if options.delimiter and (len(options.delimiter.encode()) != 1 or options.delimiter in '"\r\n\0'):
        raise UnreadableError("`delimiter` must be one ASCII character, and not a quote or a line end.")
    if not (detected := detect(head, options)):
        if any(map(bytes.strip, blocks)):
            raise UnreadableError("it starts with empty rows and no header. Remove them.")
        return
    layout, above_data = detected

    undecodable = beyond_ascii = 0
    for framed in frame(chain([head], blocks), layout.dialect):
        records, above_data = framed[above_data:], max(0, above_data - len(framed))
        if found := len(records) - sum(map(bytes.isascii, records)):
            beyond_ascii += found
            for index in not_utf8(records):
                records[index] = Spoiled(records[index])
                undecodable += 1
        yield Framed(records, layout, layout.names)
    # Damage is the exception in a file. Where it is the rule, the encoding is what is wrong.
    if options.encoding is None and undecodable > max(1, beyond_ascii // 2):
        raise wrong_encoding(None)
