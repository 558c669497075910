import sqlite3
from contextlib import closing

import pytest

from waypost.daemon.core import all_views
from waypost.daemon.kernel.record import Reading, Record, View
from waypost.daemon.kernel.record.verify import verify
from waypost.providers.contract.errors import Refusal

KEY = "00" * 32


def still_time():
    return Reading("boot", 0.0, 0.0, False)


@pytest.fixture
def path(tmp_path):
    with closing(Record(tmp_path / "r.db", [], still_time)) as record, record.transaction():
        for number in range(3):
            record.append(
                "s", "noted", "owner", {"n": number}, blobs={"text": b"private %d" % number}
            )
    return tmp_path / "r.db"


def tamper(path, statement):
    with closing(sqlite3.connect(path)) as sql, sql:
        sql.execute(statement)


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("UPDATE events SET principal = 'x' WHERE seq = 2", "event 2 was altered"),
        ("UPDATE events SET body = x'80' WHERE seq = 3", "event 3 was altered"),
        ("DELETE FROM events WHERE seq = 2", "event 2 is missing"),
        ("DELETE FROM events WHERE seq = 3", "ends at event 2, but 3"),
        ("UPDATE blobs SET content = 'x' WHERE rowid = 1", "content of event 1 was altered"),
        ("DELETE FROM blobs WHERE rowid = 2", "content of event 2 is missing"),
    ],
)
def test_verify_names_the_damage(path, statement, fault):
    tamper(path, statement)
    with closing(Record(path, [], still_time)) as record, pytest.raises(Refusal, match=fault):
        verify(record, KEY)


def test_erased_content_leaves_the_disk_and_the_chain_holds(path):
    with closing(Record(path, [], still_time)) as record:
        with record.transaction():
            record.append("s", "forgot", "owner", erases=[record.event(2).blobs["text"]])
        assert len(verify(record, KEY)) == 64
    assert b"private 0" in path.read_bytes()
    assert b"private 1" not in path.read_bytes()


def test_a_failed_transaction_leaves_nothing(path):
    record = Record(path, [], still_time)
    with closing(record), pytest.raises(KeyError), record.transaction():
        record.append("s", "noted", "owner", blobs={"text": b"x"})
        raise KeyError
    with closing(Record(path, [], still_time)) as record:
        assert record.length == 3
        verify(record, KEY)


def test_a_new_view_is_built_from_history_once(path):
    view, seen = View("numbers", "n INTEGER"), []

    @view.on("noted")
    def note(sql, event):
        seen.append(event.seq)
        sql.execute("INSERT INTO numbers VALUES (?)", (event.data["n"],))

    for _ in range(2):
        with closing(Record(path, [view], still_time)) as record:
            assert [n for (n,) in record.rows("SELECT n FROM numbers")] == [0, 1, 2]
    assert seen == [1, 2, 3]


def test_a_record_from_a_later_release_is_refused(path):
    tamper(path, "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('waypost', 'later')")
    with pytest.raises(Refusal, match="newer Waypost"):
        Record(path, [], still_time)


def test_rebuilding_gives_the_same_views_and_mail_carries_on(world):
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    message = ana.send("Ben", "gate open")
    ana.act("reminder.create", text="tea", when="in 2 hours")
    ana.call("app.install", name="check-in", inputs={"coordinator": "Ben"})
    world.meet(ana, relay, for_s=60)

    def tables(core):
        return {
            v.name: [*map(tuple, core.record.rows(f"SELECT * FROM {v.name}"))] for v in all_views()
        }

    for node in (ana, relay):
        before = node.do(tables)
        assert before["mesh_rows"]
        node.rebuild()
        assert node.do(tables) == before
    world.meet(relay, ben, for_s=60)
    world.meet(relay, ana, for_s=60)
    assert ana.state(message) == "delivered"


def test_an_idle_node_neither_wakes_nor_writes(world):
    ana, ben = world.team("Ana", "Ben")
    changes = ana.core.record.one("SELECT total_changes()")[0]
    world.meet(ana, ben, for_s=7200)
    ana.call("mail.inbox")
    assert ana.core.record.one("SELECT total_changes()")[0] == changes
    assert ana.core.wake_at() is None
    assert world.aired == []


def test_a_delivered_bundle_leaves_a_running_relays_files(world):
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    ana.send("Ben", "gate open")
    world.meet(ana, relay, for_s=60)
    query = (
        "SELECT content FROM mesh_rows JOIN blobs ON blobs.id = blob ORDER BY length(content) DESC"
    )
    bundle = relay.core.record.one(query)[0]

    def on_disk():
        return any(bundle in f.read_bytes() for f in world.folder.glob(f"{relay.path.name}*"))

    assert on_disk()
    world.meet(relay, ben, for_s=60)
    assert not on_disk()
