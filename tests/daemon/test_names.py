import pytest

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
