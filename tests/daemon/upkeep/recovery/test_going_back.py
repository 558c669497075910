"""A node that went back to a backup, among others that did not."""

import pytest

from tests.daemon.agent import helpers as agents
from tests.daemon.apps.helpers import DAY_S, HOUR_S, app_grants, install
from tests.daemon.people.guests.helpers import enrol
from tests.daemon.safety.helpers import PUMP, TELL, Pump, ending, grant, start, steps_of, work
from waypost.daemon.mail.service import Mail
from waypost.daemon.people.service import People
from waypost.daemon.upkeep.recovery import resume
from waypost.mesh import Heard
from waypost.mesh.state import marks
from waypost.providers.contract.errors import Refusal

everywhere = pytest.mark.parametrize("blank", [False, True], ids=["in place", "blank machine"])


@pytest.fixture
def maya(world, ana):
    world.meet(ana, world.nodes[1])
    return world.nodes[1]


def mail(node):
    return [letter["text"] for letter in node.call("mail.inbox") if letter["kind"] == "mail"]


def say(sender, to, *texts):
    ids = []
    for text in texts:
        ids.append(sender.send(to.config.name, text))
        sender.world.run(60)
    return [sender.state(each) for each in ids]


def replay(world, sender, hearer):
    for _, who, transmission in list(world.aired):
        if who is sender:
            hearer.hear(Heard(sender.number, 0, transmission.packet.frame))
    world.run(120)


@pytest.mark.parametrize("steps", [(300, 900), (900, 300)], ids=["rising", "falling"])
def test_new_mail_arrives_in_order_after_one_backup_is_restored_twice_with_no_date(
    world, ana, maya, keeper, monkeypatch, steps
):
    monkeypatch.setattr(marks, "MAX_MARKS_PER_SENDER", 2)
    ana.wall_error = -1e9
    saved, expected = keeper.back_up(ana), []
    for step in (None, *steps):
        if step:
            monkeypatch.setattr(resume, "_ERA_STEPS", [step])
            keeper.restore(ana, saved, blank=True)
        expected += (texts := ["ok", "ok", "ok", f"after {step}"])
        assert say(ana, maya, *texts) == ["delivered"] * 4
    replay(world, ana, maya)
    assert mail(maya) == expected
    received = [e for e in maya.core.record.since(0, None) if e.kind == "mesh.received"]
    assert len({each.data["sequence"] for each in received}) == 12


def test_in_one_home_each_era_is_later_than_all_before(ana, keeper, monkeypatch):
    monkeypatch.setattr(resume, "_ERA_STEPS", [300])
    saved = keeper.back_up(ana)
    assert [keeper.restore(ana, saved)["era"] for _ in range(3)] == [300, 600, 900]


@everywhere
def test_mail_and_custody_in_the_backup_arrive_once(world, ana, keeper, blank):
    _, maya, ben = world.nodes
    own, carried = ana.send("Maya", "mine"), ben.send("Maya", "Ben's")
    world.meet(ana, ben, for_s=600)
    assert ben.state(carried) == "relay_custody"
    saved = keeper.back_up(ana)
    world.meet(ana, maya, for_s=600)
    keeper.restore(ana, saved, blank)
    assert ana.call("trace", id=own)["state"] != "delivered"
    world.meet(ana, maya, for_s=600)
    assert (ana.state(own), sorted(mail(maya))) == ("delivered", ["Ben's", "mine"])


@everywhere
def test_a_step_that_was_approved_since_cannot_be_approved_again(world, ana, maya, keeper, blank):
    grant(ana, "message.send", tier=3)
    job = start(ana, TELL, TELL)
    step = steps_of(ana, job)[0]["id"]
    saved = keeper.back_up(ana)
    ana.call("step.approve", id=step)
    world.run(60)
    keeper.restore(ana, saved, blank)
    ana.call("recovery.accept")
    with pytest.raises(Refusal, match="already decided"):
        ana.call("step.approve", id=step)
    world.run(DAY_S)
    assert (mail(maya), ending(ana, job)[0], ana.call("step.held")) == (["done"], "failed", [])


def test_an_outside_effect_that_was_queued_is_put_to_the_owner(ana, keeper):
    ana.providers.append(pump := Pump())
    ana.power_cut()
    step = ana.act(PUMP[0])["id"]
    saved = keeper.back_up(ana)
    keeper.restore(ana, saved)
    ana.call("recovery.accept")
    work(ana)
    assert (pump.calls, [each["id"] for each in ana.call("step.held")]) == ([], [step])
    assert ana.call("step.resolve", id=step, happened=True)["state"] == "committed"


@everywhere
@pytest.mark.parametrize("is_dated", [False, True])
def test_a_replayed_request_waits_for_the_owner(world, ana, maya, keeper, blank, is_dated):
    ana.trusted = is_dated
    ana.call("grant.give", action="note.write", who="Maya", tier=4, for_s=60 * DAY_S)
    saved = keeper.back_up(ana)

    def ask():
        args = {"to": "Ana", "action": "note.write", "args": {"text": "open the gate"}}
        maya.call("step.run", action="peer.call", args=args)
        world.run(120)
        return len(ana.core.executor.steps.started("notes"))

    assert ask() == 1
    keeper.restore(ana, saved, blank)
    ana.call("recovery.accept")
    replay(world, maya, ana)
    [held] = ana.call("step.held")
    assert "may be a repeat" in held["reason"]
    assert ask() == is_dated
    world.run(30 * DAY_S)
    assert ask() == is_dated + 1


def test_replayed_mail_returns_to_the_inbox_but_sets_off_no_app(world, ana, maya, keeper):
    source = """
    name: echo
    inputs: {other: contact}
    rules: {message: ping, do: {run: message.send, with: {to: $other, text: pong}}}
    """
    ana.trusted = True
    install(ana, "echo", source, other="Maya")
    saved = keeper.back_up(ana)
    say(maya, ana, "ping")
    keeper.restore(ana, saved, blank=True)
    ana.call("recovery.accept")
    replay(world, maya, ana)
    assert (mail(ana), mail(maya)) == (["ping"], ["pong"])
    say(maya, ana, "ping")
    assert mail(maya) == ["pong"] * 2


@pytest.mark.parametrize("is_dated_late", [False, True])
def test_what_came_due_in_the_lost_time_is_not_done_again(world, ana, maya, keeper, is_dated_late):
    source = """
    name: beacon
    inputs: {other: contact}
    rules: {every: 6h, do: {run: message.send, with: {to: $other, text: here}}}
    """
    ana.trusted = True
    install(ana, "beacon", source, other="Maya")
    agents.install(ana, agents.agent())
    ana.call("instance.new", agent="log")
    ana.call("wake.add", instance="log", on={"kind": "schedule", "cron": "0 */6 * * *"}, text="go")
    for hours in (1, 9):
        ana.act("reminder.create", text=f"after {hours}", when=f"in {hours} hours")
    saved = keeper.back_up(ana)
    world.run(7 * HOUR_S)
    if is_dated_late:
        ana.trusted, ana.wall_error = False, -7 * HOUR_S
    keeper.restore(ana, saved, blank=True)
    ana.call("recovery.accept")
    ana.trusted, ana.wall_error = True, 0
    ana.call("clock.show")
    world.run(60)
    assert (mail(maya), ana.call("run.list", instance="log")) == (["here"], [])
    world.run(6 * HOUR_S)
    assert (mail(maya), len(ana.call("run.list", instance="log"))) == (["here"] * 2, 1)
    told = {each["text"]: each["kind"] for each in ana.call("mail.inbox")}
    assert (told["after 1"], told["after 9"]) == ("missed reminder", "reminder")


def test_until_the_owner_accepts_only_mail_and_calls_for_help_go_on(world, ana, maya, keeper):
    guest = enrol(ana, "Gil")
    ana.call("token.new", name="phone", allow=["owner"])
    ana.call("grant.give", action="status.read", who="Maya")
    saved = keeper.back_up(ana)
    ana.call("token.revoke", name="phone")
    recovery = keeper.restore(ana, saved, blank=True)
    assert recovery["in_review"] and recovery["text"] in ana.texts()
    assert "fault" in [each["state"] for each in ana.call("doctor") if each["topic"] == "recovery"]
    with pytest.raises(Refusal, match="recovery accept"):
        ana.call_as("token:phone", "recovery.show")
    maya.call("step.run", action="peer.call", args={"to": "Ana", "action": "status.read"})
    guest.say(ana, "sos broken leg", wait_s=120)
    assert [step["action"] for step in ana.call("step.held")] == ["status.read"]
    assert len(maya.call("emergency.list")) == 1
    assert say(maya, ana, "hello") == say(ana, maya, "hello") == ["delivered"]

    world.run(1)
    ana.call("token.new", name="new phone", allow=["owner"])
    assert ana.call_as("token:new phone", "contact.list")
    ana.call("recovery.accept")
    assert ana.call_as("token:phone", "contact.list")
    assert ana.call("notify.status")["alerts"] == []


def test_an_app_keeps_the_grants_that_an_upgrade_only_renewed(ana, keeper):
    install(ana, "check-in", coordinator="Maya")
    before = {each["action"] for each in app_grants(ana)}
    saved = keeper.back_up(ana)
    install(ana, "check-in", coordinator="Ben")
    [notify] = [each for each in app_grants(ana) if each["action"] == "notify"]
    ana.call("grant.revoke", id=notify["id"])
    ana.power_cut()

    assert "a grant of notify to app:check-in" in keeper.restore(ana, saved)["text"]
    assert {each["action"] for each in app_grants(ana)} == before - {"notify"} >= {"message.send"}


def test_the_record_that_is_replaced_still_counts_where_it_narrows(world, ana, maya, keeper):
    ana.call("token.new", name="phone", allow=["status"])
    given, *_ = ana.call("grant.give", action="status.read", who="Maya")
    world.pairs.clear()
    regretted = ana.send("Maya", "I quit")
    saved = keeper.back_up(ana)
    world.run(1)
    ana.act("message.cancel", id=regretted)
    ana.call("token.revoke", name="phone")
    ana.call("grant.revoke", id=given["id"])
    ana.call("contact.revoke", name="Ben")
    ana.call("authority.halt")
    world.meet(ana, maya)
    say(ana, maya, *["a long day on the ridge"] * 5)
    spent_s, now = ana.core[Mail].airtime.balance("owner").used, ana.core.clock.now()
    ana.power_cut()

    assert "Ben is revoked" in keeper.restore(ana, saved)["text"]
    ana.call("recovery.accept")
    assert ana.core[Mail].airtime.balance("owner").used >= spent_s - 1e-6 > 0
    assert ana.core.clock.now() >= now - 60
    assert ana.call("token.list") == [] and "halt" in ana.core.gate.switches.on
    assert given["id"] not in [each["id"] for each in ana.call("grant.list")]
    with pytest.raises(Refusal, match="was revoked"):
        ana.send("Ben", "hello")
    world.meet(ana, maya, for_s=HOUR_S)
    assert "I quit" not in mail(maya)


def test_mail_that_was_cancelled_and_then_deleted_is_not_sent_after_all(world, ana, maya, keeper):
    world.pairs.clear()
    regretted = ana.send("Maya", "I quit")
    saved = keeper.back_up(ana)
    world.run(1)
    ana.act("message.cancel", id=regretted)
    ana.call("conversation.delete", name="Maya")
    assert f"{regretted} has ended" in keeper.restore(ana, saved)["text"]
    world.meet(ana, maya, for_s=HOUR_S)
    assert "I quit" not in mail(maya)


def test_a_deletion_and_the_doctor_name_every_old_record(ana, keeper):
    ana.act("message.cancel", id=ana.send("Maya", "private"))
    saved = keeper.back_up(ana)
    for _ in range(2):
        keeper.restore(ana, saved)
    ana.call("recovery.accept")
    assert ana.call("conversation.delete", name="Maya")["copies"] == ["kept/1", "kept/2"]
    assert any("kept/1" in check["text"] for check in ana.call("doctor"))


def test_a_coordinator_admits_nobody_by_an_old_code_and_its_changes_still_count(world, keeper):
    base, north, south = world.hubs("Base", "North", "South")
    code = base.call("team.invite", radio=base.number)["code"]
    saved = keeper.back_up(base)
    base.call("team.withdraw")
    for name in ("one", "two", "three"):
        base.call("team.group", name=name, add=["North"])
    world.run(600)
    keeper.restore(base, saved, blank=True)
    thief = world.node("Thief")
    world.meet(base, thief)
    thief.call("team.join", code=code, radio=thief.number)
    base.call("team.remove", name="South")
    world.run(HOUR_S)
    assert north.core[People].team.hubs() == [base.identity.key]
    assert south.core[People].team.roster is None and not thief.core[People].team.is_member


def test_a_reader_who_gives_its_era_misses_nothing(world, ana, maya, keeper):
    saved = keeper.back_up(ana)
    for life in (1, 2):
        say(maya, ana, "lost")
        page = ana.call("events.read")
        keeper.restore(ana, saved, blank=True)
        say(maya, ana, *(texts := [f"{life}.{n}" for n in range(4 * life)]))
        assert ana.core.record.length > page["seq"]
        page = ana.call("events.read", after=page["seq"], era=page["era"], kinds=["inbox"])
        assert [each["letter"]["text"] for each in page["events"]][-4 * life :] == texts
        assert ana.call("events.read", after=page["seq"], era=page["era"])["events"] == []
        rewound = ana.call("data.inbox", type="rain", after=10**6, era=0)
        assert rewound["seq"] < ana.core.record.length
