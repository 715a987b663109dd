"""The landing stage: which dates to look at for each entity."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

from lakemint.errors import describe_error
from lakemint.failures import Failure
from lakemint.landing.entity import land_entity, latest_read
from lakemint.landing.folder import Landing
from lakemint.landing.midnight import date_still_to_close, follow_the_clock, skipped_dates
from lakemint.ledger.entries import Opened
from lakemint.ledger.journal import OvertakenError
from lakemint.ledger.timing import Stopwatch
from lakemint.privacy.key import needed_key
from lakemint.progress import reporting
from lakemint.workspace import Workspace


def land(workspace: Workspace, days: Sequence[date], entities: Sequence[str] | None = None) -> list[Failure]:
    """Land these dates, and look again at recent and unfinished ones. A source that fails stops no other."""
    workspace.journal.refresh()
    needed_key(workspace)
    requested = [day.isoformat() for day in days]
    stopwatch = Stopwatch(workspace.journal)
    with stopwatch.timing("land"):
        follow_the_clock(workspace, requested)
        entities = entities or list(workspace.definitions.sources)
        skipped = {day for entity in entities for day in skipped_dates(workspace, entity, requested)}
        for day in (*sorted(skipped), *requested):
            _open(workspace, day, is_last=day == requested[-1])
        failures = [failure for entity in entities for failure in _land_dates(workspace, entity, requested)]
    stopwatch.record(requested)
    return failures


def _land_dates(workspace: Workspace, entity: str, requested: list[str]) -> Iterator[Failure]:
    is_dated, latest = workspace.definitions.sources[entity].dated, latest_read(workspace, entity)
    closing = date_still_to_close(workspace, entity)
    for day in _dates_to_list(workspace, entity, requested, closing):
        if closing and day > closing:
            with suppress(OvertakenError):  # then another process is landing it
                Landing(workspace, entity, day).record("nothing", note=f"what is new still counts for {closing}")
            continue
        # An undated source has one present, however many dates are asked for.
        was_just_read = not is_dated and latest_read(workspace, entity) > latest
        if failure := _attempt(workspace, entity, day, was_just_read):
            yield failure


def _open(workspace: Workspace, day: str, is_last: bool) -> None:
    state = workspace.state
    unlisted = [entity for entity in workspace.definitions.sources if day not in state.listings.get(entity, {})]
    if unlisted or (is_last and state.last_run_date != day):
        workspace.journal.append(Opened(date=day, entities=unlisted))


def _dates_to_list(workspace: Workspace, entity: str, requested: list[str], closing: str | None) -> list[str]:
    source = workspace.definitions.sources[entity]
    listings = workspace.state.listings.get(entity, {})
    again = {day for day, listing in listings.items() if listing.outcome in ("loading", "failed", "gap")}
    for finding in workspace.state.findings:
        if finding.status == "held" and finding.date:
            again.update(day for day in listings if day == finding.date or (finding.since and day >= finding.since))
    if source.dated:
        first = date.fromisoformat(requested[0])
        again.update(
            day for day in listings if day < requested[0] and first - date.fromisoformat(day) <= source.lookback
        )
    # The dates asked for come first: an undated source's present belongs to them, not to an older date.
    # Among them it goes to a new date, so that a range does not overwrite what an earlier run saw.
    latest = "" if source.dated else latest_read(workspace, entity)
    days = [*sorted(requested, key=lambda day: day <= latest), *sorted(again - set(requested), reverse=True)]
    # But the first read after midnight closes the day that has just ended.
    if workspace.definitions.pipeline.is_intraday and (ended := workspace.state.last_ended_date()) in again:
        closing = ended
    return list(dict.fromkeys([closing, *days])) if closing else days


def _attempt(workspace: Workspace, entity: str, day: str, was_just_read: bool) -> Failure | None:
    failure = None
    while True:
        try:
            if failure:
                Landing(workspace, entity, day).record("failed", note=failure.message)
            else:
                with reporting(f"land {entity} {day}"):
                    land_entity(workspace, entity, day, was_just_read)
            return failure
        except OvertakenError:
            continue
        except Exception as error:
            if failure:
                raise
            failure = Failure("land", entity, describe_error(error), error)
