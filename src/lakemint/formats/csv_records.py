"""CSV records as bronze columns."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lakemint.formats.csv_framing import Dialect
from lakemint.formats.rows import TABLE_CELLS, Rows, TooSparseError, scatter
from lakemint.formats.texts import Texts, joined


@dataclass(frozen=True)
class CsvLayout:
    dialect: Dialect
    names: tuple[str, ...]
    spare: int = 0
    """Cells after the last named one, which separators at the end of each row leave empty."""

    def __call__(self, records: Texts) -> Rows:
        if len(records) > 1 and len(records) * (len(self.names) + self.spare) > TABLE_CELLS:
            raise TooSparseError
        sound = np.ones(len(records), np.bool_) if records.spoiled is None else ~records.spoiled
        cells, misfits = self._split(records[np.flatnonzero(sound)])
        sound[np.flatnonzero(sound)[misfits]] = False
        if not sound.all():
            cells = [scatter(column, np.flatnonzero(sound), len(records)) for column in cells]
        for spare in cells[len(self.names) :]:
            sound &= pc.equal(pc.ascii_trim_whitespace(spare), "").fill_null(False).to_numpy(zero_copy_only=False)
        errors = np.flatnonzero(~sound)
        rescued = dict(zip(errors.tolist(), records[errors].tolist(), strict=True))
        columns = dict(zip(self.names, cells, strict=False))
        return Rows(len(records), columns, rescued, list(rescued))

    def _split(self, records: Texts) -> tuple[list[pa.Array], list[int]]:
        """The cells of the records that have the right number of them, and the indices of the others."""
        misfits = []

        def skip(row: pyarrow.csv.InvalidRow) -> str:
            misfits.append(row.number - 2)
            return "skip"

        places = [str(place) for place in range(len(self.names) + self.spare)]
        header = self.dialect.delimiter.join(b'"%b"' % place.encode() for place in places)
        text = self.dialect.unpadded(b"\n".join([header, joined(records.array(), "\n"), b""]))
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            # Rows are numbered only on one thread.
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.delimiter.decode(), newlines_in_values=True, invalid_row_handler=skip
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(places, pa.string())),
        )
        return [column.combine_chunks() for column in table.columns], misfits
