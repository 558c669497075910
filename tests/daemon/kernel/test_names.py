import pytest

from waypost.daemon.mail.service import Mail
from waypost.daemon.people.guests.roster import Guest
from waypost.daemon.people.service import People
from waypost.providers.contract.errors import Refusal


@pytest.fixture
def ana(world):
    ana = world.node("Ana")
    ana.trust(*map(world.node, ["AB1", "🏔️", "Zoë Ann", "Sam", "Sam", "Daniela"]))
    return ana


def addressed(node, name):
    return node.act("message.send", to=name, text="hi")["args"]["to"]


@pytest.mark.parametrize(
    ("typed", "name"),
    [("AB1", "AB1"), ("ab1 ", "AB1"), ("🏔", "🏔️"), (" ZOE\u0308   ann", "Zoë Ann")],
)
def test_case_spacing_and_unicode_form_do_not_matter(ana, typed, name):
    assert addressed(ana, typed) == name


@pytest.mark.parametrize(
    ("typed", "answer"),
    [("Daniel", "did you mean Daniela"), ("Nobody", "contact add"), ("", "no contact")],
)
def test_a_name_is_never_guessed(ana, typed, answer):
    with pytest.raises(Refusal, match=answer):
        addressed(ana, typed)
    assert ana.call("mail.outbox") == []


def test_a_shared_name_is_asked_about_and_each_option_resolves(world, ana):
    options = [f"Sam#{node.identity.key[:6]}" for node in world.nodes if node.config.name == "Sam"]
    with pytest.raises(Refusal, match="could be") as refusal:
        addressed(ana, "sam")
    for option in options:
        assert option in str(refusal.value)
        assert addressed(ana, option) == option


def test_a_node_needs_a_name_but_can_be_addressed_by_its_key_alone(world, ana):
    with pytest.raises(ValueError, match="name"):
        world.node(" ")
    assert addressed(ana, f"#{world.nodes[1].identity.key[:6]}") == "AB1"


def test_a_card_that_is_damaged_or_our_own_adds_nobody(world):
    ana, ben = world.node("Ana"), world.node("Ben")
    card = ben.call("contact.card")["card"]
    flipped = card[:30] + ("a" if card[30] != "a" else "b") + card[31:]
    for bad in (card[:-9], flipped, "hello", ana.call("contact.card")["card"]):
        with pytest.raises(Refusal, match="card"):
            ana.call("contact.add", card=bad)
    assert ana.call("contact.list") == []


def test_adding_a_card_again_keeps_the_name_it_was_given(world):
    ana, ben = world.node("Ana"), world.node("Ben")
    ana.trust(ben, name="Uncle Ben")
    ana.trust(ben)
    assert [contact["name"] for contact in ana.call("contact.list")] == ["Uncle Ben"]


TYPINGS = [
    ("O'Brien", "o\u2019brien"),
    ("D\u2019Arcy", "d'arcy"),
    ("O'Neil", "O\u00b4Neil"),
    ("Mary-Jo", "Mary\u2013Jo"),
    ("José", "jose"),
    ("Rene", "Rene\u0301"),
    ("Søren Łoś", "soren los"),
    ("Nguyễn", "NGUYEN"),
    ("Maya", "\uff2d\uff41\uff59\uff41"),
    ("Noor", "\u200eNo\u200bor\ufeff"),
    ("Ben", "Ben. "),
    ("Cy", "@cy"),
    ("I\u015f\u0131k", "isik"),
    ("\u0130pek", "ipek"),
    ("Алёна", "алена"),
]


@pytest.mark.parametrize("kind", ["contact", "guest", "group"])
def test_a_name_matches_however_it_is_typed(world, kind):
    hub, _ = world.team("Hub", "Member")
    for name, typed in TYPINGS:
        if kind == "contact":
            hub.trust(world.node(name))
        elif kind == "guest":
            hub.call("guest.add", name=name, radio=world.handset("radio", hub).radio.id)
        else:
            hub.call("group.change", name=name, add=["member."])
        assert addressed(hub, typed) == name
        assert hub.call("conversation.read", name=typed)["name"] == name


def test_marks_that_make_another_word_are_kept(world):
    hub, *_ = world.team("Hub", "कमला", "かき", "...")
    for typed in ("कमल", "かぎ", "."):
        with pytest.raises(Refusal, match="no contact"):
            addressed(hub, typed)
    assert addressed(hub, "...") == "..."


def test_an_exact_name_wins_and_any_other_spelling_gets_a_question(world):
    hub, *_ = world.team("Hub", "José", "Jose")
    hub.call("guest.add", name="Josè", radio=world.handset("radio", hub).radio.id)
    for name in ("José", "Jose", "Josè"):
        assert addressed(hub, name.upper()) == name
    with pytest.raises(Refusal, match=r"could be Jos.#\w+ or Jos.#\w+ or Josè#\w+; say which"):
        addressed(hub, "Jose.")


def test_replacing_a_guests_radio_leaves_a_near_namesake_enrolled(world):
    hub, *_ = world.team("Hub", "Ben")
    for name in ("José", "Jose"):
        guest = Guest(name, world.handset("radio", hub).radio)
        hub.do(lambda core, guest=guest: core[People].guests.roster.change(guest))
    hub.call("guest.add", name="José", radio=world.handset("new", hub).radio.id, replace_radio=True)
    hub.call("guest.remove", name="José")
    assert [guest["name"] for guest in hub.call("guest.list")] == ["Jose"]


def test_the_name_of_one_who_left_does_not_pass_to_a_near_namesake(world):
    hub, *_ = world.team("Hub", "José", "Jose")
    hub.call("guest.add", name="Josè", radio=world.handset("radio", hub).radio.id)
    hub.call("contact.revoke", name="José")
    hub.call("guest.remove", name="Josè")
    for name in ("José", "Josè"):
        with pytest.raises(Refusal, match=name):
            addressed(hub, name)
    assert hub.call("mail.outbox") == []


def test_stored_names_that_fold_alike_stay_apart(world):
    hub, maya, ben = world.team("Hub", "Maya", "Ben")
    for group, member in (("Équipe", maya), ("Equipe", ben)):
        hub.do(lambda core, g=group, m=member: core[Mail].book.groups.save(g, [m.identity.key]))
    for name in ("Café", "Cafe"):
        guest = Guest(f"{name} cook", world.handset("radio", hub).radio, (name,))
        hub.do(lambda core, guest=guest: core[People].guests.roster.change(guest))
    hub.rebuild()
    hub.power_cut()

    def reached(name):
        return [each["name"] for each in hub.call("trace", id=hub.send(name, "hi"))["recipients"]]

    assert (reached("équipe"), reached("equipe")) == (["Maya"], ["Ben"])
    for name in ("Café", "Cafe"):
        [cook] = reached(name)
        assert cook.startswith(f"{name} cook")
        assert reached(f"{name} cook") == [cook]


def test_a_guest_may_end_a_name_with_a_full_stop(world):
    hub, *_ = world.team("Hub", "Zoë", "Sam Jr.")
    handset = world.handset("Tomas", hub)
    hub.call("guest.add", name="Tomas")
    assert "Kept for Zoë." in handset.say(hub, "mail zoe. hello")[0]
    assert "Kept for Sam Jr." in handset.say(hub, "mail Sam Jr. hello")[0]
