"""What every type of source must do. A test module subclasses `SourceContract`, and gives it a `feed` fixture.

A feed has:
  source            the entity's `source` settings; the fixture sets any AIRFLOW_CONN_ variable
  add(records)      makes these records available under D1, or for the present; each is {"id": int, "v": str}
  secret            the password, or None
  cut()             a context in which the connection breaks while the records are being read
  wrong_password()  a context in which the connection's secret is WRONG_SECRET
"""

import secrets

import pytest

from kills import Killed
from lakemint.landing import folder
from pipelines import D1, D2

WRONG_SECRET = "bm90LXRoZS1yaWdodC1zZWNyZXQ="


def records(first, count=3):
    return [{"id": id, "v": secrets.token_hex(100)} for id in range(first, first + count)]


class SourceContract:
    @pytest.fixture
    def loaded(self, shop, feed):
        """Without keys, so that a record landed twice shows twice."""
        shop.define_entity("t", {"name": "src", **feed.source}, {"id": "int", "v": "string"})
        self.sent = []
        self.send(feed)
        shop.run(D1)
        return shop

    def send(self, feed, count=3):
        batch = records(len(self.sent), count)
        feed.add(batch)
        self.sent += batch

    def assert_each_record_once(self, shop):
        assert shop.rows("silver/t") == [(record["id"], record["v"]) for record in self.sent]

    def assert_no_secret(self, shop, output, *secrets):
        ledger = "".join(file.read_text() for file in (shop.lake / "_ledger").rglob("*.json"))
        for secret in filter(None, secrets):
            assert secret not in output + ledger

    def test_a_rerun_with_nothing_new_lands_nothing(self, loaded):
        self.assert_each_record_once(loaded)
        before = loaded.versions(), set((loaded.lake / "landing").rglob("*"))
        loaded.run(D1)
        assert (loaded.versions(), set((loaded.lake / "landing").rglob("*"))) == before

    def test_a_late_record_comes_with_the_next_night(self, loaded, feed):
        self.send(feed, 1)
        loaded.run(D2, status=(0, 3))  # a dated source has nothing for the second date
        self.assert_each_record_once(loaded)

    def test_a_connection_cut_midway_lands_nothing_short(self, loaded, feed):
        before = loaded.rows("silver/t")
        self.send(feed, 5000)
        with feed.cut():
            output = loaded.run(D1, status=1)
        assert loaded.rows("silver/t") == before
        self.assert_no_secret(loaded, output, feed.secret)
        loaded.run(D1)
        self.assert_each_record_once(loaded)

    def test_a_wrong_password_fails_and_is_not_shown(self, loaded, feed):
        if feed.secret is None:
            pytest.skip("this source has no password")
        self.send(feed)
        with feed.wrong_password():
            output = loaded.run(D1, status=1)
        assert "Failed: land t" in output
        self.assert_no_secret(loaded, output, feed.secret, WRONG_SECRET)
        loaded.run(D1)
        self.assert_each_record_once(loaded)

    def test_a_kill_before_the_manifest_loses_and_doubles_nothing(self, loaded, feed):
        def die(*_):
            raise Killed

        self.send(feed)
        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            patch.setattr(folder, "write_manifest", die)
            loaded.run(D1)
        self.send(feed)
        loaded.run(D1)
        self.assert_each_record_once(loaded)
