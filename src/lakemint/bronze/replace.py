"""The one case in which rows leave bronze: an erasure has changed the file that they came from."""

from dataclasses import replace

import pyarrow as pa

from lakemint.names import identifier
from lakemint.staging import Days, stage
from lakemint.storage.changes import TableChange
from lakemint.tables import read_schema, stored
from lakemint.workspace import Workspace


def replacing(workspace: Workspace, addition: TableChange, outdated: dict[str, list[str]]) -> TableChange:
    """The addition, with the dates of these deliveries written again without their old rows."""
    schema, days = read_schema(addition.schema), list(outdated)
    rows = replace(stored(workspace, addition.folder), schema=schema).frame(days)
    gone = pa.table({"_batch_id": [batch for ids in outdated.values() for batch in ids]})
    kept = rows.join(workspace.engine.spark.createDataFrame(gone), "_batch_id", "left_anti")
    kept = kept.select(*map(identifier, schema.names))
    return addition.after(stage(workspace, kept, addition.folder, days, days=Days("_load_date", {})))
