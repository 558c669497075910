import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest

from tests.daemon.agent import helpers as agents
from tests.daemon.apps.helpers import DAY_S, install, press
from tests.daemon.people.guests.helpers import enrol
from tests.daemon.safety.helpers import TELL, grant, start
from waypost.daemon.kernel.record.damage import Damaged, Witness, check_file
from waypost.daemon.kernel.record.pages import PAGE_BYTES, scattered_rows
from waypost.daemon.kernel.slices import finish
from waypost.daemon.mail.service import Mail
from waypost.daemon.upkeep.service import Upkeep
from waypost.providers.contract.errors import Refusal

SEED, TRIALS = 9, 9

LETTERS = [f"letter {number} " + "and so on " * (number % 7) ** 4 for number in range(12)]
FRAME_BYTES = 24 + PAGE_BYTES
READS = """mail.inbox mail.outbox step.held job.list contact.list grant.list token.list app.list
    instance.list guest.list conversation.list notify.status team.status doctor budget"""


@pytest.fixture
def hub(world, ana, keeper):
    """It has mail, holds Ben's message for Maya, and has revoked a token."""
    _, _, ben = world.nodes
    keeper.home(ana)
    ana.call("token.new", name="phone", allow=["owner"])
    install(ana, "check-in")
    press(ana, "check-in", "ok")
    agents.install(ana, agents.agent())
    ana.call("instance.new", agent="log")
    ana.call("wake.add", instance="log", on={"kind": "schedule", "cron": "0 6 * * *"}, text="go")
    enrol(ana, "Gil")
    ben.send("Maya", "in custody", ttl_s=9 * DAY_S)
    for text in LETTERS:
        ben.send("Ana", text)
    world.meet(ana, ben, for_s=900)
    grant(ana, "message.send", tier=3)
    start(ana, TELL)
    ana.act("reminder.create", text="tea", when="in 1 hour")
    ana.call("token.revoke", name="phone")
    assert mail(ana) == LETTERS
    return ana


def mail(node):
    return [letter["text"] for letter in node.call("mail.inbox") if letter["kind"] == "mail"]


def zero(path, start, count):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(count))


def pages_of(record, table):
    with closing(sqlite3.connect(record)) as sql:
        (root,) = sql.execute(
            "SELECT rootpage FROM sqlite_schema WHERE name = ?", [table]
        ).fetchone()
    page = record.read_bytes()[(root - 1) * PAGE_BYTES :]
    is_leaf = page[0] == 13
    return {"root": root, "last": root if is_leaf else int.from_bytes(page[8:12])}


def zero_page(record, table, which):
    zero(record, (pages_of(record, table)[which] - 1) * PAGE_BYTES, PAGE_BYTES)


def carries_on(world, hub):
    _, maya, _ = world.nodes
    sent = hub.send("Maya", "still here")
    world.meet(hub, maya, for_s=600)
    assert hub.state(sent) == "delivered"
    return mail(maya)


def test_rows_are_read_from_pages_as_sqlite_reads_them(tmp_path):
    random = Random(2)
    sizes = [0, 1, 57, 58, 4055, 4056, 4057, 4058, 4059, 8150, 70_000]
    rows = [[None, 0, 1, -1, 1 << 40, -(1 << 62), 0.5, "ж", random.randbytes(n)] for n in sizes]
    rows += [[*[None] * 8, bytes(size)] for size in range(4040, 4070)]
    with closing(sqlite3.connect(path := tmp_path / "any.db", isolation_level=None)) as sql:
        sql.execute("PRAGMA journal_mode = WAL")
        sql.execute("PRAGMA synchronous = OFF")
        sql.execute("CREATE TABLE t (a, b, c, d, e, f, g, h, i)")
        for number, row in enumerate(rows):
            sql.execute("INSERT INTO t VALUES (?,?,?,?,?,?,?,?,?)", row)
            if number == 5:
                sql.execute("PRAGMA wal_checkpoint(RESTART)")
        found = [row for row in scattered_rows(path) if row.is_current and len(row.values) == 9]
    assert [row.values for row in sorted(found)] == rows


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: zero(record, 0, 100),
        lambda record: zero(record, 0, PAGE_BYTES),
        lambda record: zero_page(record, "contacts", "root"),
        lambda record: zero_page(record, "events", "root"),
        lambda record: zero_page(record, "blobs", "root"),
    ],
    ids=["header", "schema", "a view", "the events' root", "the blobs' root"],
)
def test_damage_that_loses_nothing_holds_nothing_up(world, hub, keeper, damage):
    home = keeper.stop(hub)
    damage(home.record)
    damaged = home.record.read_bytes()
    recovery = keeper.salvage(hub)
    assert (recovery["loss"], recovery["in_review"], recovery["era"]) == ("nothing", False, 0)
    assert (home.path / recovery["kept"] / "record.db").read_bytes() == damaged
    assert (mail(hub), hub.call("token.list")) == (LETTERS, [])
    assert recovery["text"] in hub.texts() and len(hub.call("step.held")) == 1
    assert sorted(carries_on(world, hub)) == ["in custody", "still here"]


def test_a_revocation_whose_event_is_lost_is_known_from_its_view(world, hub, keeper):
    home = keeper.stop(hub)
    zero_page(home.record, "events", "last")
    assert not keeper.salvage(hub)["in_review"]
    assert (mail(hub), hub.call("token.list")) == (LETTERS, [])
    assert "in custody" in carries_on(world, hub)
    hub.rebuild()
    assert (mail(hub), hub.call("token.list")) == (LETTERS, [])


def test_a_revocation_that_is_lost_altogether_lets_nobody_in(world, hub, keeper):
    home = keeper.stop(hub)
    zero_page(home.record, "events", "last")
    zero_page(home.record, "clients", "root")
    assert keeper.salvage(hub)["in_review"]
    assert [each["name"] for each in hub.call("token.list")] == ["phone"]
    with pytest.raises(Refusal, match="recovery accept"):
        hub.call_as("token:phone", "hello")
    assert mail(hub) == LETTERS and "in custody" in carries_on(world, hub)


def test_where_bits_have_turned_no_view_is_believed(hub, keeper):
    home = keeper.stop(hub)
    with closing(sqlite3.connect(home.record)) as sql, sql:
        sql.execute("UPDATE events SET at = at + 1 WHERE kind = 'reminder.set'")
        sql.execute("UPDATE grants SET revoked = NULL, data = replace(data, 'mesh', 'mosh')")
    assert keeper.salvage(hub)["in_review"]
    assert mail(hub) == LETTERS and hub.core[Mail].airtime.relaying()[0] == "contacts"


def test_a_message_whose_history_is_lost_is_still_sent_and_traced(world, hub, keeper):
    sent = hub.send("Maya", "no past")
    home = keeper.stop(hub)
    zero_page(home.record, "events", "last")
    keeper.salvage(hub)
    assert "no past" in carries_on(world, hub) and hub.state(sent) == "delivered"


def test_a_letter_whose_event_is_lost_can_still_be_erased(world, hub, keeper):
    home = keeper.stop(hub)
    with closing(sqlite3.connect(home.record)) as sql, sql:
        sql.execute("DELETE FROM events WHERE kind = 'inbox.added'")
    keeper.salvage(hub)
    assert hub.call("conversation.delete", name="Ben")["deleted"] == len(LETTERS)
    world.run(10)
    assert not any(b"letter 3" in path.read_bytes() for path in home.path.glob("record.db*"))


@pytest.mark.parametrize("table", ["checkpoint", "snapshot"])
def test_contacts_and_mail_outlast_turned_bits_with_the_loss_of_their_origin(hub, keeper, table):
    hub.do(lambda core: finish(core[Upkeep].archive.move(core.record.length - 1, 1 << 20)))
    hub.send("Maya", "late")
    home = keeper.stop(hub)
    with closing(sqlite3.connect(home.record)) as sql, sql:
        sql.execute(f"DELETE FROM {table}")
        sql.execute("UPDATE events SET at = at + 1 WHERE seq = (SELECT max(seq) - 1 FROM events)")
        sql.execute("UPDATE grants SET data = replace(data, 'mesh', 'mosh')")
    assert keeper.salvage(hub)["in_review"]
    assert (mail(hub), len(hub.call("contact.list"))) == (LETTERS, 2)
    assert "mosh" not in str(hub.call("grant.list"))  # No random id holds an "o".


def test_what_is_behind_a_checkpoint_is_salvaged_from_its_snapshot(world, hub, keeper):
    hub.do(lambda core: finish(core[Upkeep].archive.move(core.record.length - 5, 1 << 20)))
    home = keeper.stop(hub)
    zero(home.record, 0, PAGE_BYTES)
    assert keeper.salvage(hub)["loss"] == "nothing"
    assert mail(hub) == LETTERS and "in custody" in carries_on(world, hub)
    saved = keeper.back_up(hub)
    keeper.restore(hub, saved, blank=True)
    assert hub.core[Upkeep].archive.span(1, 3).first == 1


@pytest.mark.parametrize("where", ["header", "a frame", "all"])
def test_commits_that_sqlite_would_drop_with_its_log_are_missed_and_read(
    world, hub, keeper, tmp_path, where
):
    home, log = keeper.home(hub), hub.path.with_name("record.db-wal")
    hub.power_cut()
    for number in range(5):
        hub.send("Maya", f"late {number}")
    world.in_flight.clear()
    for path in (home.record, log):  # As a kill would leave them.
        shutil.copy(path, tmp_path)
    keeper.stop(hub)
    for path in (home.record, log):
        shutil.copy(tmp_path / path.name, path)
    check_file(home.record, Witness(home.head).length)
    spans = {"header": (0, 32), "a frame": (32 + 2 * FRAME_BYTES + 8, 16)}
    zero(log, *spans.get(where, (0, log.stat().st_size)))
    with pytest.raises(Damaged, match="were written"):
        check_file(home.record, Witness(home.head).length)
    assert keeper.salvage(hub)["in_review"] == (where == "all")
    late = [text for text in carries_on(world, hub) if text.startswith("late")]
    assert late == [f"late {number}" for number in range(5) if where != "all"]


def test_whatever_is_cut_off_or_overwritten_the_node_runs_on(world, hub, keeper, caplog):
    home, random = keeper.stop(hub), Random(SEED)
    whole, head, found = home.record.read_bytes(), home.head.read_bytes(), 0
    for trial in range(TRIALS):
        damaged = bytearray(whole if trial % 3 else whole[: random.randrange(len(whole))])
        for _ in range(random.choice([1, 4, 30]) if trial % 3 else 0):
            at = random.randrange(len(whole) // PAGE_BYTES) * PAGE_BYTES
            damaged[at : at + PAGE_BYTES] = random.choice([bytes, random.randbytes])(PAGE_BYTES)
        home.record.write_bytes(damaged)
        home.head.write_bytes(head)
        recovery = keeper.salvage(hub)
        assert recovery["in_review"] or hub.call("token.list") == []
        assert recovery["loss"] != "nothing" or mail(hub) == LETTERS
        assert set(mail(hub)) <= set(LETTERS)
        found += len(mail(hub))
        world.run(2 * 3600)
        for operation in [*READS.split(), "record.verify", "record.rebuild"]:
            hub.call(operation)
        for step in hub.call("mail.outbox"):
            hub.call("trace", id=step["id"])
        hub.stop()
    assert found > TRIALS * len(LETTERS) / 2
    assert "trying again with less" not in caplog.text


def test_if_what_is_left_does_not_work_less_of_it_is_believed(world, hub, keeper, caplog):
    home = keeper.stop(hub)
    with closing(sqlite3.connect(home.record)) as sql, sql:
        sql.execute("UPDATE grants SET data = x'ff'")
    zero_page(home.record, "events", "last")
    assert keeper.salvage(hub)["in_review"] and "trying again with less" in caplog.text
    assert mail(hub) == LETTERS and "in custody" in carries_on(world, hub)
