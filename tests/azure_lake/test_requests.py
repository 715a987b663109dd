"""With `-s` this prints each night's requests, and LAKEMINT_NIGHTS=30 runs more nights."""

import os
import re
from collections import Counter
from datetime import date, timedelta

from lakemint.storage import delta
from pipelines import Pipeline

PARTS = ("_delta_log", "_ledger", "typed")
CYCLE = 2  # nights from one checkpoint of a Delta log to the next
FIRST_USUAL_NIGHT = 6  # the lookback is full, the key index is in use, and each log has a checkpoint


def by_part(requests):
    return Counter(next((part for part in PARTS if part in request), "other") for request in requests)


def test_a_nights_requests_do_not_grow_with_the_history(tmp_path, lake, azurite, monkeypatch):
    monkeypatch.setitem(delta._PROPERTIES, "delta.checkpointInterval", str(CYCLE))
    monkeypatch.setattr("lakemint.storage.bundles.BUNDLE_ROWS", 1)  # each date has its own files, as large ones do
    monkeypatch.setattr("lakemint.silver.key_index.LOOSE_FILES", 1)
    shop = Pipeline(tmp_path, environments={"only": {"lake": lake}})
    shop.entity("t", {"id": "int", "v": "int", "day": "date"}, keys="id")
    shop.write("gold/total.sql", "SELECT day, sum(v) AS total FROM silver.t GROUP BY 1")
    nights = []
    for night in range(1, int(os.environ.get("LAKEMINT_NIGHTS", FIRST_USUAL_NIGHT + CYCLE)) + 1):
        day = str(date(2026, 9, 30) + timedelta(night))
        shop.deliver("t", day, [{"id": night * 10 + step, "v": night, "day": day} for step in (0, 1, 2, -10)])
        logged = len(azurite.log.read_text())
        shop.run(day)
        nights.append(re.findall(r'"(\w+ \S+) HTTP', azurite.log.read_text()[logged:]))
        print(f"night {night}: {len(nights[-1])} requests, {dict(by_part(nights[-1]))}")
    early, *_, late = nights[FIRST_USUAL_NIGHT - 1 :: CYCLE]
    # Each counts once, since the engine's threads race for its cache of footers and repeat a request or two.
    assert by_part(set(late)) <= by_part(set(early))
    assert 0 < by_part(late)["_delta_log"] <= by_part(early)["_delta_log"]
