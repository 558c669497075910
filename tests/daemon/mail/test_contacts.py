import re
from datetime import datetime

import pytest
from click.testing import CliRunner

from tests.daemon.helpers import START_WALL
from waypost.daemon.kernel.authority import Actor
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.errors import Refusal
from waypost.tools.cli import mail


def hour(wall):
    return datetime.fromtimestamp(wall).hour


def reason(node, message):
    return node.call("trace", id=message)["reason"]


def test_a_group_message_is_partial_until_every_member_gives_a_receipt(world):
    ana, ben, cleo = world.team("Ana", "Ben", "Cleo")
    ana.call("group.change", name="Team", add=["ben", "cleo"])
    message = ana.send("team", "meet at noon", policy="direct-only")
    world.meet(ana, ben, for_s=60)
    assert ana.state(message) == "partially_delivered"
    assert reason(ana, message) == "receipt from Ben, but none from Cleo"
    world.meet(ana, cleo, for_s=60)
    assert ana.state(message) == "delivered"
    assert [(m["from"], m["group"]) for m in cleo.call("mail.inbox")] == [("Ana", "Team")]


def test_a_group_and_a_contact_never_share_a_name(world):
    ana, _ = world.team("Ana", "Ben")
    ana.call("group.change", name="Team", add=["Ben"])
    with pytest.raises(Refusal, match="someone is called"):
        ana.call("group.change", name="ben", add=["Ben"])
    with pytest.raises(Refusal, match="a group is called"):
        ana.trust(world.node("TEAM"))


def test_cancelling_clears_the_relays_copy(world):
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    message = ana.send("Ben", "never mind")
    world.meet(ana, relay, for_s=60)
    ana.act("message.cancel", id=message)
    world.meet(ana, relay, for_s=60)
    world.meet(relay, ben, for_s=60)
    assert (ana.state(message), ben.texts()) == ("cancelled", [])
    with pytest.raises(Refusal, match="only waiting mail"):
        ana.act("message.cancel", id=message)


def test_a_contacts_policy_keeps_mail_from_relays(world):
    ana, relay, _ = world.team("Ana", "Relay", "Ben")
    ana.call("contact.policy", name="Ben", policy="direct-only")
    message = ana.send("Ben", "by hand only")
    world.meet(ana, relay, for_s=300)
    assert (ana.state(message), relay.core[Mail].post.engine.holdings()) == ("pending", [])


@pytest.mark.parametrize("action", ["message.send", "emergency.call"])
def test_one_members_policy_binds_only_their_own_copy(world, action):
    ana, relay, ben, cleo = world.team("Ana", "Relay", "Ben", "Cleo")
    ana.call("group.change", name="Team", add=["Ben", "Cleo"])
    ana.call("contact.policy", name="Ben", policy="direct-only")
    routes = ana.call("mail.routes", args={"to": "Team", "text": "fire"})
    assert routes["policies"] == {"Ben": "direct-only", "Cleo": "trusted-relay"}
    ana.act(action, to="Team", text="fire")
    for other in ana, ben, cleo:
        world.meet(relay, other, for_s=300)
    assert (len(ben.texts()), len(cleo.texts())) == (0, 1)


def test_a_strangers_relay_needs_both_to_opt_in(world):
    (ana, _), stranger = world.team("Ana", "Ben"), world.node("Stranger")
    guarded, open_ = ana.send("Ben", "one"), ana.send("Ben", "two", policy="community-relay")
    world.meet(ana, stranger, for_s=300)
    assert ana.state(open_) == "pending"
    stranger.call("relay.set", clients="everyone")
    world.run(7200)
    world.meet(ana, stranger, for_s=300)
    assert (ana.state(guarded), ana.state(open_)) == ("pending", "relay_custody")


def test_with_one_card_missing_both_sides_learn_it(world):
    ana, ben = world.node("Ana"), world.node("Ben")
    ana.trust(ben)
    message = ana.send("Ben", "hello stranger")
    world.meet(ana, ben, for_s=300)
    assert "not to have your card" in reason(ana, message)
    (request,) = ben.call("contact.list")
    assert (request["standing"], ben.texts()) == ("requested", [])
    assert request["code"] == ana.call("contact.list")[0]["code"]
    ben.call("contact.accept", name="ana")
    world.meet(ana, ben, for_s=300)
    assert (ana.state(message), ben.texts()) == ("delivered", ["hello stranger"])


def test_a_new_key_gets_waiting_mail_once_verified_but_no_grant(world):
    def may_read_status(node):
        return ana.core.gate.readable(Actor(f"peer:{node.identity.key}"), "status.read", ())

    ana, old = world.team("Ana", "Ben")
    ana.call("app.install", name="check-in", inputs={"coordinator": "Ben"})
    ana.call("grant.give", action="status.read", who="Ben")
    ana.send("Ben", "first")
    world.meet(ana, old, for_s=60)
    assert may_read_status(old)
    old.stop()
    new = world.node("Ben")
    new.number = old.number
    new.power_cut()
    new.trust(ana)
    message = ana.send("Ben", "second")
    world.meet(ana, new, for_s=600)
    assert "another key" in reason(ana, message)
    ana.trust(new, replacing="Ben")
    world.meet(ana, new, for_s=60)
    assert (ana.state(message), new.texts()) == ("delivered", ["second"])
    assert "revoked" in ana.call("app.press", name="check-in", button="ok")["problems"][0]
    assert not may_read_status(old) and not may_read_status(new)


def test_a_revoked_device_neither_gets_nor_gives_mail(world):
    ana, ben = world.team("Ana", "Ben")
    message = ana.send("Ben", "secret")
    ana.call("contact.revoke", name="Ben")
    ana.power_cut()
    ben.send("Ana", "from the thief")
    world.meet(ana, ben, for_s=300)
    assert (ana.state(message), ana.texts(), ben.texts()) == ("cancelled", [], [])
    with pytest.raises(Refusal, match="revoked"):
        ana.trust(ben)


def test_the_inbox_keeps_each_senders_order_and_says_when_it_was_written(world, monkeypatch):
    ana, relay, ben = world.team("Ana", "Relay", "Ben")
    ana.wall_error = ben.wall_error = datetime(2027, 3, 14, 9).timestamp() - START_WALL
    ana.send("Ben", "bridge open", policy="direct-only")
    world.run(3600)
    ana.send("Ben", "bridge closed")
    world.meet(ana, relay, for_s=60)
    world.run(5 * 3600 - 60)
    world.meet(relay, ben, for_s=60)
    assert ben.texts() == ["bridge closed"]
    world.meet(ana, ben, for_s=60)
    letters = ben.call("mail.inbox")
    assert [
        (each["text"], hour(each["written_at"]), hour(each["received_at"])) for each in letters
    ] == [
        ("bridge open", 9, 15),
        ("bridge closed", 10, 15),
    ]
    monkeypatch.setattr(mail, "call", ben.call)
    monkeypatch.setattr(mail, "_letters_as_they_come", lambda limit: letters)
    for options in [], ["--follow"]:
        shown = CliRunner().invoke(mail.inbox, options, env={"COLUMNS": "200"}).output
        assert re.search("14 Mar 09:00 .*bridge open.*14 Mar 10:00 .*bridge closed", shown, re.S)


def test_a_long_text_costs_what_was_quoted(world):
    ana, ben = world.team("Ana", "Ben")
    text = " ".join(str(number**3) for number in range(300))
    quote = ana.call("mail.quote", args={"to": "Ben", "text": text})
    assert ana.call("mail.outbox") == []
    ana.send("Ben", text)
    world.meet(ana, ben, for_s=300)
    spent_s = sum(each.airtime_s for _, sender, each in world.aired if sender is ana)
    assert ben.texts() == [text]
    assert quote["frames"] > 1
    assert spent_s == pytest.approx(quote["airtime_s"], rel=0.15)


def test_a_wrong_paste_does_not_hand_waiting_mail_to_someone_else(world):
    ana, _, cleo = world.team("Ana", "Ben", "Cleo")
    message = ana.send("Ben", "for Ben only", policy="direct-only")
    for wrong, cause in ((cleo, "another contact"), (world.node("Dan"), "says 'Dan'")):
        with pytest.raises(Refusal, match=cause):
            ana.trust(wrong, replacing="Ben")
    assert ana.call("trace", id=message)["recipients"][0]["name"] == "Ben"


def test_a_removed_contact_can_still_be_revoked(world):
    ana, _ = world.team("Ana", "Ben")
    message = ana.send("Ben", "hello")
    ana.call("contact.remove", name="Ben")
    ana.call("contact.revoke", name="Ben")
    assert ana.state(message) == "cancelled"
