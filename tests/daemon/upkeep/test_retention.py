import errno
import os
import sqlite3
from contextlib import closing
from functools import partial

import pytest

from tests.daemon.people.guests.helpers import enrol
from tests.daemon.safety.helpers import Model, converse, grant, start
from waypost.daemon import core as wiring
from waypost.daemon.agent.grants import ASSISTANT
from waypost.daemon.agent.service import Agent
from waypost.daemon.alerts.notify.alerts import Alerts, Rank
from waypost.daemon.alerts.service import Alerting
from waypost.daemon.kernel.authority import DAY_S, HOUR_S
from waypost.daemon.kernel.executor.steps import STEPS
from waypost.daemon.kernel.record import View
from waypost.daemon.kernel.slices import finish
from waypost.daemon.mail.inbox import Letter
from waypost.daemon.mail.service import Mail
from waypost.daemon.upkeep.service import Upkeep
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Call
from waypost.tools.bench.year import Year


def on_disk(node, text):
    files = [*node.path.parent.glob(f"{node.path.stem}.*"), *node.core[Upkeep].archive.files()]
    return any(text.encode() in file.read_bytes() for file in files)


def let_pass(node, days):
    node.world.run(days * DAY_S)
    node.call("record.size")  # It looks in a turn that happens anyway.
    node.world.run(HOUR_S)


def tables(node):
    query = "SELECT rowid, * FROM {} ORDER BY rowid".format
    return {v.name: [*map(tuple, node.core.record.rows(query(v.name)))] for v in wiring.all_views()}


def archive_all(node):
    node.do(lambda core: core.record.append("node", "clock.set", "owner"))
    node.do(
        lambda core: finish(
            core[Upkeep].archive.move(core.record.length - core[Upkeep].archive.last - 1, 1 << 30)
        )
    )


@pytest.fixture
def pair(world):
    ana, maya = world.team("Ana", "Maya")
    world.meet(ana, maya)
    return ana, maya


def test_each_class_is_erased_in_its_time_and_model_text_first(world):
    ana, maya = world.node("Ana", record={"mail_days": 200}), world.node("Maya")
    ana.trust(maya)
    maya.trust(ana)
    world.meet(ana, maya)
    ana.send("Maya", "sent-words")
    maya.send("Ana", "received-words")
    ana.act("note.write", text="noted-words")
    ana.act("mail.search", words="activity-words")
    converse(ana, Model(Call("status.read", {})), "model-words")
    all_words = ["model-words", "activity-words", "sent-words", "received-words", "noted-words"]
    for days, gone in ((29, 0), (2, 1), (58, 1), (2, 2), (108, 2), (2, 4), (1000, 4)):
        let_pass(ana, days)
        assert [words for words in all_words if on_disk(ana, words)] == all_words[gone:]
    assert ana.texts() == ana.call("mail.outbox") == ana.call("job.list") == []
    assert maya.texts() == ["sent-words"]


def test_an_answer_that_led_to_no_job_is_erased_too(ana):
    converse(ana, Model(Call("status.read", {})))

    def think(core):
        thought = core[Agent].assistant.begin_thought(ASSISTANT, "cut-off", "model-words")
        core[Agent].assistant.end_thought(thought, None, 1.0)

    ana.do(think)
    assert on_disk(ana, "model-words")
    let_pass(ana, 31)
    assert not on_disk(ana, "model-words")


def test_what_still_waits_outlives_its_time(world):
    brief = dict.fromkeys(["model_days", "activity_days", "mail_days"], 1)
    ana, maya = world.node("Ana", record=brief), world.node("Maya")
    ana.trust(maya)
    maya.trust(ana)
    message = ana.send("Maya", "slow", ttl_s=20 * DAY_S)
    ana.act("reminder.create", text="late", when="in 10 days")
    let_pass(ana, 9.5)
    world.meet(ana, maya, for_s=60)
    assert ana.state(message) == "delivered"
    world.run(0.6 * DAY_S)
    assert (ana.texts(), maya.texts()) == (["late"], ["slow"])


def test_a_deleted_conversation_leaves_the_disk_and_mail_goes_on(world):
    ana, maya, ben = world.team("Ana", "Maya", "Ben")
    for other in (maya, ben):
        world.meet(ana, other)
    send = {"action": "message.send", "args": {"to": "Maya", "text": "secret-out"}}
    ana.call_as("owner", "step.run", **send, idempotency_key="k")
    maya.send("Ana", "secret-in")
    ben.send("Ana", "from-ben")
    world.run(120)
    ana.act("mail.read")
    archive_all(ana)

    assert ana.call("conversation.delete", name="maya", dry_run=True)["deleted"] == 2
    assert on_disk(ana, "secret-in")
    assert ana.call("conversation.delete", name="maya")["kept"] == []
    world.run(10)
    assert not on_disk(ana, "secret-")
    assert [each["name"] for each in ana.call("conversation.list")] == ["Ben"]
    with pytest.raises(Refusal, match="not repeated"):
        ana.call_as("owner", "step.run", **send, idempotency_key="k")

    ana.rebuild()
    ana.power_cut()
    ana.send("Maya", "again")
    world.meet(ana, maya, for_s=60)
    assert (ana.texts(), maya.texts()) == (["from-ben"], ["secret-out", "again"])


def test_mail_on_its_way_is_not_deleted_until_it_is_cancelled(ana):
    message = ana.send("Maya", "unsent-words")
    assert ana.call("conversation.delete", name="Maya")["kept"] == [message]
    ana.act("message.cancel", id=message)
    assert ana.call("conversation.delete", name="Maya")["deleted"] == 1
    ana.world.run(10)
    assert not on_disk(ana, "unsent-words")
    with pytest.raises(Refusal, match="no conversation with 'Maya'"):
        ana.call("conversation.delete", name="Maya")


def test_a_message_that_never_went_is_deleted_with_the_conversation(ana):
    grant(ana, "message.send", tier=3)
    job = start(ana, ("message.send", {"to": "Maya", "text": "drafted-words"}))
    [held] = ana.call("step.held")
    assert ana.call("conversation.delete", name="Maya")["kept"] == [held["id"]]
    ana.call("job.cancel", id=job)
    assert ana.call("conversation.delete", name="Maya")["deleted"] == 1
    ana.world.run(10)
    assert not on_disk(ana, "drafted-words")


def test_mail_to_a_group_that_is_no_more_is_deleted_by_its_name(ana):
    ana.call("group.change", name="Crew", add=["Maya", "Ben"])
    ana.act("message.cancel", id=ana.send("Crew", "group-words"))
    ana.call("group.change", name="Crew", remove=["Maya", "Ben"])
    assert ana.call("group.list") == []
    assert ana.call("conversation.delete", name="Crew")["deleted"] == 1
    ana.world.run(10)
    assert not on_disk(ana, "group-words")


def test_an_answer_that_is_kept_for_a_repeat_does_not_outlive_its_mail(world):
    ana, maya = world.node("Ana", record={"mail_days": 1}), world.node("Maya")
    ana.trust(maya)
    send = {"action": "message.send", "args": {"to": "Maya", "text": "keyed-words"}}
    ana.call_as("owner", "step.run", **send, idempotency_key="k")
    let_pass(ana, 3)
    assert not on_disk(ana, "keyed-words")


def test_deleting_a_guests_mail_erases_the_step_that_brought_it(ana):
    ivo = ana.world.handset("Ivo", ana)
    ana.call("guest.add", name="Ivo", radio="Ivo")
    ivo.say(ana, "mail Ana the well at the far end of the long field is dry, guest-words")
    ana.call("conversation.delete", name="Ivo")
    ana.world.run(10)
    assert not on_disk(ana, "guest-words")


def test_deleting_an_acknowledgement_does_not_reopen_the_call(pair):
    ana, maya = pair
    ana.act("emergency.call", text="hurt", to="Maya")
    ana.world.run(60)
    [call] = maya.call("emergency.list")
    assert maya.call("conversation.delete", name="Ana")["kept"] == [call["id"]]
    maya.act("emergency.acknowledge", id=call["id"])
    ana.world.run(60)
    assert ana.call("conversation.delete", name="Maya")["deleted"] == 0
    ana.world.run(8 * DAY_S)
    assert ana.call("conversation.delete", name="Maya")["deleted"] == 1
    assert ana.core[Alerting].calls.count_unanswered() == 0


def test_an_acknowledged_call_is_kept_until_it_has_ended(world):
    base, north = world.hubs("Base", "North")
    ana = enrol(base, "Ana")
    ana.say(base, "sos ford", 60)
    [call] = base.call("emergency.list")
    base.act("emergency.acknowledge", id=call["id"])
    world.run(HOUR_S)
    assert call["id"] in base.call("conversation.delete", name="Ana")["kept"]
    assert "is stood down" in ana.say(base, "sos cancel", HOUR_S)[0]
    assert north.call("emergency.list")[0]["stood_down"]
    assert base.call("conversation.delete", name="Ana")["kept"] == []
    assert base.call("emergency.list") == []


def test_no_part_of_an_incident_is_deleted_while_its_alert_is_open(pair):
    ana, maya = pair
    own = ana.act("emergency.call", text="hurt", to="Maya")
    ana.world.run(60)
    [call] = maya.call("emergency.list")
    maya.do(lambda core: Alerts(core.record).add("hurt", Rank.CALL, 1, call["id"], after_s=600))
    ana.act("emergency.stand_down", id=own["id"])
    ana.world.run(60)
    assert len(maya.call("conversation.delete", name="Ana")["kept"]) == 2
    assert maya.call("notify.status")["alerts"] == []
    assert [each["id"] for each in maya.call("emergency.list")] == [call["id"]]


def test_all_that_was_under_way_goes_on_after_archiving(world):
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    message = ana.send("Ben", "gate open")
    ana.act("reminder.create", text="tea", when="in 2 hours")
    world.meet(ana, relay, for_s=60)
    for node in (ana, relay):
        archive_all(node)
        before = tables(node)
        node.rebuild()
        node.power_cut()
        assert tables(node)["mesh_rows"] == before["mesh_rows"] != []
    world.meet(relay, ben, for_s=60)
    world.meet(relay, ana, for_s=3 * HOUR_S)
    told = ana.call("trace", id=message)
    assert (told["state"], told["events"][0]["kind"]) == ("delivered", "step.proposed")
    assert ana.texts() == ["tea"]
    with pytest.raises(Refusal, match="event 1 has been archived"):
        ana.call("record.show", seq=1)


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("UPDATE checkpoint SET signature = zeroblob(64)", "not signed by this node"),
        ("DELETE FROM checkpoint", "snapshot was altered"),
        ("DELETE FROM snapshot WHERE name = 'grants'", "snapshot was altered"),
        ("DELETE FROM events WHERE kind = 'step.started'", "is missing or was altered"),
        ("DELETE FROM blobs WHERE id IN (SELECT call FROM steps)", "an event before .* missing"),
        ("UPDATE events SET at = 9 WHERE kind = 'clock.set'", "was altered"),
    ],
)
def test_verify_starts_from_the_checkpoint_and_names_damage(ana, statement, fault):
    ana.send("Maya", "hello")
    archive_all(ana)
    ana.call("record.verify")
    with closing(sqlite3.connect(ana.path)) as sql, sql:
        sql.execute(statement)
    with pytest.raises(Refusal, match=fault):
        ana.call("record.verify")
    ana.stop()


def test_a_later_release_can_change_and_add_views_behind_the_checkpoint(ana, monkeypatch):
    message = ana.send("Maya", "hello")
    archive_all(ana)
    wider = View("steps", STEPS.columns + ", more DEFAULT 7", handlers=STEPS.handlers)
    new = View("begun", "id TEXT")
    new.on("step.started")(lambda sql, e: sql.execute("INSERT INTO begun VALUES (?)", [e.stream]))
    others = [view for view in wiring.all_views() if view.name != "steps"]
    monkeypatch.setattr(wiring, "all_views", lambda: [*others, wider, new])
    ana.power_cut()
    assert tuple(ana.core.record.one("SELECT id, more FROM steps JOIN begun USING (id)")) == (
        message,
        7,
    )


def test_the_cap_never_takes_the_owners_mail_but_says_so(world):
    ana, maya = world.node("Ana", record={"max_mb": 1}), world.node("Maya")
    ana.trust(maya)

    def arrive(letter, core):
        core[Mail].inbox.add(letter, core.record.length)

    for number in range(150):
        ana.do(partial(arrive, Letter("mail", "words " * 1000, maya.identity.key, number)))
    let_pass(ana, 2)
    let_pass(ana, 2)
    *letters, notice = ana.texts()
    assert len(letters) == 150
    assert "past its cap of 1 MB" in notice
    assert notice in [check["text"] for check in ana.call("doctor")]
    ana.call("conversation.delete", name="Maya")
    assert ana.call("record.size")["size_bytes"] < 1_000_000


def test_an_archive_that_cannot_be_written_stops_nothing_and_is_named(world, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    ana = world.node("Ana", record={"max_mb": 1})
    for number in range(300):
        ana.act("note.write", text=f"{number} {'words ' * 600}")
    (folder := world.folder / f"{ana.path.stem}-archive").touch()
    let_pass(ana, 1)
    assert "its archive cannot be written" in ana.texts()[-1]
    folder.unlink()
    folder.mkdir()
    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", fail)
        let_pass(ana, 1)
        assert any("No space left" in check["text"] for check in ana.call("doctor"))
    assert (ana.call("record.size")["archived"], [*folder.iterdir()]) == (0, [])
    let_pass(ana, 1)
    assert ana.call("record.size")["archived"] > 0


def test_days_of_traffic_stay_within_the_caps_and_lose_nothing(tmp_path):
    limits = {"max_mb": 1, "archive_mb": 0.05, "model_days": 1, "activity_days": 2, "mail_days": 3}
    year, blobs = Year(tmp_path, limits, seed=7), []
    hub = year.hub
    for _day in range(10):
        year.live_a_day()
        blobs.append(hub.core.record.one("SELECT count(*) FROM blobs")[0])
        size = hub.call("record.size")
        assert size["size_bytes"] < 1.1 * size["max_bytes"]
        assert size["archive_bytes"] <= size["max_archive_bytes"]
    assert year.delivered == year.sent
    assert hub.core[Upkeep].archive.first_readable() > 1
    assert blobs[-1] < blobs[6] + 40
    before = tables(hub)
    hub.rebuild()
    hub.do(lambda core: None)
    assert tables(hub) == before
