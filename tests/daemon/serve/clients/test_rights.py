import pytest

from tests.daemon.serve.clients.helpers import admit, refusal
from waypost.daemon.kernel.callers.clients import LINK_LIFETIME_S, Rights
from waypost.daemon.kernel.callers.repeats import KEPT_S
from waypost.daemon.serve.api import OPERATIONS
from waypost.daemon.serve.api.reach import REACHES, Reach, reach_of
from waypost.providers.contract.errors import Refusal


def send(app, to, text, **options):
    return app("step.run", action="message.send", args={"to": to, "text": text}, **options)


@pytest.fixture
def hub(world):
    hub, maya, ivo = world.team("Hub", "Maya", "Ivo")
    for other in (maya, ivo):
        other.send("Hub", f"from {other.config.name}")
        world.meet(hub, other, for_s=60)
    return hub


@pytest.mark.parametrize("right", ["status", "message.send"])
def test_a_right_after_a_list_of_fields_is_not_taken_for_a_field(world, right):
    with pytest.raises(Refusal, match=f"{right} is a right"):
        world.node("Hub").call("token.new", name="gauge", allow=[f"sensor.push=tank,{right}"])


def test_the_table_of_reach_names_only_real_operations():
    assert REACHES.keys() <= OPERATIONS.keys()


def test_a_bare_token_is_refused_everything_that_is_not_open_and_leaves_no_trace(hub):
    app = admit(hub)
    length = hub.core.record.length
    for name in OPERATIONS:
        if reach_of(name) is not Reach.ANYONE:
            assert refusal(app, name).code == "denied_capability"
    for action in hub.core.executor.catalogue.names():
        assert refusal(app, "step.run", action=action, args={}).code == "denied_capability"
    assert app("mail.outbox") == app("events.read", after=0)["events"] == []
    assert app("hello", idempotency_key="k")["actions"] == []
    assert hub.core.record.length == length


def test_the_owners_phone_acts_as_the_owner_but_cannot_reach_the_host(hub):
    phone = admit(hub, "owner", name="phone")
    sent = send(phone, "Maya", "hello")
    assert sent["actor"] == "owner"
    [note] = hub.call("record.search", kind="client.called")["events"]
    assert (note["principal"], note["because"][0]["stream"]) == ("token:phone", sent["id"])
    for name in ("token.new", "token.allow", "console.link", "model.use", "sensor.add"):
        assert "on the node itself" in str(refusal(phone, name))


def test_a_token_sees_and_writes_only_to_the_contacts_it_was_granted(hub):
    owners = hub.send("Maya", "the owner's own")
    app = admit(hub, "mail.inbox, Message.Send", to=["maya"])
    hidden = hub.call("mail.inbox")[1]["id"]
    assert [letter["text"] for letter in app("mail.inbox")] == ["from Maya"]
    assert [e["letter"]["text"] for e in app("events.read", after=0)["events"]] == ["from Maya"]
    assert refusal(app, "mail.inbox", before=hidden).code == "unknown_id"
    assert refusal(send, app, "Ivo", "hi").code == "unsafe_destination"
    sent = send(app, "Maya", "hi")
    assert sent["actor"] == "token:app"
    assert [message["id"] for message in app("mail.outbox")] == [sent["id"]]
    assert app("trace", id=sent["id"])["state"] == "pending"
    for other in (owners, hidden, "ledger"):
        assert refusal(app, "trace", id=other).code == "unknown_id"


def test_a_token_is_held_by_a_halt_and_stopped_by_its_budget(hub):
    app = admit(hub, "message.send")
    hub.call("limit.set", scope="token:app", resource="actions", amount=1)
    hub.call("authority.halt")
    held = send(app, "Maya", "one")
    assert held["held"]
    assert refusal(app, "step.approve", id=held["id"]).code == "denied_capability"
    hub.call("step.approve", id=held["id"])
    assert refusal(send, app, "Maya", "two").code == "quota"


def test_revoking_stops_waiting_mail_and_a_namesake_inherits_nothing(hub):
    app = admit(hub, "message.send")
    sent = send(app, "Maya", "hi")
    hub.call("token.revoke", name="APP")
    hub.rebuild()
    assert hub.state(sent["id"]) == "cancelled"
    namesake = admit(hub)
    assert refusal(app, "hello").code == "unauthenticated"
    assert namesake("mail.outbox") == []


def test_rights_can_be_narrowed_later(hub):
    phone = admit(hub, "owner")
    hub.call("token.allow", name="app", allow=["contact.list"])
    assert len(phone("contact.list")) == 2
    assert refusal(phone, "mail.inbox").code == "denied_capability"
    assert hub.call("token.list")[0]["allow"] == ["contact.list"]


@pytest.mark.parametrize(
    ("allow", "to", "says"),
    [
        (["message.snd"], [], "try message.send"),
        (["grant.give"], [], "cannot be allowed"),
        (["admin.approve"], [], "cannot be allowed"),
        (["owner"], ["Maya"], "no limits"),
        (["mail.read"], ["Maya"], "everyone's mail"),
        (["mail.inbox=Maya"], [], "use --to"),
        (["mail.inbox"], ["Nobody"], "Nobody"),
    ],
)
def test_a_wrong_allowance_makes_no_token(hub, allow, to, says):
    assert says in str(refusal(hub.call, "token.new", name="app", allow=allow, to=to))
    assert hub.call("token.list") == []


def test_no_secret_enters_the_record(hub):
    made = refusal(hub.call_as, "owner", "token.new", name="app", idempotency_key="k")
    assert made.code == "invalid_params"
    token = hub.call("token.new", name="app")["token"]
    stored = b"".join(path.read_bytes() for path in hub.path.parent.glob(f"{hub.path.name}*"))
    assert b"token:app" in stored
    assert token.encode() not in stored


def test_a_link_lapses(world, hub):
    code = hub.do(lambda core: core.clients.invite(None, Rights()))
    world.run(LINK_LIFETIME_S + 1)
    assert refusal(hub.do, lambda core: core.clients.pair(code)).code == "unauthenticated"


def test_a_repeated_call_takes_effect_once_even_after_a_power_cut(world, hub):
    app, other = admit(hub, "message.send"), admit(hub, "message.send", name="other")
    first = send(app, "Maya", "once", idempotency_key="k")
    hub.power_cut()
    assert send(app, "Maya", "once", idempotency_key="k")["id"] == first["id"]
    assert refusal(send, app, "Maya", "twice", idempotency_key="k").code == "key_reused"
    assert send(other, "Maya", "once", idempotency_key="k")["id"] != first["id"]
    assert len(hub.call("mail.outbox")) == 2
    world.run(KEPT_S + 1)
    hub.rebuild()
    assert send(app, "Maya", "twice", idempotency_key="k")["id"] != first["id"]


@pytest.mark.parametrize("box", ["mail.inbox", "mail.outbox"])
def test_pages_join_up(world, hub, box):
    maya = world.nodes[1]
    for number in range(7):
        hub.send("Maya", str(number))
        maya.send("Hub", str(number))
    world.meet(hub, maya, for_s=600)
    found = []
    while page := hub.call(box, limit=3, before=found[0]["id"] if found else None):
        found = page + found
    assert len(found) >= 7
    assert found == hub.call(box)


def test_events_resume_by_sequence_number(world, hub):
    app = admit(hub, "message.send")
    after, seen = app("events.read")["seq"], []
    send(app, "Maya", "hi")
    hub.send("Maya", "not the app's")
    world.meet(hub, world.nodes[1], for_s=60)
    while True:
        page = app("events.read", after=after, kinds=["step"], limit=2)
        after, seen = page["seq"], seen + page["events"]
        if not page["more"]:
            break
    assert [event["state"] for event in seen] == ["pending", "delivered"]
    assert refusal(app, "events.read", after=after + 1).code == "unknown_seq"


def test_search_finds_events_by_text_name_and_kind_with_causes(world, hub):
    sent = hub.send("Maya", "Bring diesel, 100% full")
    world.meet(hub, world.nodes[1], for_s=60)

    def search(words, **options):
        return hub.call("record.search", words=words, **options)

    assert {event["stream"] for event in search("DIESEL bring 100%")["events"]} == {sent}
    assert search("diesel petrol")["events"] == []
    assert [event["stream"] for event in search("maya proof")["events"]] == [sent]
    first = search("diesel", kind="step.result", limit=1)
    [last] = first["events"]
    assert [cause["kind"] for cause in last["because"]] == ["mesh.delivered"]
    [earlier] = search("diesel", kind="step.result", before=first["next"])["events"]
    causes = hub.call("record.show", seq=earlier["seq"])["because"]
    assert [cause["kind"] for cause in causes] == ["step.started", "step.proposed"]


def test_the_handshake_and_the_description(hub):
    app = admit(hub, "status")
    assert "status" in app("hello", versions=[1, 2])["operations"]
    assert refusal(app, "hello", versions=[2]).code == "unsupported_version"
    methods = {method["name"]: method for method in app("rpc.discover")["methods"]}
    assert methods.keys() == OPERATIONS.keys()
    params = [(each["name"], each["required"]) for each in methods["step.run"]["params"]]
    assert params == [("action", True), ("args", True), ("idempotency_key", False)]
