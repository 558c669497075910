"""A relay that starts with more bundles than it restores at once."""

import pytest

from tests.mesh.helpers import MINUTE, Air
from waypost.mesh import Heard, facts
from waypost.mesh.state import store


@pytest.fixture
def air():
    return Air()


@pytest.fixture
def laden(air, monkeypatch):
    """A relay that has just restarted with nine bundles, of which it has restored only two."""
    monkeypatch.setattr(store, "BATCH", 2)
    a, r, b = air.team("ARB")
    for number in range(9):
        a.send(b, f"text {number}")
    r.engine.unpack_from_courier(r.now, a.engine.pack_for_courier(a.now))
    r.poll()
    before = r.engine.load(), r.engine.holdings(), dict(r.rows)
    r.restart()
    assert len(r.engine._node.store.dormant) == 7
    return a, r, b, before


def test_a_large_store_is_counted_at_once_and_restored_in_batches_without_a_write(air, laden):
    _a, r, b, (load, holdings, rows) = laden
    assert (r.engine.load().relayed_bundles, load.relayed_bundles) == (9, 9)
    assert r.engine.load().relayed_bytes == load.relayed_bytes
    r.poll()
    assert len(r.engine._node.store.dormant) == 5
    air.run(2)
    assert not r.engine._node.store.dormant
    assert r.engine.load().relayed_bytes == load.relayed_bytes
    assert {*r.engine.holdings()} == {*holdings}
    r.send(b, "mine")
    [sealed] = r.told(facts.Sealed)
    assert not rows.keys() & sealed.writes.keys()
    air.meet(r, b, for_s=10 * MINUTE)
    assert sorted(b.inbox) == ["mine", *(f"text {number}" for number in range(9))]


def test_whatever_needs_the_whole_store_gets_it_before_its_batches_are_due(laden):
    a, r, _b, (_load, holdings, _rows) = laden
    frames = a.engine.pack_for_courier(a.now)
    assert {*r.engine.holdings()} == {*holdings}
    r.restart()
    assert len(r.engine.pack_for_courier(r.now)) == 9
    r.restart()
    r.engine.unpack_from_courier(r.now, frames)
    assert r.engine.counters["duplicates"] == 9
    r.restart()
    r.engine.hear(r.now, "lora", Heard(7, 0, b"any frame"))
    assert len(r.engine._node.store) == 9
    r.restart()
    r.engine.revoke(r.now, store.COURIER)
    assert r.engine.load().relayed_bundles == 0


def test_our_own_and_urgent_bundles_are_restored_at_once_however_many_wait(air, laden):
    a, r, b, _before = laden
    air.run(MINUTE)
    a.send(b, "help", urgent=True)
    r.engine.unpack_from_courier(r.now, a.engine.pack_for_courier(a.now))
    mine = r.send(b, "mine")
    r.restart()
    assert len(r.engine._node.store.dormant) == 7
    assert r.engine.progress(r.now, mine)
    assert any(held.is_urgent for held in r.engine._node.store)
