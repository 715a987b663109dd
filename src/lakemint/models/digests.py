"""Finds the periods in which an input may have changed, by keeping a digest for each period of each slice.

Only slices that were rewritten are read. The old digests name the periods that rows left, and the new ones the
periods that they entered.

Hashing a row costs as much as aggregating it. So in large inputs the bulk of each slice, the one period that most of
its rows are in, is not hashed: a rewrite counts as a change to it. Hashes tell which of the others changed.
"""

import re
from collections.abc import Mapping
from functools import partial

from msgspec import Struct, field

from lakemint.ledger.journal import fingerprint
from lakemint.models.plan import Plan, Reading
from lakemint.models.scans import Columns, Scans
from lakemint.models.tallies import NOTHING, Tallies, Tally, added, tallies
from lakemint.names import literal
from lakemint.storage.changes import WHOLE
from lakemint.tables import Rows
from lakemint.workspace import Workspace

NO_PERIOD = ""  # of rows whose period is NULL, and of all rows of a dimension
MANY_ROWS = 100_000  # hashing fewer costs little more than the request does
_BULK_SHARE = 0.25
_MOST_GUESSES = 32  # each is a branch of a CASE; more slices are taken to hold their own date
_PLAIN_DATE = re.compile(r"\d{4}-\d\d-\d\d")

_Periods = dict[str, Tally]


class SliceDigests(Struct, array_like=True):
    revision: int
    periods: _Periods = field(default_factory=dict)
    bulk: str | None = None  # the period whose sum stands for the revision, and says nothing of the rows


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
    """Whether every period has as many rows as it had, and some were not hashed."""

    def counts(inputs: Mapping[str, InputDigests]) -> dict[tuple[str, str], int]:
        return {(t, period): rows for t, own in inputs.items() for period, (rows, _) in own.totals().items()}

    pieces = (piece for inputs in (before, now) for own in inputs.values() for piece in own.slices.values())
    return any(piece.bulk is not None for piece in pieces) and counts(before) == counts(now)


def digest(
    workspace: Workspace, table: str, rows: Rows, plan: Plan, before: InputDigests | None, scans: Scans
) -> InputDigests:
    reading, is_date = plan.readings[table], bool(plan.periods and plan.periods.is_date)
    pieces = workspace.state.table(workspace.built_folder(table)).slices
    known = before.slices if before and before.reading == reading else {}
    kept = {s: known[s] for s, piece in pieces.items() if s in known and known[s].revision == piece.revision}
    stale = {label: SliceDigests(piece.revision) for label, piece in pieces.items() if label not in kept}
    # A change to a dimension rebuilds every period. And sums of floats differ from run to run, so the result of a
    # needless recomputation would look new.
    is_exact = plan.is_dimension(table) or any(re.search("float|double", kind) for kind in reading.columns.values())
    if not is_exact and sum(pieces[label].rows for label in stale) >= MANY_ROWS:
        shown = [label for label in stale if not rows.first_left_out or label < rows.first_left_out]
        for label in shown:
            if not reading.period_sql:
                stale[label].bulk = NO_PERIOD
            elif len(shown) <= _MOST_GUESSES:
                stale[label].bulk = _likely_bulk(label, known.get(label), is_date)
            elif is_date and rows.day_column:
                stale[label].bulk = label
    if unread := {label: piece.bulk for label, piece in stale.items() if piece.bulk != NO_PERIOD}:
        scan = partial(_hashed, workspace, table, rows, reading, unread, is_date)
        question = (workspace.built_folder(table), rows.first_left_out, reading.period_sql, *unread.items())
        is_shared = any(unread.values())  # hashes of the few rows outside the bulks cost nothing beside the scan
        hashed = (
            scans.shared(question, table, rows.types, reading.order, scan) if is_shared else scan([reading.order])[0]
        )
        for (label, period), tally in hashed.items():
            stale[label].periods[period] = tally
    for label, piece in stale.items():
        if piece.bulk is not None and (rest := pieces[label].rows - sum(n for n, _ in piece.periods.values())):
            piece.periods[piece.bulk] = (rest, int(fingerprint(label, piece.revision), 16) % 2**63)
    return InputDigests(reading, kept | stale)


def _likely_bulk(label: str, before: SliceDigests | None, is_date: bool) -> str | None:
    """A wrong guess only leaves more rows to hash."""
    guess = label if is_date else None
    if before and (counts := {period: rows for period, (rows, _) in before.periods.items()}):
        largest = max(counts, key=counts.__getitem__)
        guess = largest if counts[largest] >= _BULK_SHARE * sum(counts.values()) else None
    return guess if guess and (not is_date or _PLAIN_DATE.fullmatch(guess)) else None


def _hashed(
    workspace: Workspace,
    table: str,
    rows: Rows,
    reading: Reading,
    bulks: Mapping[str, str | None],
    is_date: bool,
    choices: list[Columns],
) -> list[Tallies]:
    """The periods of these slices, without the bulk of each."""
    model, frame, types = workspace.state.models.get(table), rows.frame(bulks.keys()), rows.types
    label_sql = rows.day_column or (model and model.slice_sql) or f"'{WHOLE}'"
    period_sql = workspace.engine.expression(reading.period_sql, reading.columns) if reading.period_sql else "''"
    if is_date and rows.day_column and all(label == bulk for label, bulk in bulks.items()):
        frame = frame.where(f"coalesce({period_sql} <> {label_sql}, true)")
    elif cases := "".join(
        f"WHEN {period_literal(label, bool(rows.day_column))} THEN {period_literal(bulk, is_date)} "
        for label, bulk in bulks.items()
        if bulk
    ):
        frame = frame.where(f"coalesce({period_sql} <> CASE {label_sql} {cases}END, true)")
    return tallies(workspace.engine, frame, label_sql, period_sql, [{n: types[n] for n in names} for names in choices])


def period_literal(period: str, is_date: bool) -> str:
    return ("DATE " if is_date else "") + literal(period)
