"""Counts what became of each delivery's records, and sets that against the count taken from its file."""

from collections import Counter, defaultdict
from typing import TYPE_CHECKING

from msgspec import Struct, field

from lakemint.bronze.intake import Intake
from lakemint.ledger.journal import Journal
from lakemint.ledger.records import SilverDay
from lakemint.silver.layout import UNREADABLE, Layout, column_for
from lakemint.spec.references import FieldPath, delete_fields, requirements

if TYPE_CHECKING:
    from lakemint.tables import Rows


class Tally(Struct, omit_defaults=True, gc=False):
    accepted: int = 0
    quarantined: int = 0
    deletes: int = 0  # of the accepted
    broken_rules: dict[str, int] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)  # watched fields that had a value in a record that is no delete


def count(typed: "Rows") -> dict[str, Tally]:
    by = ["_batch_id", "_is_delete", "_failed_rules", "_warned_rules", "_seen"]
    groups = typed.engine.to_arrow(typed.only(by).frame().groupBy(*by).count())
    tallies: dict[str, Tally] = defaultdict(Tally)
    for batch, is_delete, failed, warned, seen, rows in zip(*groups.to_pydict().values(), strict=True):
        tally = tallies[batch]
        if failed:
            tally.quarantined += rows
        else:
            tally.accepted += rows
            tally.deletes += rows if is_delete else 0
        if seen and not is_delete:
            tally.seen.update(seen.split(","))
        if broken := failed or warned:
            for rule in broken.split(","):
                tally.broken_rules[rule] = tally.broken_rules.get(rule, 0) + rows
    return dict(tallies)


def summarize(
    journal: Journal, layout: Layout, intake: str, intakes: list[Intake], tallies: dict[str, Tally]
) -> SilverDay:
    active = [(delivery, tallies.get(delivery.id) or Tally()) for delivery in intakes if delivery.counts]
    accepted, quarantined = sum(t.accepted for _, t in active), sum(t.quarantined for _, t in active)
    broken: Counter[str] = Counter()
    for rule, rows in (item for _, tally in active for item in tally.broken_rules.items()):
        broken[rule] += rows
    day = SilverDay(
        intake=intake,
        detail=journal.save({delivery.id: tally for delivery, tally in active}),
        deliveries=len(active),
        records=accepted + quarantined,
        accepted=accepted,
        quarantined=quarantined,
        broken_rules=dict(sorted(broken.items())),
        missing_columns=_missing_columns(layout, active),
    )
    if day.records > sum(t.deletes for _, t in active) + broken[UNREADABLE]:
        sent = {name for fields in {delivery.fields for delivery, _ in active} for name in fields.split()}
        flags = [name for name in delete_fields(layout.entity) if not name.startswith("_")]
        day.absent_flags = flags if sent.isdisjoint(flags) else []
        day.usual_flags = [name for name in flags if any(name in tally.seen for _, tally in active)]
    if not layout.parent:  # a child's records are elements, which no file counts
        day.records = sum(delivery.records for delivery in intakes)
        day.retracted = sum(len(d.settled) if d.counts else d.records for d in intakes)
        day.unbalanced = [d.path for d, t in active if d.records != t.accepted + t.quarantined + len(d.settled)]
    return day


def _missing_columns(layout: Layout, active: list[tuple[Intake, Tally]]) -> list[str]:
    """Deletes and unreadable records need no fields, so a date with nothing else misses none."""
    whole = [(d, t) for d, t in active if t.accepted + t.quarantined > t.deletes + t.broken_rules.get(UNREADABLE, 0)]
    if not whole:
        return []
    present = set().union(*(tally.seen for _, tally in whole))
    if not layout.parent:
        senders = [delivery for delivery, _ in whole] + [delivery for delivery, _ in active if delivery.settled]
        present.update(name for fields in {delivery.fields for delivery in senders} for name in fields.split())
    inherited = {key.lower() for key in layout.parent.entity.keys} if layout.parent else set()

    def is_present(path: FieldPath) -> bool:
        return column_for(path) in present or path[0].startswith("_") or (len(path) == 1 and path[0] in inherited)

    return [
        name
        for name, column in layout.entity.columns.items()
        if not column.optional and not all(any(map(is_present, group)) for group in requirements(layout.entity, name))
    ]
