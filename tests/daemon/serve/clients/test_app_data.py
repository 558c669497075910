from base64 import b64decode, b64encode

import pytest

from tests.daemon.serve.clients.helpers import admit, refusal
from waypost.daemon.mail.service import Mail
from waypost.mesh import MAX_BODY_BYTES, Content, Heard, Outgoing


def send(call, to, content_type, payload):
    args = {"to": to, "type": content_type, "data": b64encode(payload).decode()}
    return call("step.run", action="data.send", args=args)["id"]


def test_data_reaches_only_apps_that_were_allowed_its_type_and_sender(world):
    hub, maya, ivo = world.team("Hub", "Maya", "Ivo")
    gauge = admit(maya, "data.send=Rain", to=["Hub"])
    sent = send(gauge, "Hub", "rain", bytes(range(256)) * 2)
    assert refusal(send, gauge, "Hub", "locks", b"open").code == "denied_capability"
    send(maya.call, "Hub", "locks", b"open")
    send(ivo.call, "Hub", "rain", b"ivo")
    world.meet(hub, maya, for_s=300)
    world.meet(hub, ivo, for_s=300)
    hub.rebuild()
    assert (maya.state(sent), hub.texts()) == ("delivered", [])
    log = admit(hub, "data.inbox=rain", to=["Maya"])
    [item] = log("data.inbox", type="rain")["items"]
    assert (item["from"], b64decode(item["data"])) == ("Maya", bytes(range(256)) * 2)
    assert [event["data"] for event in log("events.read", after=0)["events"]] == [item]
    assert refusal(log, "data.inbox", type="locks").code == "denied_capability"
    assert len(hub.call("data.inbox", type="rain")["items"]) == 2


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ({"type": "two words"}, "invalid_type"),
        ({"data": "not base64!"}, "invalid_arguments"),
        ({"data": b64encode(bytes(MAX_BODY_BYTES)).decode()}, "too_long"),
    ],
)
def test_bad_data_is_refused_before_it_is_sealed(world, args, code):
    hub, _maya = world.team("Hub", "Maya")
    args = {"to": "Maya", "type": "rain", "data": "AA=="} | args
    assert refusal(hub.call, "step.run", action="data.send", args=args).code == code


@pytest.mark.parametrize("body", [b"\0", b"no end", b"\xff\x1b[2J\0x"])
def test_a_body_with_no_proper_type_is_dropped(world, body):
    hub, maya = world.team("Hub", "Maya")
    stand_in = maya.act("note.write", text="stands in for the sending step")["id"]
    outgoing = Outgoing(
        id=stand_in, to=(hub.identity.key,), payer="owner", content=Content.APP, data=body
    )
    maya.do(lambda core: core[Mail].post.send(outgoing))
    world.meet(hub, maya, for_s=60)
    kinds = [event["kind"] for event in hub.call("events.read", after=0)["events"]]
    assert "mesh.received" in kinds
    assert "data.received" not in kinds


def test_an_app_pushes_readings_only_to_its_own_sensor(world):
    hub = world.node("Hub")
    hub.call("sensor.add", name="Water tank", source="Push", scale=2)
    hub.call("sensor.add", name="pack", source="radio", field="voltage")
    app = admit(hub, "sensor.push=water-tank")
    assert app("sensor.push", name="water tank", value="21,5 cm")["value"] == 43
    assert refusal(app, "sensor.push", name="water tank", value="full").code == "unreadable_sensor"
    assert refusal(app, "sensor.push", name="pack", value=4).code == "denied_capability"
    assert refusal(hub.call, "sensor.push", name="pack", value=4).code == "unknown_sensor"
    assert hub.call("sensor.read", name="water tank")["value"] == 43


def test_the_mesh_is_shown_with_its_queue_custody_and_frames(world):
    ana, hub, _maya = world.team("Ana", "Hub", "Maya")
    ana.send("Maya", "carry this")
    ana.send("Hub", "for you")
    world.meet(ana, hub, for_s=300)
    hub.hear(Heard(7, 2, b"\xff\xff"))
    [waiting] = ana.call("mesh.show")["waiting"]
    assert (waiting["name"], waiting["holders"]) == ("Maya", ["Hub"])
    shown = hub.call("mesh.show")
    assert [each["from"] for each in shown["custody"]] == ["Ana"]
    assert [(each["name"], each["hops"]) for each in shown["neighbours"]] == [(None, 2), ("Ana", 0)]
    items = [item for frame in hub.call("mesh.frames") for item in frame["items"]]
    assert ("offer", "Ana", "Maya") in [(i["kind"], i.get("origin"), i.get("for")) for i in items]
    assert {"receipt", "unreadable"} <= {item["kind"] for item in items}
