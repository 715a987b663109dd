"""Ledgers of any length, for the page to read.

They are written entry by entry, as nights of the retail example would write them, but with no engine. Of the
tables only one quarantine exists, with a file for each night: the page reads no other. Its log has a commit for each
of the last 30 nights, after which Delta folds them into a checkpoint.
"""

from datetime import date, timedelta
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import Schema

from lakemint.bronze.intake import Intake
from lakemint.landing.manifest import Delivery, Manifest, landing_folder, write_manifest
from lakemint.ledger import entries, records
from lakemint.silver.tally import Tally
from lakemint.storage import delta
from lakemint.storage.changes import NewFile, TableChange
from lakemint.storage.footers import describe
from lakemint.workspace import Workspace

LAST_DAY = date.today() - timedelta(1)
RULE = "positive_amount"
LOG_START = str(LAST_DAY - timedelta(30))


class Ledger:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.journal, self.random = workspace, workspace.journal, Random(0)
        self.uncommitted: dict[str, NewFile] = {}

    def write(self, count: int) -> None:
        for back in reversed(range(count)):
            self._night(str(LAST_DAY - timedelta(back)), files=10)
        self.journal.checkpoint()

    def _night(self, day: str, files: int) -> None:
        workspace, definitions, state = self.workspace, self.workspace.definitions, self.journal.state
        self.journal.append(entries.Opened(date=day, entities=list(definitions.sources)))
        for entity in definitions.entities:
            self._entity(entity, day, files)
        for table in definitions.models:
            model = records.ModelState(fingerprint="", inputs={}, detail="")
            self._commit(entries.ModelBuilt(table=table, model=model), day, workspace.built_folder(table))
        for check in definitions.checks:
            result = records.CheckState(basis="", question="", compared=1, detail="")
            self.journal.append(entries.Compared(check=check, result=result))
        self.journal.append(entries.Judged(findings=[], seen=state.number, through=day))
        candidates = {table: state.table(workspace.built_folder(table)).revision for table in definitions.gold}
        self._commit(entries.Released(candidates=candidates, through=day), day, *map(workspace.folder, candidates))
        seconds = {stage: self.random.uniform(5, 9) for stage in ("land", "bronze", "silver", "reconcile", "gold")}
        self.journal.append(entries.Timed(dates=[day], seconds=seconds))

    def _entity(self, name: str, day: str, files: int) -> None:
        workspace, journal = self.workspace, self.journal
        ids, each = [f"{day}-{number}" for number in range(files)], self.random.randint(900, 1100)
        intake = journal.save([Intake(id=id, path=f"{id}.json", revision=1, records=each) for id in ids])
        if source := workspace.definitions.sources.get(name):
            sent = [Delivery(id=id, path=f"{id}.json", revision=1, sha256="0" * 64, size=each, file=id) for id in ids]
            path = write_manifest(workspace.store, landing_folder(source.name, name, day), Manifest(name, day, sent))
            listing = records.Listing(outcome="delivered", manifest=path)
            journal.append(entries.Landed(entity=name, date=day, listing=listing))
            parsed = {day: records.BronzeDay(manifest=path, detail=intake, records=each * files)}
            built = entries.BronzeBuilt(entity=name, bronze=records.BronzeState(reading="", rules="", days=parsed))
            self._commit(built, day, workspace.folder(workspace.definitions.bronze_table(name)))
        counts = records.SilverDay(
            intake=intake,
            detail=journal.save(dict.fromkeys(ids, Tally(accepted=each - 1, quarantined=1))),
            deliveries=files,
            records=each * files,
            accepted=(each - 1) * files,
            quarantined=files,
            broken_rules={RULE: files},
        )
        silver = records.SilverState(fingerprint="", days={day: counts}, keys={day: records.KeyCounts(live=each)})
        typed = entries.SilverBuilt(entity=name, silver=silver, anew=name not in journal.state.silver)
        folders = [workspace.folder(f"silver.{name}{suffix}") for suffix in ("", "_quarantine")]
        self._commit(typed, day, *folders, workspace.work_folder(f"typed.{name}"))
        if name == "orders":
            self._quarantine(folders[1], day, ids)

    def _commit(self, entry: entries.Change, day: str, *folders: str) -> None:
        file = NewFile(origin="", path="", slices={day: 1000}, size=0, stats="{}")
        entry.tables = [TableChange(folder, "{}", "_load_date", [file], [day]) for folder in folders]
        self.journal.append(entries.Applied(entry=self.journal.append(entry)))

    def _quarantine(self, folder: str, day: str, ids: list[str]) -> None:
        place = {"_load_date": date.fromisoformat(day), "_position": 1, "_failed_rules": [RULE]}
        rows = pa.Table.from_pylist([{"order_id": id, "amt": "-1", "_source_file": id, **place} for id in ids])
        store, staged = self.workspace.store, f"{day}.parquet"
        pq.write_table(rows, store.uri(staged))
        self.uncommitted[day] = describe(store, staged, store.size(staged) or 0, "_load_date", day)
        if day >= LOG_START:
            schema, files = Schema.from_arrow(rows.schema).to_json(), self.uncommitted
            change = TableChange(folder, schema, "_load_date", list(files.values()), list(files))
            delta.commit(store, change, "benchmark", self.journal.state.number)
            files.clear()
