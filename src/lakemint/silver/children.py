"""Child entities: the accepted elements of the records that won in the parent's table."""

from lakemint.ledger.records import KeyCounts
from lakemint.silver.layout import ACCEPTED, FIRST_LOAD_DATE, quoted
from lakemint.silver.log import Log
from lakemint.silver.neighbours import bucketed, greatest
from lakemint.silver.update import Update
from lakemint.silver.work import parent_slices
from lakemint.storage.changes import WHOLE
from lakemint.tables import stored


def update_child(log: Log) -> Update:
    workspace, layout, parent = log.workspace, log.layout, log.layout.parent
    assert parent
    then, now = log.work.before.parent_slices if log.work.before else {}, parent_slices(workspace, layout)
    slices = sorted(label for label in {*then, *now} if then.get(label) != now.get(label))

    winners = stored(workspace, workspace.folder(f"silver.{parent.name}")).frame(slices if layout.day_column else None)
    winners = winners.where("is_current") if parent.entity.scd == 2 else winners
    label = FIRST_LOAD_DATE if layout.day_column else f"'{WHOLE}'"
    winners = winners.selectExpr(*layout.lineage, f"{label} AS {FIRST_LOAD_DATE}")
    days = [str(row[0]) for row in winners.select("_load_date").distinct().collect()]
    elements = log.updated.frame(days).where(ACCEPTED).join(winners, layout.lineage)

    identity = [*layout.lineage, *layout.entity.keys]
    distinct = elements.select(FIRST_LOAD_DATE, *quoted(identity)).distinct() if layout.entity.keys else elements
    live = {str(day): rows for day, rows in distinct.groupBy(FIRST_LOAD_DATE).count().collect()}
    rows = greatest(bucketed(elements, "_position"), identity, ["_element"]) if layout.entity.keys else elements
    keys = {label: KeyCounts(live=live.get(label, 0)) for label in slices}
    return Update(rows.select(*quoted(layout.silver_types)), slices, keys)
