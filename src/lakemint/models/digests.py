"""Finds the periods in which an input may have changed, by keeping a digest for each period of each slice.

Only slices that were rewritten are read. The old digests name the periods that rows left, and the new ones the
periods that they entered.

A digest of the columns that a model reads tells which periods did not change, but costs as much as an aggregate of
them. So where many rows fall in few periods they are only counted, and a rewrite counts as a change to all of those.
"""

from collections.abc import Mapping
from threading import Lock

from msgspec import Struct, field

from lakemint.ledger.journal import fingerprint
from lakemint.models.plan import Reading
from lakemint.models.tallies import NOTHING, Tally, added, tallies
from lakemint.storage.changes import WHOLE
from lakemint.tables import Rows
from lakemint.workspace import Workspace

NO_PERIOD = ""  # of rows whose period is NULL, and of all rows of a dimension
MANY_ROWS = 100_000  # hashing fewer costs little more than the request does
_FEW_PERIODS = 4

_Periods = dict[str, Tally]
# Each slice is counted once for all the models that read it by the same period.
SharedCounts = dict[tuple[object, ...], tuple[Lock, dict[str, _Periods]]]


class SliceDigests(Struct, array_like=True):
    revision: int
    periods: _Periods = field(default_factory=dict)
    is_counted: bool = False  # its sums then stand for the revision, and say nothing of the rows


class InputDigests(Struct):
    reading: Reading
    slices: dict[str, SliceDigests]

    def totals(self) -> _Periods:
        totals: _Periods = {}
        for piece in self.slices.values():
            for period, tally in piece.periods.items():
                totals[period] = added(totals.get(period, NOTHING), tally)
        return totals

    def slices_with(self, periods: set[str]) -> list[str]:
        return [label for label, piece in self.slices.items() if not periods.isdisjoint(piece.periods)]


def changed_periods(before: InputDigests, now: InputDigests) -> set[str]:
    old, new = before.totals(), now.totals()
    return {period for period in {*old, *new} if old.get(period) != new.get(period)}


def may_be_unchanged(before: Mapping[str, InputDigests], now: Mapping[str, InputDigests]) -> bool:
    """Whether every period has as many rows as it had, and some were only counted."""

    def counts(inputs: Mapping[str, InputDigests]) -> dict[tuple[str, str], int]:
        return {(t, period): rows for t, own in inputs.items() for period, (rows, _) in own.totals().items()}

    pieces = (piece for inputs in (before, now) for own in inputs.values() for piece in own.slices.values())
    return any(piece.is_counted for piece in pieces) and counts(before) == counts(now)


def digest(
    workspace: Workspace,
    table: str,
    rows: Rows,
    reading: Reading,
    before: InputDigests | None,
    is_dimension: bool,
    shared: SharedCounts,
) -> InputDigests:
    pieces = workspace.state.table(workspace.built_folder(table)).slices
    known = before.slices if before and before.reading == reading else {}
    slices = {s: known[s] for s, piece in pieces.items() if s in known and known[s].revision == piece.revision}
    stale = [label for label in pieces if label not in slices]
    # A change to a dimension rebuilds every period. And sums of floats differ from run to run, so the result of a
    # needless recomputation would look new.
    needs_hashes = is_dimension or any("double" in kind or "float" in kind for kind in reading.columns.values())
    if not needs_hashes and sum(pieces[label].rows for label in stale) >= MANY_ROWS:
        narrow = [label for label in stale if label not in known or len(known[label].periods) <= _FEW_PERIODS]
        for label, periods in _count(workspace, table, rows, reading, narrow, shared).items():
            if len(periods) <= _FEW_PERIODS:
                mark = int(fingerprint(label, pieces[label].revision), 16) % 2**63
                marked = {period: (count, mark) for period, (count, _) in periods.items()}
                slices[label] = SliceDigests(pieces[label].revision, marked, is_counted=True)
    stale = [label for label in stale if label not in slices]
    hashed = _scan(workspace, table, rows, reading, stale, reading.columns)
    slices |= {label: SliceDigests(pieces[label].revision, periods) for label, periods in hashed.items()}
    return InputDigests(reading, slices)


def _count(
    workspace: Workspace, table: str, rows: Rows, reading: Reading, labels: list[str], shared: SharedCounts
) -> dict[str, _Periods]:
    folder = workspace.built_folder(table)
    state = workspace.state.table(folder)
    if not reading.period_sql and not rows.first_left_out:
        return {label: {NO_PERIOD: (state.slices[label].rows, 0)} for label in labels}
    question = (folder, state.revision, reading.period_sql, rows.first_left_out)
    lock, counts = shared.setdefault(question, (Lock(), {}))
    with lock:
        counts |= _scan(workspace, table, rows, reading, [label for label in labels if label not in counts], None)
        return {label: counts[label] for label in labels}


def _scan(
    workspace: Workspace, table: str, rows: Rows, reading: Reading, labels: list[str], hashed: Mapping[str, str] | None
) -> dict[str, _Periods]:
    found: dict[str, _Periods] = {label: {} for label in labels}
    if labels:
        model = workspace.state.models.get(table)
        label_sql = rows.day_column or (model and model.slice_sql) or f"'{WHOLE}'"
        period_sql = workspace.engine.expression(reading.period_sql, reading.columns) if reading.period_sql else "''"
        counted = tallies(workspace.engine, rows.frame(labels), label_sql, period_sql, hashed)
        for (label, period), tally in counted.items():
            found[label][period] = tally
    return found
