import pytest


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
        ("Crew", "group", "all back"),
    ]
    assert texts(ana, "may") == ["one", "two", "three"]
    assert texts(ana, "Crew") == ["to all", "all back"]
    assert texts(ana, "nobody") == []


@pytest.mark.parametrize("limit", [1, 2, 3])
def test_the_list_is_paged_in_order_though_a_groups_mail_is_filed_under_its_writer(
    world, ana, talk, limit
):
    # Ben now wrote last of all, but his own conversation is still older than Maya's.
    world.nodes[2].send("crew", "one more")
    world.run(120)
    listed, before = [], None
    while page := ana.call("conversation.list", limit=limit, before=before):
        assert len(page) <= limit
        listed, before = listed + page, page[-1]["seq"]
    assert [each["name"] for each in listed] == ["Crew", "Maya", "Ben"]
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
