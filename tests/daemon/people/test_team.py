import random

import cbor2
import pytest

from tests.daemon.helpers import LINK, Radio
from waypost.daemon.mail.service import Mail
from waypost.daemon.people.service import People
from waypost.daemon.people.team.code import Code
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.links import Blocked, Down, Up

DAY_S = 86400
TUNING = {"channel": "waypost", "channel key": "aaaaaa", "region": "EU_868"}


def invite(node, **options):
    return node.call("team.invite", radio=node.number, **options)["code"]


def join(node, code):
    node.call("team.join", code=code, radio=node.number)


def contacts(node):
    return {c["name"] for c in node.call("contact.list") if c["standing"] == "trusted"}


def groups(node):
    return {group["name"]: set(group["members"]) for group in node.call("group.list")}


def state(node):
    return node.call("team.status")["state"]


def formed(world, *names):
    first, *others = nodes = [world.node(name) for name in names]
    code = invite(first, name="Ridge", tuning=TUNING)
    for node in others:
        world.meet(first, node)
        join(node, code)
        world.run(300)
    return nodes


def test_one_code_makes_everyone_everyones_contact_and_then_all_fall_silent(world):
    nodes = ana, ben, cy = formed(world, "Ana", "Ben", "Cy")
    for node in nodes:
        others = {"Ana", "Ben", "Cy"} - {node.config.name}
        assert contacts(node) == others
        assert groups(node) == {"Ridge": others}
        assert set(node.core[People].team.hubs()) == {
            n.identity.key for n in nodes if n is not node
        }
    world.meet(ben, cy)
    sent = cy.send("ridge", "all here?")
    world.run(600)
    assert (cy.state(sent), ana.texts(), ben.texts()) == ("delivered", ["all here?"], ["all here?"])
    aired = len(world.aired)
    world.run(40 * DAY_S)
    assert len(world.aired) == aired
    assert [node.due for node in nodes] == [None] * 3


def test_a_member_who_was_away_gets_the_roster_from_another_member(world):
    ana, ben, cy = formed(world, "Ana", "Ben", "Cy")
    world.meet(ben, cy, for_s=300)
    world.pairs.remove(frozenset((ana, ben)))
    world.run(3600)
    world.meet(ben, cy, for_s=300)
    dee = world.node("Dee")
    world.meet(ana, dee)
    join(dee, invite(ana, groups=["medics"]))
    world.run(3600)
    assert "Dee" not in contacts(ben)
    assert "unconfirmed" in ana.call("team.status")["members"][1]["note"]
    world.pairs.clear()
    world.meet(cy, ben, for_s=600)
    assert groups(ben) == {"Ridge": {"Ana", "Cy", "Dee"}, "medics": {"Dee"}}


def test_a_member_away_for_longer_than_mail_waits_catches_up(world):
    ana, ben = formed(world, "Ana", "Ben")
    world.pairs.clear()
    ana.call("team.group", name="base", add=["Ana"])
    world.run(31 * DAY_S)
    world.meet(ana, ben)
    ben.send("Ana", "back")
    world.run(600)
    assert groups(ben)["base"] == {"Ana"}


def test_joining_waits_for_reach_and_survives_power_cuts(world):
    ana, ben = world.node("Ana"), world.node("Ben")
    join(ben, invite(ana))
    world.run(3600)
    ana.power_cut()
    ben.power_cut()
    assert (state(ben), ben.core[People].team.hubs()) == ("joining", [])
    world.meet(ana, ben, for_s=600)
    for node in (ana, ben):
        node.rebuild()
    assert (state(ben), contacts(ana)) == ("member", {"Ben"})


def test_a_courier_can_carry_the_request_and_the_answer(world):
    ana, ben = world.node("Ana"), world.node("Ben")
    made = ana.call("team.invite")
    join(ben, made["code"])
    for giver, taker in [(ben, ana), (ana, ben)]:
        frames = giver.do(lambda core: core[Mail].post.engine.pack_for_courier(core.clock.now()))
        taker.do(lambda core, frames=frames: core[Mail].post.unpack(frames))
    assert state(ben) == "member"
    assert ana.call("trace", id=made["id"])["events"][-1]["text"] == "Ben joined by it"


def test_cards_that_do_not_fit_the_code_follow_by_radio(world):
    ana, *_ = formed(world, *"ABCDEF")
    code, late = invite(ana), world.node("G")
    assert len(code) < 1100
    world.meet(ana, late)
    join(late, code)
    world.run(600)
    assert contacts(late) == set("ABCDEF")


@pytest.mark.parametrize("ending", ["withdrawn", "expired"])
def test_a_code_that_has_ended_admits_nobody(world, ending):
    ana, ben = world.node("Ana"), world.node("Ben")
    code = invite(ana, lifetime_s=3600)
    ana.call("team.withdraw") if ending == "withdrawn" else world.run(3601)
    ana.power_cut()
    join(ben, code)
    world.meet(ana, ben, for_s=7200)
    assert (state(ben), contacts(ana), ana.call("team.status")["codes"]) == ("joining", set(), [])
    assert "ask for a new code" in ben.texts()[0]
    join(ben, invite(ana))
    world.meet(ana, ben, for_s=600)
    assert state(ben) == "member"


def test_hubs_that_know_the_date_count_days_without_power(world):
    ana, ben = world.node("Ana"), world.node("Ben")
    ana.trusted = ben.trusted = True
    code = invite(ana)
    ana.power_cut(dark_s=2 * DAY_S)
    assert ana.call("team.status")["codes"] == []
    with pytest.raises(Refusal, match="expired 24 h ago"):
        join(ben, code)


def test_removal_reaches_every_hub_and_ends_the_codes(world):
    ana, ben, cy = formed(world, "Ana", "Ben", "Cy")
    code, changes = invite(ana), []
    ben.core[People].team.on_change.append(lambda came, went, event: changes.append((came, went)))
    assert ana.call("team.remove", name="cy")["withdrawn"]
    world.run(600)
    assert changes == [([], [cy.identity.key])]
    assert (contacts(ana), contacts(ben), contacts(cy)) == ({"Ben"}, {"Ana"}, set())
    assert (state(cy), groups(cy)) == ("none", {})
    assert "no longer in the team Ridge" in cy.texts()[0]
    join(cy, code)
    world.run(600)
    assert contacts(ana) == {"Ben"}
    join(cy, invite(ana))
    world.run(600)
    assert contacts(ben) == {"Ana", "Cy"}


def test_leaving_and_ending_the_team(world):
    ana, ben, cy = formed(world, "Ana", "Ben", "Cy")
    cy.call("team.leave")
    world.run(600)
    assert (contacts(ben), state(cy)) == ({"Ana"}, "none")
    ana.call("team.leave")
    world.run(600)
    assert [(state(node), contacts(node)) for node in (ana, ben)] == [("none", set())] * 2


def test_the_owners_own_contacts_groups_and_revocations_stand(world):
    ana, ben, cy, dee = map(world.node, ["Ana", "Ben", "Cy", "Dee"])
    ben.trust(cy, name="Cyril")
    ben.trust(dee)
    ben.call("contact.revoke", name="Dee")
    ben.call("group.change", name="medics", add=["Cyril"])
    code = invite(ana, name="Ridge", groups=["Medics"])
    for node in (ben, cy, dee):
        world.meet(ana, node)
        join(node, code)
    world.run(900)
    assert contacts(ben) == {"Ana", "Cyril"}
    assert groups(ben) == {
        "medics": {"Cyril"},
        "Ridge": {"Ana", "Cyril"},
        "Ridge Medics": {"Cyril"},
    }
    ben.call("team.leave")
    assert (contacts(ben), groups(ben)) == ({"Cyril"}, {"medics": {"Cyril"}})


def tell(sender, to, items):
    sender.act("team.tell", key=to.identity.key, kind=1, body=cbor2.dumps(items).hex())


def test_only_the_coordinator_changes_the_team(world):
    ana, ben, cy = formed(world, "Ana", "Ben", "Cy")
    for operation, params in [("team.remove", {"name": "Cy"}), ("team.invite", {})]:
        with pytest.raises(Refusal, match="only Ana"):
            ben.call(operation, **params)
    roster = ben.core[People].team.roster
    forged = roster.without(ana.identity.key).to_data()
    forged[1] += 5
    world.meet(ben, cy)
    tell(ben, cy, [1, *forged])
    tell(ben, cy, [2, roster.id, roster.version + 5])
    tell(ben, ana, [0, bytes(world.node("Eve").identity.card("Eve")), 0])
    world.run(600)
    assert (contacts(cy), contacts(ana)) == ({"Ana", "Ben"}, {"Ben", "Cy"})


def test_a_damaged_roster_changes_nothing(world):
    ana, ben = formed(world, "Ana", "Ben")
    held, chance = ben.core[People].team.roster, random.Random(6)
    junk = [None, -1, 1 << 70, "", "\n", b"", [], [[]], [[1, b"x" * 99]], {1: 2}, {"g": b"\xff"}]
    for place in (2, 3, 4, 5):
        for item in chance.sample(junk, 6):
            items = held.to_data()
            items[1], items[place] = held.version + 1, item
            tell(ana, ben, [1, *items])
    for items in ([], [9], [2], [3], ["x"], 7):
        tell(ana, ben, items)
    world.run(3600)
    assert ana.call("mail.outbox") == [] and not ana.core[Mail].post.engine.load().own_bundles
    assert ben.core[People].team.roster == held


def test_a_code_is_read_as_people_paste_it(world):
    code = invite(world.node("Ana"))
    wrapped = "\r\n  ".join(code[at : at + 60] for at in range(0, len(code), 60))
    for typed in (code.upper(), f'\ufeff"{code}"\n', wrapped, f"waypost team join “{code}”."):
        assert Code.parse(typed) == Code.parse(code)
    swapped = code[:200] + ("a" if code[200] != "a" else "b") + code[201:]
    for typed, why in [
        (code[:-9], "missing"),
        (swapped, "wrong"),
        ("waypost:ab", "contact add"),
        ("", "starts"),
    ]:
        with pytest.raises(Refusal, match=why):
            Code.parse(typed)


@pytest.mark.parametrize("link", [Down("it is unplugged"), Blocked("it has no region")])
def test_a_radio_that_is_out_of_order_is_a_known_obstacle(world, link):
    _, ben = formed(world, "Ana", "Ben")
    ben.hear(link)
    assert [link.reason in each for each in ben.call("team.status")["problems"]] == [True]


def test_doctor_and_trace_name_a_mismatched_channel(world):
    _, ben = formed(world, "Ana", "Ben")
    world.pairs.clear()
    ben.hear(Up(Radio(ben.number), tuning=TUNING))
    sent = ben.send("Ana", "hello")
    assert "mismatched" not in ben.call("trace", id=sent)["reason"]
    ben.hear(Up(Radio(ben.number), tuning=TUNING | {"channel key": "bbbbbb"}))
    finding = f"mismatched channel key: {LINK} has bbbbbb, but the team has aaaaaa"
    assert finding in ben.call("trace", id=sent)["reason"]
    (check,) = [each for each in ben.call("doctor") if each["topic"] == "team"]
    assert check["state"] == "fault" and finding in check["text"]
