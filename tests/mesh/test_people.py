"""Cards, groups, cancelling, and keys that are missing, changed or revoked."""

import textwrap

import pytest

from tests.mesh.helpers import HOUR, MINUTE, Air
from waypost.mesh import Card, CardError, Identity, Policy, Wait, comparison_code, facts

CARD = Identity(bytes(32)).card("Zoë 🏕", 0x1234ABCD)
LINE = str(CARD)


@pytest.fixture
def air():
    return Air()


@pytest.mark.parametrize(
    "typed", [LINE, LINE.upper(), f'\ufeff "{LINE}"\r\n', "\n  ".join(textwrap.wrap(LINE, 40))]
)
def test_a_card_survives_being_copied_by_hand(typed):
    assert Card.parse(typed) == CARD


def test_a_card_with_any_character_wrong_or_cut_short_is_refused():
    for place in range(len(LINE) - 1):
        for wrong in ("a" if LINE[place] != "a" else "b", "é", ""):
            with pytest.raises(CardError, match="waypost contact card"):
                Card.parse(LINE[:place] + wrong + LINE[place + 1 :])
        with pytest.raises(CardError):
            Card.parse(LINE[:place])


@pytest.mark.parametrize("name", ["", " ", "two\nlines", "\x1b[2J", "ж" * 33])
def test_a_card_needs_a_short_visible_name(name):
    with pytest.raises(CardError, match="name"):
        Identity(bytes(32)).card(name)


def test_both_people_read_the_same_code_unless_a_key_was_swapped(air):
    a, b, impostor = (station.key for station in air.team("ABC"))
    assert comparison_code(a, b) == comparison_code(b, a) != comparison_code(a, impostor)


def test_each_member_of_a_group_gives_their_own_receipt(air):
    a, b, c = air.team("ABC")
    air.join(a, b)
    message = a.send([b, c, b], "muster at six", group="team")
    air.run(MINUTE)
    assert [fact.to for fact in a.told(facts.Delivered)] == [b.key]
    assert a.progress(message).to == c.key
    air.meet(c, a)
    assert [fact.to for fact in a.told(facts.Delivered)] == [b.key, c.key]
    assert [fact.group for each in (b, c) for fact in each.told(facts.Received)] == ["team"] * 2


def test_cancelling_clears_a_relay_even_after_a_restart(air):
    a, r, b = air.team("ARB")
    message = a.send(b, "never mind")
    air.meet(r, a)
    assert a.engine.cancel(a.now, message)
    assert not a.engine.cancel(a.now, message)
    a.poll()
    a.restart(keep_hints=False)
    air.run(HOUR)
    air.meet(r, a)
    air.meet(b, r)
    assert ([fact.reason for fact in r.told(facts.Released)], b.inbox) == (["cancelled"], [])


def test_a_receipt_outranks_a_cancellation(air):
    a, r, b = air.team("ARB")
    message = a.send(b, "too late")
    air.meet(r, a)
    air.meet(b, r)
    a.engine.cancel(a.now, message)
    air.run(HOUR)
    air.meet(a, r)
    assert (len(a.told(facts.Cancelled)), a.delivered) == (1, [message])


@pytest.mark.parametrize("name", ["Ana", "ж" * 32])
def test_both_learn_of_a_one_sided_card_and_mail_follows_once_it_is_added(air, name):
    a, b = air.station(name), air.station("B")
    a.trust(b)
    air.join(a, b)
    message = a.send(b, "hello")
    air.run(HOUR)
    (request,) = b.told(facts.ContactRequested)
    assert (request.name, request.key, b.inbox) == (name, a.key, [])
    assert (a.progress(message).reason, a.delivered) == (Wait.NOT_A_CONTACT, [])
    assert len(a.told(facts.Unrecognised)) == 1
    b.engine.add_contact(Card.parse(request.card))
    air.run(MINUTE)
    assert (b.inbox, a.delivered) == (["hello"], [message])


def test_word_of_a_one_sided_card_travels_by_relay(air):
    a, r = air.team("AR")
    b = air.station("B")
    a.trust(b)
    message = a.send(b, "hello")
    for holder, other in [(a, r), (r, b), (a, r), (r, b)]:
        air.run(HOUR)
        air.meet(other, holder, 2 * MINUTE)
    assert a.progress(message).reason is Wait.NOT_A_CONTACT
    assert [fact.key for fact in b.told(facts.ContactRequested)] == [a.key]


def test_a_changed_key_holds_mail_until_the_new_card_is_added(air):
    a, b = air.team("AB")
    b.stop()
    new_b = air.station("B")
    new_b.radio = b.radio
    new_b.trust(a)
    new_b.restart()
    air.join(a, new_b)
    message = a.send(b, "are you back?")
    for _ in range(5):
        new_b.chatter()
        air.run(MINUTE)
    assert [fact.key for fact in a.told(facts.KeyChanged)] == [b.key]
    assert (a.progress(message).reason, new_b.inbox) == (Wait.KEY_CHANGED, [])
    new_b.send(a, "it is me")
    air.run(MINUTE)
    assert a.inbox == []
    a.engine.replace_contact(a.now, b.key, new_b.identity.card("B", b.radio))
    air.run(MINUTE)
    assert (new_b.inbox, a.inbox) == (["are you back?"], ["it is me"])
    assert [(fact.message, fact.to) for fact in a.told(facts.Delivered)] == [(message, new_b.key)]


def test_a_revoked_device_gets_nothing_and_is_not_heard(air):
    a, lost, c = air.team(["A", "lost", "C"])
    lost.send(c, "carry this")
    air.meet(a, lost)
    a.send(lost, "secret")
    a.engine.revoke(a.now, lost.key)
    air.join(a, lost)
    lost.send(a, "let me in")
    air.run(HOUR)
    assert [fact.reason for fact in a.told(facts.Cancelled) + a.told(facts.Released)] == [
        "revoked"
    ] * 2
    assert (lost.inbox, a.inbox, a.told(facts.ContactRequested), a.engine.holdings()) == ([],) * 4


@pytest.mark.parametrize("urgent", [False, True])
def test_each_recipient_s_bundle_follows_their_own_policy(urgent):
    air = Air()
    a, r, guarded, other = air.team(["A", "R", "Guarded", "Other"])
    options = {"policies": {guarded.key: Policy.DIRECT_ONLY}, "urgent": urgent}
    a.send([guarded, other], "noon", **options)
    air.meet(r, a)
    for to, is_refused in (guarded, True), (other, False):
        routes = a.engine.routes(a.now, a.message(to, "noon", **options))
        assert [bool(route.refusal) for route in routes if route.relay] == [is_refused]
        air.meet(to, r)
    assert (guarded.inbox, other.inbox) == ([], ["noon"])
