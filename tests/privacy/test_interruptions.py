import shutil

import pytest

from kills import Killed, die_at
from lakemint.landing.folder import Landing
from lakemint.storage import delta
from lakemint.storage.store import Store
from pipelines import D1, D2, Pipeline
from privacy.scanner import holding

PHONE = "9876543210"
WHERE = ("--where", f"phone={PHONE}", "--yes")
WRITERS = [*((Store, name) for name in ("create", "write", "delete", "delete_all")), (delta, "_write")]
UNNAMED_YET = ("_staging/", "/details/")


def define(shop):
    columns = {"id": "int", "phone": {"type": "string", "pii": "last4"}, "amt": "int"}
    shop.entity("t", columns, keys="id")
    shop.write("gold/t.sql", "SELECT * FROM silver.t")
    shop.deliver("t", D1, [{"id": 1, "phone": PHONE, "amt": 1}, {"id": 2, "phone": "9123456780", "amt": 2}, "junk"])
    shop.deliver("t", D2, [{"id": 3, "phone": PHONE, "amt": 4}])
    return shop


def approved(shop):
    define(shop).run(D1, status=3)
    shop.command("approve", "--date", D1, "--reason", f"asked {PHONE}")
    shop.command("gold")
    return shop


def test_an_erase_stopped_before_any_write_is_finished_by_the_next_erase_or_run(shop, tmp_path):
    approved(shop)
    with pytest.MonkeyPatch.context() as patch:
        writes = die_at(patch, 10**6, WRITERS, UNNAMED_YET)
        Pipeline(shutil.copytree(shop.folder, tmp_path / "undisturbed")).command("erase", *WHERE)

    for stop in range(len(writes)):
        victim = Pipeline(shutil.copytree(shop.folder, tmp_path / str(stop)))
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            die_at(patch, stop, WRITERS, UNNAMED_YET)
            victim.command("erase", *WHERE)
        assert victim.rows("gold/t", "id", "amt") == [(1, 1), (2, 2)]
        if stop % 3 and holding(victim.lake / "_ledger", '"kind":"erased"'):
            victim.run(D1)
        else:
            victim.command("erase", *WHERE)
        assert holding(victim.lake, PHONE, "'3210'") == [], stop
        assert victim.rows("gold/t") == [(1, None, 1), (2, "6780", 2)], stop


def test_a_landing_that_began_before_the_erasure_leaves_nothing(shop, monkeypatch):
    """It takes no turn as builder. The whole erasure happens after it has read the ledger, and before it copies."""
    approved(shop)
    batch, erased = Landing.batch, []

    def late_batch(*args):
        if not erased:
            erased.append(True)
            shop.command("erase", *WHERE)
        return batch(*args)

    monkeypatch.setattr(Landing, "batch", late_batch)
    shop.command("land", "--date", D2)
    assert erased and holding(shop.lake, PHONE) == []
    shop.command("run", "--date", D2)
    assert shop.rows("gold/t") == [(1, None, 1), (2, "6780", 2), (3, None, 4)]


def test_a_process_that_read_the_ledger_before_the_erasure_does_not_write_the_value_back(shop):
    from lakemint.validation import open_workspace

    waiting = open_workspace(approved(shop).folder)
    shop.command("erase", *WHERE)
    with waiting.lake.building():
        waiting.journal.checkpoint(after=1)
    assert (shop.lake / "_ledger/shop/checkpoint.json").exists() and holding(shop.lake, PHONE) == []
