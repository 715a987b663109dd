"""Entities without keys: every accepted row is kept, under its load date."""

from collections.abc import Collection

from pyspark.sql import DataFrame

from lakemint.ledger.records import KeyCounts, SilverDay
from lakemint.silver.layout import ACCEPTED
from lakemint.silver.log import Log
from lakemint.silver.update import Update
from lakemint.silver.versions import resolve_lone


def update_keyless(log: Log, days: dict[str, SilverDay]) -> Update:
    slices = log.work.changed_days

    def rows_of(chosen: Collection[str]) -> DataFrame:
        return resolve_lone(log.layout, log.updated.frame(chosen).where(ACCEPTED))

    return Update(rows_of, slices, {day: KeyCounts(live=days[day].accepted) for day in slices})
