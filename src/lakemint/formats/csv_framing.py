"""Splits CSV text into records, so that a stray quote spoils one line and no more."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, count, repeat

import pyarrow as pa
import pyarrow.compute as pc

from lakemint.formats import limits
from lakemint.formats.texts import Spoiled

_LINE_ENDS = (b"\r", b"\n")
_WORTH_CHECKING_WHOLE = 16 << 10


@dataclass(frozen=True)
class Dialect:
    delimiter: bytes
    padded: bool = False
    """The file puts a space after each delimiter, which is not part of the value."""

    def split(self, text: bytes, more_follows: bool = False) -> list[bytes]:
        """The records that are not empty. If more text follows, the last may end within a quote."""
        if b'"' not in text or (len(text) > _WORTH_CHECKING_WHOLE and self._quotes_close_on_their_line(text)):
            records = text.splitlines() if b"\r" in text else text.split(b"\n")
        else:
            quoted_cell = self._quoted_cell(more_follows)
            record = rb'(?>(?:[^"\r\n]+|%b|(?!%b)")+)(?![^\r\n])' % (quoted_cell, self._cell_start)
            records, other_lines = map(list, zip(*re.findall(rb"(%b)|([^\r\n]+)" % record, text), strict=True))
            for index in compress(count(), other_lines):
                records[index] = Spoiled(other_lines[index])
        return list(compress(records, map(bytes.strip, records, repeat(b" \t" + self.delimiter))))

    def cells(self, record: bytes) -> list[bytes]:
        """A sound record's cells as they stand, with their quotes and padding."""
        cell = re.compile(rb" ?%b|[^%b]*" % (self._quoted_cell(), self._escaped))
        found, at = [], 0
        while at <= len(record) and (match := cell.match(record, at)):
            found.append(match[0])
            at = match.end() + 1
        return found

    def unpadded(self, text: bytes) -> bytes:
        return re.sub(rb"(%b)|(?<=%b) " % (self._quoted_cell(), self._escaped), rb"\1", text) if self.padded else text

    @property
    def _escaped(self) -> bytes:
        return rb"\x%02x" % self.delimiter[0]

    @property
    def _cell_start(self) -> bytes:
        plain = rb"(?<![^%b\r\n])" % self._escaped
        return rb"(?:%b|(?<=%b ))" % (plain, self._escaped) if self.padded else plain

    def _quoted_cell(self, may_stay_open: bool = False) -> bytes:
        # An atomic group, because Python before 3.11.5 mismatches possessive repeats of a group.
        opened = rb'%b"(?>[^"]*(?:""[^"]*)*)' % self._cell_start
        return rb'%b(?:"(?![^%b\r\n])%b)' % (opened, self._escaped, rb"|\Z" if may_stay_open else b"")

    def _quotes_close_on_their_line(self, text: bytes) -> bool:
        """Arrow's regular expressions tell this several times faster than Python's can split."""
        ends = self._escaped.decode() + r"\r\n"
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"{ends}]*)'
        return bool(pc.match_substring_regex(pa.scalar(text), rf"\A{cell}(?:[{ends}]{cell})*\z").as_py())


def frame(blocks: Iterable[bytes], dialect: Dialect) -> Iterator[list[bytes]]:
    """The records in blocks of whole lines."""
    unfinished: list[bytes] = []
    for block in blocks:
        # A quote that stays open beyond the size of any record was never going to close.
        if sum(map(len, unfinished)) > limits.RECORD_BYTES:
            yield from map(dialect.split, unfinished)
            unfinished.clear()
        if unfinished and b'"' not in block.replace(b'""', b""):
            unfinished.append(block)
            continue
        records = dialect.split(b"".join([*unfinished, block]), more_follows=block.endswith(_LINE_ENDS))
        unfinished = [records.pop()] if records and records[-1].endswith(_LINE_ENDS) else []
        yield records
    yield from map(dialect.split, unfinished)
