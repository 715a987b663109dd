"""Which files start a run."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from lakemint.airflow.watch import Watch
from lakemint.landing.places import local
from servers import wait_until


@pytest.fixture
def watch(shop, monkeypatch):
    monkeypatch.setattr(local, "_SETTLED_NANOSECONDS", -(10**9))
    shop.entity("orders", {"id": "int"})
    return Watch(shop.folder)


def days_ago(days):
    return str(datetime.now(UTC).date() - timedelta(days))


def test_a_new_or_changed_file_of_a_recent_date_counts_once(shop, watch):
    assert watch.look() == {}
    shop.deliver("orders", days_ago(0), [{"id": 1}])
    late = shop.deliver("orders", days_ago(2), [{"id": 2}])
    assert [watch.look(), watch.look()] == [{"orders": 2}, {}]
    shop.deliver("orders", days_ago(0), [{"id": 1}, {"id": 3}])
    assert watch.look() == {"orders": 1}
    late.unlink()
    shop.deliver("orders", days_ago(30), [{"id": 4}])
    shop.deliver("orders", days_ago(0), [{"id": 5}], "b.json.part")
    assert watch.look() == {}
    assert not shop.lake.exists()


def test_files_count_once_their_marker_is_there(shop, watch):
    shop.entity("orders", {"id": "int"}, {"ready": "_SUCCESS"})
    shop.deliver("orders", days_ago(0), [{"id": 1}])
    assert watch.look() == {}
    shop.write(f"data/orders/{days_ago(0)}/_SUCCESS", "")
    assert watch.look() == {"orders": 1}


def test_a_file_counts_once_it_has_settled(shop, watch):
    shop.entity("orders", {"id": "int"}, {"settle": "1s"})
    shop.deliver("orders", days_ago(0), [{"id": 1}])
    written = time.monotonic()
    assert wait_until(watch.look) == {"orders": 1}
    assert time.monotonic() - written >= 1


def test_a_source_that_cannot_be_listed_hides_no_other(shop, watch, caplog):
    shop.entity("accounts", {"id": "int"}, {"connection": "not_defined"})
    shop.define_entity("stores", {"name": "erp", "type": "sql", "connection": "erp", "table": "stores"}, {"id": "int"})
    shop.deliver("orders", days_ago(0), [{"id": 1}])
    assert watch.look() == {"orders": 1}
    assert "accounts: There is no connection `not_defined`" in caplog.text
    assert "stores" not in caplog.text
