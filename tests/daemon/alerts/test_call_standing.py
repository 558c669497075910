"""Every node that was called shows a call as it stands."""

from itertools import permutations

import cbor2
import pytest

from tests.daemon.alerts.test_notify import pinned
from tests.daemon.helpers import report
from tests.daemon.people.guests.helpers import enrol
from waypost.daemon.alerts.emergency.news import PREFIX, Answer, Hearsay, Listing
from waypost.daemon.alerts.service import Alerting
from waypost.daemon.kernel.authority import DAY_S
from waypost.daemon.mail.service import Mail
from waypost.mesh import Content, Distress, DistressKind, Outgoing
from waypost.providers.contract.errors import Refusal


def the_call(node):
    [call] = node.call("emergency.list")
    return call


def answers(node):
    return [(each["kind"], each["by"], each["note"]) for each in the_call(node)["answers"]]


def answer(node, action, **args):
    node.act(f"emergency.{action}", id=the_call(node)["id"], **args)


def said(kind, text="", incident=7):
    return Distress(kind=DistressKind[kind], incident=incident, text=text)


def key(node):
    return node.core[Alerting].calls.own_key


def send(sender, to, body):
    content = Content.DISTRESS if isinstance(body, Distress) else Content.APP
    outgoing = Outgoing(
        id=bytes(body).hex(), to=(key(to),), payer="owner", content=content, data=bytes(body)
    )
    sender.do(lambda core: core[Mail].post.send(outgoing))
    sender.world.meet(sender, to, for_s=60)


@pytest.fixture
def called(world):
    """Ana has called Ben and Cleo, and now nobody is in reach of anyone."""
    ana, ben, cleo = nodes = world.team("Ana", "Ben", "Cleo")
    ana.act("emergency.call", text="fell")
    world.meet(ana, ben, for_s=120)
    world.meet(ana, cleo, for_s=120)
    return nodes


def test_a_third_hub_learns_who_acknowledged_and_stops_alerting(world):
    base, north, south = world.hubs("Base", "North", "South")
    radio = pinned(world, south)
    enrol(north, "Ana").say(north, "sos broken leg", wait_s=60)
    answer(base, "acknowledge", note="20 min away")
    world.run(3600)
    assert answers(north) == answers(south) == [("acknowledged", "Base", "20 min away")]
    assert [hub.core[Alerting].calls.count_unanswered() for hub in world.nodes] == [0, 0, 0]
    assert sum("CALL FOR HELP" in text for text in radio.texts) == 1
    assert "acknowledged: 20 min away (North's call, by Base)" in radio.texts[-1]


def test_the_guests_own_hub_tells_the_others_that_it_acknowledged(world):
    base, north = world.hubs("Base", "North")
    enrol(north, "Ana").say(north, "sos", wait_s=60)
    answer(north, "acknowledge")
    world.run(120)
    assert the_call(base)["acknowledged_by"] == ["North"]


def test_an_acknowledgement_needs_no_caller_in_reach_and_shows_where_it_has_yet_to_go(
    world, called
):
    ana, ben, cleo = called
    answer(ben, "acknowledge", note="coming")
    assert the_call(ben)["answers"][0]["on_its_way_to"] == ["Ana", "Cleo"]
    world.meet(ben, cleo, for_s=300)
    assert answers(cleo) == [("acknowledged", "Ben", "coming")]
    assert the_call(ben)["answers"][0]["on_its_way_to"] == ["Ana"]
    world.run(2 * DAY_S)
    [own] = the_call(ben)["answers"]
    assert (own["on_its_way_to"], own["no_receipt_from"]) == ([], ["Ana"])
    assert answers(ana) == []


def test_the_caller_passes_word_between_strangers_as_hearsay(world):
    ana, ben, cleo = map(world.node, ("Ana", "Ben", "Cleo"))
    for other in (ben, cleo):
        ana.trust(other)
        other.trust(ana)
        world.meet(ana, other)
    ana.act("emergency.call", text="fell")
    world.run(120)
    for number in range(5):
        answer(ben, "acknowledge", note=str(number))
        world.run(120)
    assert answers(cleo) == [("acknowledged", "Ben (says Ana)", note) for note in "012"]


@pytest.mark.parametrize("order", [*permutations(range(3))], ids=str)
def test_the_order_of_arrival_makes_no_difference(world, order):
    ana, ben, cleo = world.team("Ana", "Ben", "Cleo")
    signals = [
        (ana, said("CALL", "fell")),
        (ana, Listing(7, [key(ben), key(cleo)], None)),
        (ben, Answer(key(ana), said("ACKNOWLEDGE", "coming"))),
    ]
    for sender, body in (signals[index] for index in order):
        send(sender, cleo, body)
    assert answers(cleo) == [("acknowledged", "Ben", "coming")]
    assert sum("by Ben" in text for text in cleo.texts()) == 1


def test_an_acknowledgement_made_before_the_list_came_follows_it(world):
    ana, ben, cleo = world.team("Ana", "Ben", "Cleo")
    send(ana, ben, said("CALL"))
    answer(ben, "acknowledge")
    send(ana, ben, Listing(7, [key(ben), key(cleo)], None))
    assert the_call(ben)["answers"][0]["on_its_way_to"] == ["Cleo"]


def test_nobody_speaks_for_another_or_ends_what_is_not_theirs(world):
    ana, ben, cleo, dan = world.team("Ana", "Ben", "Cleo", "Dan")
    ana.call("group.change", name="crew", add=["Ben", "Cleo"])
    ana.act("emergency.call", text="fell", to="crew")
    world.meet(ana, cleo, for_s=120)
    number = ana.core[Alerting].calls.latest()[0].distress.incident
    seen, ended = said("ACKNOWLEDGE", incident=number), said("STAND_DOWN", incident=number)
    send(dan, ana, seen)
    for to in (ana, cleo):
        send(dan, to, Answer(key(ana), seen))
        send(dan, to, Listing(number, [key(dan)], "guest:" + "0" * 20))
        send(dan, to, Hearsay(key(ben), "Ben", seen))
        send(ben, to, ended)
        send(ben, to, Answer(key(ana), ended))
    send(ana, cleo, Hearsay(key(cleo), "Cleo", seen))
    assert answers(ana) == answers(cleo) == []
    assert (ana.texts(), cleo.texts()) == ([], ["CALL FOR HELP: fell"])


@pytest.mark.parametrize(
    "body",
    [[0, -1, b""], [0, 7, b"", 5], [0, 7, b"x"], [1, b"x", b"\1\0\7"], [2, bytes(6), "", b""], {}],
)
def test_damaged_news_is_dropped(called, body):
    ana, ben, _ = called
    send(ana, ben, PREFIX + cbor2.dumps(body))
    send(ana, ben, PREFIX + cbor2.dumps(body)[:-1] + b"\xff")
    assert (answers(ben), ben.texts()) == ([], ["CALL FOR HELP: fell"])


def test_any_hub_that_was_called_can_stand_a_guests_call_down(world):
    base, north, south = world.hubs("Base", "North", "South")
    ana = enrol(north, "Ana")
    ana.say(north, "sos lost", wait_s=120)
    assert (the_call(base)["from"], the_call(base)["who"]) == ("North", "Ana (guest)")
    answer(base, "stand_down", note="found her")
    world.run(300)
    assert answers(north) == answers(south) == [("stood down", "Base", "found her")]
    assert sum('Base has stood down your call: "found her"' in text for text in ana.texts) == 1
    assert sum("stood down" in text for text in south.texts()) == 1


def test_a_cancelled_call_ends_for_those_who_have_it(world):
    ana, ben, _ = world.team("Ana", "Ben", "Cleo")
    call = ana.act("emergency.call", text="fell")["id"]
    world.meet(ana, ben, for_s=120)
    ana.act("message.cancel", id=call)
    assert {*the_call(ana)["answers"][0]["on_its_way_to"]} == {"Ben", "Cleo"}
    world.meet(ana, ben, for_s=120)
    assert [the_call(node)["ending"] for node in (ana, ben)] == ["withdrawn"] * 2


def test_a_call_expires_only_if_nobody_is_known_to_have_it(world):
    ana, ben, cleo = world.team("Ana", "Ben", "Cleo")
    ana.act("emergency.call", text="fell")
    world.meet(ana, ben, for_s=120)
    ben.call("relay.set", clients="nobody")
    cleo.act("emergency.call", text="lost")
    world.run(DAY_S + 600)
    assert [the_call(node)["ending"] for node in (ana, ben, cleo)] == [None, None, "expired"]
    assert cleo.texts() == ["Nobody is known to have got your call for help, and it has expired."]
    assert {*the_call(cleo)["answers"][0]["on_its_way_to"]} == {"Ana", "Ben"}


@pytest.mark.parametrize("parting", ["contact.revoke", "contact.remove"])
def test_a_call_outlasts_its_contact_and_can_still_be_ended(called, parting):
    ana, ben, _ = called
    ben.call(parting, name="Ana")
    answer(ben, "acknowledge")
    answer(ben, "stand_down")
    assert the_call(ben)["ending"] == "cleared"
    for name in ("Ben", "Cleo"):
        ana.call(parting, name=name)
    assert not the_call(ana)["stood_down"]
    answer(ana, "stand_down")
    assert the_call(ana)["ending"] == "stood down"


def test_a_call_whose_node_is_gone_is_cleared_on_one_node_alone(world, called):
    ana, ben, cleo = called
    with pytest.raises(Refusal, match="must be told"):
        answer(ana, "stand_down", here_only=True)
    answer(ben, "stand_down", here_only=True)
    world.meet(ben, cleo, for_s=300)
    assert [the_call(node)["ending"] for node in (ben, cleo)] == ["cleared", None]


def test_a_late_call_and_its_position_are_as_old_as_they_are(world):
    ana, ben = world.team("Ana", "Ben")
    report(ana, latitude=46.5, longitude=7.9)
    ana.act("emergency.call", text="x" * 140)
    world.run(5 * 3600)
    world.meet(ana, ben, for_s=300)
    assert the_call(ben)["summary"].endswith("… (at 46.5000, 7.9000, 5 h old)")
    assert ben.texts()[0].endswith("(made 5 h ago)") and ben.texts()[1].endswith("x" * 140)
