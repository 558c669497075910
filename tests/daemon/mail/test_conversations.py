from functools import partial

import pytest

from waypost.daemon.mail.inbox import Letter
from waypost.daemon.mail.operations import budget as budgets
from waypost.daemon.mail.service import Mail
from waypost.providers.contract.errors import Refusal


def texts(node, name, **paging):
    return [
        each["text"] for each in node.call("conversation.read", name=name, **paging)["messages"]
    ]


@pytest.fixture
def talk(world, ana):
    _, maya, ben = world.nodes
    ana.call("group.change", name="Crew", add=["Maya", "Ben"])
    ben.call("group.change", name="crew", add=["Ana", "Maya"])
    ben.call("group.change", name="Band", add=["Ana", "Maya"])
    world.meet(ana, maya)
    world.meet(ana, ben)
    for node, to, text in [
        (ana, "Maya", "one"),
        (maya, "Ana", "two"),
        (ana, "Crew", "to all"),
        (ben, "crew", "all back"),
        (ben, "Band", "a group that Ana lacks"),
        (ana, "Maya", "three"),
    ]:
        node.send(to, text)
        world.run(120)


def test_mail_is_filed_by_person_and_group_through_a_rename(ana, talk):
    ana.call("contact.rename", name="Maya", new_name="May")
    listed = [(c["name"], c["kind"], c["latest"]["text"]) for c in ana.call("conversation.list")]
    assert listed == [
        ("May", "contact", "three"),
        ("Ben", "contact", "a group that Ana lacks"),
        ("Crew", "group", "to all"),
    ]
    assert texts(ana, "may") == ["one", "two", "three"]
    assert texts(ana, "Crew") == ["to all"]
    assert texts(ana, "Ben") == ["all back", "a group that Ana lacks"]
    assert texts(ana, "nobody") == []


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_the_list_is_paged_in_order_though_a_groups_mail_is_filed_under_its_writer(world, limit):
    ana, maya, ben = world.hubs("Ana", "Maya", "Ben")
    # Ben writes last of all, but his own conversation is still older than Maya's.
    for node, to in [(ben, "Ana"), (maya, "Ana"), (ben, "Ridge")]:
        node.send(to, "hello")
        world.run(120)
    listed, before = [], None
    while page := ana.call("conversation.list", limit=limit, before=before):
        assert len(page) <= limit
        listed, before = listed + page, page[-1]["seq"]
    assert [each["name"] for each in listed] == ["Ridge", "Maya", "Ben"]
    assert listed == ana.call("conversation.list")
    for each in listed:
        assert ana.call("conversation.read", name=each["name"])["seq"] == each["seq"]


def test_no_page_ends_between_a_group_of_one_and_its_member(ana):
    ana.call("group.change", name="Solo", add=["Maya"])
    ana.send("Ben", "first")
    ana.send("Solo", "second")
    page = ana.call("conversation.list", limit=1)
    assert [each["name"] for each in page] == ["Solo", "Maya"]
    [rest] = ana.call("conversation.list", limit=1, before=page[-1]["seq"])
    assert rest["name"] == "Ben"


def test_a_name_that_two_share_keeps_its_meaning_as_mail_comes(world, ana):
    ana.call("contact.rename", name="Maya", new_name="This node")
    ana.send("This node", "to Maya")
    ana.act("reminder.create", text="to myself", when="in 1 minute")
    world.run(120)
    assert [each["kind"] for each in ana.call("conversation.list")] == ["node", "contact"]
    assert texts(ana, "This node") == ["to Maya"]


def test_the_list_follows_mail_that_is_written_or_erased_between_two_readings(ana):
    def names():
        return [each["name"] for each in ana.call("conversation.list")]

    assert names() == []
    first = ana.send("Ben", "first")
    assert names() == ["Ben"]
    ana.send("Maya", "second")
    assert names() == ["Maya", "Ben"]
    third = ana.send("Ben", "third")
    assert names() == ["Ben", "Maya"]
    for step in (first, third):
        ana.act("message.cancel", id=step)
    ana.call("conversation.delete", name="Ben")
    assert names() == ["Maya"]


def test_the_owner_still_sees_the_events_of_erased_letters(ana, talk):
    assert ana.call("conversation.delete", name="Maya")["deleted"] == 3
    page = ana.call("events.read", after=0, limit=500)
    assert [each["seq"] for each in page["events"]] == list(range(1, ana.core.record.length + 1))


def test_a_conversation_is_paged(ana, talk):
    latest = ana.call("conversation.read", name="Maya", limit=2)
    assert [each["text"] for each in latest["messages"]] == ["two", "three"]
    assert latest["messages"][1]["state"] == "delivered"
    assert texts(ana, "Maya", before=latest["next"]) == ["one"]


@pytest.mark.parametrize(
    ("rights", "seen"),
    [({}, []), ({"allow": ["mail.inbox"], "to": ["Maya"]}, [("Maya", "two")])],
)
def test_a_client_sees_only_the_mail_that_it_was_granted(ana, talk, rights, seen):
    client = ana.call("token.new", name="tablet", **rights)["principal"]
    listed = ana.call_as(client, "conversation.list")
    assert [(each["name"], each["latest"]["text"]) for each in listed] == seen
    hidden = ana.call_as(client, "conversation.read", name="Crew")
    assert (hidden["kind"], hidden["messages"]) == (None, [])


def test_a_guests_letters_and_the_replies_are_one_conversation(world, ana):
    handset = world.handset("Tomas", ana)
    ana.call("guest.add", name="Tomas")
    handset.say(ana, "the ford is dry today")
    ana.send("Tomas", "thanks")
    assert texts(ana, "Tomas") == ["the ford is dry today", "thanks"]


def test_airtime_is_told_by_the_hour(world, ana, talk):
    world.run(3 * 3600)
    history = ana.call("budget.history")
    spent_s = sum(each.airtime_s for _, node, each in world.aired if node is ana)
    assert sum(history["airtime_s"]) == pytest.approx(spent_s)
    assert history["airtime_s"][-4] > 0 < history["energy_j"][-4]


def test_titles_are_those_of_the_whole_manifests(ana):
    fields = ("name", "title", "description")
    whole = [{name: app[name] for name in fields} for app in ana.call("app.library")]
    assert ana.call("app.titles") == whole


def where(node, text):
    """Each conversation that shows the text, and who would get an answer written there."""
    names = [each["name"] for each in node.call("conversation.list")]
    return {
        name: sorted(node.call("conversation.read", name=name)["to"])
        for name in names
        if text in texts(node, name)
    }


def test_a_reply_never_goes_to_a_group_that_only_shares_the_name(world):
    ana, cy, *_ = world.team("Ana", "Cy", "Dee", "Eli")
    ana.call("group.change", name="Crew", add=["Cy", "Dee"])
    cy.call("group.change", name="crew", add=["Dee", "Eli"])
    cy.send("crew", "our own")
    ana.send("Crew", "who has the key?")
    world.meet(ana, cy, for_s=300)
    assert where(cy, "who has the key?") == {"Ana": ["Ana"]}
    assert where(cy, "our own") == {"crew": ["Dee", "Eli"]}


def test_only_the_teams_groups_are_shared_whatever_each_hub_calls_them(world):
    base, north, south = world.hubs("Base", "North", "South")
    outsider = world.node("Outsider")
    outsider.trust(base)
    base.trust(outsider)
    outsider.call("group.change", name="medics", add=["Base"])
    north.call("group.change", name="medics", add=["Base"])
    base.call("team.group", name="medics", add=["Base", "North", "South"])
    world.meet(base, outsider)
    world.run(600)
    north.power_cut()
    world.meet(north, base)
    for node, to, text in [
        (south, "medics", "from South"),
        (north, "Ridge medics", "from North"),
        (north, "medics", "private"),
        (outsider, "medics", "from outside"),
    ]:
        node.send(to, text)
        world.run(600)
    assert where(north, "from South") == {"Ridge medics": ["Base", "South"]}
    assert where(base, "from North") == {"medics": ["North", "South"]}
    assert where(base, "private") == {"North": ["North"]}
    assert where(base, "from outside") == {"Outsider": ["Outsider"]}


def test_one_who_has_no_mail_yet_is_not_taken_for_a_near_namesake(world):
    hub, *_ = world.team("Hub", "José", "Jose")
    hub.send("José", "hello")
    found = hub.call("conversation.read", name="Jose")
    assert (found["messages"], found["to"]) == ([], ["Jose"])
    with pytest.raises(Refusal, match="no conversation"):
        hub.call("conversation.delete", name="Jose")
    with pytest.raises(Refusal, match="could be"):
        hub.call("conversation.read", name="Josè")


def test_a_groups_mail_outlasts_its_members(ana, talk):
    ana.call("group.change", name="Crew", remove=["Maya", "Ben"])
    ana.power_cut()
    assert where(ana, "to all") == {"Crew": []}
    ana.call("contact.rename", name="Ben", new_name="Crew")
    assert where(ana, "to all") == {"Crew (former group)": []}
    assert where(ana, "all back") == {"Crew": ["Crew"]}
    assert ana.call("conversation.delete", name="Crew (former group)")["deleted"] == 1


def test_the_mail_of_a_removed_contact_is_kept(world, ana, talk):
    ana.call("contact.remove", name="Maya")
    assert where(ana, "two") == {f"Maya#{world.nodes[1].identity.key[:6]}": []}


def test_a_guests_mail_follows_their_key_and_not_their_name(world, ana):
    first, second = world.handset("one", ana), world.handset("two", ana)
    ana.call("guest.add", name="Tomas", radio="one")
    first.say(ana, "the ford is dry today")
    ana.call("guest.add", name="Tom", radio="one")
    ana.call("guest.add", name="Tomas", radio="two")
    second.say(ana, "the gate is shut now")
    assert where(ana, "the ford is dry today") == {"Tom": ["Tom"]}
    assert where(ana, "the gate is shut now") == {"Tomas": ["Tomas"]}
    tagged = ana.do(lambda core: core[Mail].book.guests.tagged(core[Mail].book.person("Tom")))
    ana.call("guest.remove", name="Tom")
    assert where(ana, "the ford is dry today") == {tagged: []}


def test_a_new_group_cannot_have_the_name_of_another(ana):
    ana.call("group.change", name="Crew", add=["Maya"], new=True)
    with pytest.raises(Refusal, match="'Crew' already"):
        ana.call("group.change", name="crew.", add=["Ben"], new=True)
    assert ana.call("group.list") == [{"name": "Crew", "members": ["Maya"]}]


def test_a_device_sees_its_own_message_while_it_is_held_and_once_denied(ana):
    tablet = ana.call("token.new", name="tablet", allow=["message.send"], to=["Maya"])["principal"]
    ana.call("authority.halt", halted=True)
    message = {"action": "message.send", "args": {"to": "Maya", "text": "in the halt"}}
    step = ana.call_as(tablet, "step.run", **message)

    def shown():
        found = ana.call_as(tablet, "conversation.read", name="Maya")["messages"]
        return [(each["text"], each["held"], each["state"]) for each in found]

    assert shown() == [("in the halt", True, "pending")]
    assert [each["held"] for each in ana.call_as(tablet, "mail.outbox")] == [True]
    ana.call("step.deny", id=step["id"])
    assert shown() == [("in the halt", False, "rejected")]
    assert ana.call_as(tablet, "conversation.read", name="Ben")["to"] == []


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_late_letters_keep_their_order_across_pages(world, ana, limit):
    maya = world.nodes[1]

    def arrive(core, sequence):
        letter = Letter("mail", f"letter {sequence}", maya.identity.key, sequence)
        core[Mail].inbox.add(letter, core.record.length)

    for sequence in (3, 4, 1, None, 5, 2):
        if sequence:
            ana.do(partial(arrive, sequence=sequence))
        else:
            ana.send("Maya", "reply")
    shown, page = [], {"next": None}
    while not shown or page["next"]:
        page = ana.call("conversation.read", name="Maya", limit=limit, before=page["next"])
        shown[:0] = [each["text"] for each in page["messages"]]
    assert shown == ["letter 1", "letter 2", "letter 3", "letter 4", "reply", "letter 5"]


def test_a_waiting_message_says_how_long_ago_the_radio_was_heard(world, ana):
    maya = world.nodes[1]
    world.meet(ana, maya, for_s=1)
    sent = ana.send("Maya", "hello")
    world.run(300)
    assert "radio was last heard 5 min ago" in ana.call("trace", id=sent)["reason"]


def test_the_days_totals_are_the_sums_of_their_rows(world, ana, talk):
    handset = world.handset("Tomas", ana)
    handset.say(ana, "status")
    ana.do(lambda core: core[Mail].airtime.spend("tcp://unplugged", {"owner": 3.0}))
    world.run(2 * 3600)
    handset.say(ana, "help")
    history, budget = ana.do(lambda core: (budgets.history(core), budgets.budget(core)))
    shares = history["airtime_by_account"]
    assert sum(shares.values()) == pytest.approx(sum(history["airtime_s"]))
    assert (shares["granted"], shares["owner"] > 3, shares["others"] > 0) == (0, True, True)
    wholes = sum(each["used_s"] for each in budget["airtime"] if not each["part_of"])
    assert wholes == pytest.approx(history["airtime_s"][-1])
    assert sum(history["energy_j"]) == pytest.approx(sum(e["used_j"] for e in budget["energy"]))
