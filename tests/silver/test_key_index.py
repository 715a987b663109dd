"""The index of the typed log's keys, made to start after two nights."""

import shutil

import pytest
from deltalake import DeltaTable

from pipelines import D1, D2, D3, D4

INDEX = "_work/shop/keys/t"


@pytest.fixture
def indexed(shop, monkeypatch):
    monkeypatch.setattr("lakemint.silver.key_index.LOOSE_FILES", 2)
    monkeypatch.setattr("lakemint.silver.key_index.RECENT_DATES", 1)
    shop.entity("t", {"id": "int", "v": "int"}, keys="id")
    for number, day in enumerate([D1, D2, D3], 1):
        shop.deliver("t", day, [{"id": number, "v": 0}, {"id": 10 * number, "v": 0}])
        shop.run(day)
    assert len(shop.table(INDEX)) == 4
    return shop


@pytest.mark.parametrize(
    "damage",
    [lambda _: None, shutil.rmtree, lambda folder: DeltaTable(folder).delete(f"_load_date = '{D1}'")],
    ids=["whole", "removed", "rows deleted"],
)
def test_an_old_key_is_found_whatever_became_of_the_index(indexed, damage):
    damage(indexed.lake / INDEX)
    indexed.deliver("t", D4, [{"id": 1, "v": 1}, {"id": 3, "v": 1}])
    indexed.run(D4)
    assert indexed.rows("silver/t") == [(1, 1), (2, 0), (3, 1), (10, 0), (20, 0), (30, 0)]
    assert len(indexed.table(INDEX)) >= 4


def test_a_corrected_date_leaves_no_hash_of_its_old_keys(indexed):
    indexed.deliver("t", D1, [{"id": 5, "v": 0}])
    indexed.run(D1)
    logged = indexed.rows("_work/shop/typed/t", "_key_hash", "_load_date")
    assert indexed.rows(INDEX, "_key_hash", "_load_date") == [row for row in logged if str(row[1]) < D3]


def test_the_index_is_emptied_when_the_entity_loses_its_keys(indexed):
    indexed.entity("t", {"id": "int", "v": "int"})
    indexed.run(D3)
    assert indexed.table(INDEX) == []
