"""Scenarios whose every answer must be the firmware's. Each gives what it saw, as JSON."""

import time
from zlib import crc32

import trio
from google.protobuf.unknown_fields import UnknownFieldSet

from tests.tools.radios.firmware.owners import FIRST_NODEINFO_S, PORT, together, until
from waypost.providers.meshtastic.firmware import last_byte
from waypost.providers.meshtastic.protobufs import mesh_pb2
from waypost.tools.radios.packets import (
    NODEINFO_PORT,
    ROUTING_PORT,
    TEXT_PORT,
    TRACEROUTE_PORT,
    usual_key,
)

NOBODY = 0x0BAD_F00D


def _named(lora):
    return f"{lora.RegionCode.Name(lora.region)} {lora.ModemPreset.Name(lora.modem_preset)}"


async def _lora_now(owner):
    answer = await owner.admin(get_config_request="LORA_CONFIG")
    return _named(answer.get_config_response.lora)


async def _keys(scene, owner):
    """Whose keys a radio shows to its host."""
    await owner.connect()
    nodes = owner.nodes.values()
    return sorted(scene.names[node.num] for node in nodes if node.user.public_key)


async def first_region(scene):
    ana = await scene.new_radio("ana")
    born_as = ana.number
    seen = {"has a key when new": bool(ana.config["security"].public_key)}
    seen["sending when new"] = ana.status(await ana.send(b"x")).res
    await ana.admin(begin_edit_settings=True)
    await ana.set("lora", region="EU_868")
    seen["commit to the first number"] = await ana.admin(commit_edit_settings=True)
    seen["restarts after s"] = await ana.restart_s()
    seen["then"] = _named(ana.config["lora"])
    seen["keeps its number"] = ana.number == born_as
    seen["number is the key's CRC-32"] = ana.number == crc32(ana.config["security"].public_key)
    seen["admin to the first number"] = await ana.admin(born_as, begin_edit_settings=True)
    return seen


async def changes_of_config(scene):
    ana, seen = await scene.radio("ana"), {}
    for section, values in [
        ("lora", {"hop_limit": 5}),
        ("lora", {"modem_preset": "SHORT_FAST"}),
        ("device", {"role": "ROUTER"}),
    ]:
        await ana.set(section, **values)
        seen[f"restarts after s, for {next(iter(values))}"] = await ana.restart_s()
    device = ana.config["device"]
    seen["a router's mode"] = device.RebroadcastMode.Name(device.rebroadcast_mode)
    await ana.admin(begin_edit_settings=True)
    await ana.set("lora", region="ANZ")
    seen["before a commit"] = await _lora_now(ana)
    await ana.cut_power()
    seen["after a power cut instead"] = _named(ana.config["lora"])
    return seen


async def regions_and_presets(scene):
    async def ask(was, region, preset):
        owner = await scene.radio(f"{was}-{region}-{preset}", was, "LONG_FAST")
        await owner.admin(begin_edit_settings=True)
        seen = {"answer": await owner.set("lora", region=region, modem_preset=preset)}
        await owner.admin(commit_edit_settings=True)
        seen["before the restart"] = await _lora_now(owner)
        await owner.restart_s()
        seen["after it"] = _named(owner.config["lora"])
        await owner.send(bytes(200))
        await trio.sleep(3)
        seen["on air"] = [
            f"{frame.frequency_mhz:.3f} MHz for {frame.airtime_s:.2f} s"
            for frame in scene.ground.frames
            if frame.by == owner.name
        ]
        return f"from {was} to {region} {preset}", seen

    asked = [
        ("US", "EU_868", "LONG_FAST"),
        ("US", "EU_868", "SHORT_TURBO"),
        ("US", "EU_866", "LONG_FAST"),
        ("US", "EU_866", "LITE_FAST"),
        ("US", "EU_N_868", "NARROW_SLOW"),
        ("US", "UA_868", "LONG_FAST"),
        ("US", "LORA_24", "LONG_FAST"),
        ("US", "US", "NARROW_FAST"),
        ("US", "US", "LONG_TURBO"),
        ("EU_868", "EU_868", "LITE_FAST"),
    ]
    return dict(await together(*(ask(*each) for each in asked)))


async def key_lost_at_a_power_cut(scene):
    guest = await scene.radio("guest")
    hub = await scene.radio("hub")
    await guest.add_contacts(hub)
    scene.link(hub, guest)
    await trio.sleep(FIRST_NODEINFO_S)
    seen = {"keys learnt in the first minute": await _keys(scene, hub)}
    seen["text"] = await guest.text(hub.number, wait_s=60)
    await hub.cut_power()
    seen["keys after the cut"] = await _keys(scene, hub)
    scene.frames()
    seen["text after the cut"] = await guest.text(hub.number)
    seen["on air"] = scene.air()
    seen["texts heard"] = len(hub.packets(TEXT_PORT))
    seen["keys after that text"] = await _keys(scene, hub)
    await hub.add_contacts(guest)
    await hub.cut_power()
    seen["text after add_contact and a cut"] = await guest.text(hub.number, wait_s=10)
    seen["is a favourite"] = hub.nodes[guest.number].is_favorite
    return seen


async def key_saved_after_a_minute(scene):
    hub, early, late = await scene.radios(hub={}, early={}, late={})
    await trio.sleep(FIRST_NODEINFO_S + 60)
    for guest in early, late:
        scene.link(guest, hub, one_way=True)
        await guest.write(heartbeat={"nonce": 1})
        await trio.sleep(5)
    seen = {"keys": await _keys(scene, hub)}
    await hub.cut_power()
    return seen | {"keys after the cut": await _keys(scene, hub)}


async def full_node_table(scene):
    hub, *others = await scene.radios(hub={"max_nodes": 4}, **{name: {} for name in "abcde"})
    await trio.sleep(FIRST_NODEINFO_S)
    seen = {}
    for other in others:
        scene.link(other, hub, one_way=True)
        await other.send(other.user.SerializeToString(), NODEINFO_PORT)
        await trio.sleep(3)
        if other.name == "a":
            await hub.admin(set_favorite_node=other.number)
        seen[f"keys after {other.name}"] = await _keys(scene, hub)
    evicted = others[1]
    seen["sending to b"] = hub.status(await hub.send(b"x", to=evicted.number)).res
    await trio.sleep(3)
    await evicted.add_contacts(hub)
    await evicted.send(b"hello", TEXT_PORT, hub.number)
    await trio.sleep(3)
    seen["texts from b"] = len(hub.packets(TEXT_PORT))
    await hub.admin(remove_by_nodenum=others[0].number)
    return seen | {"keys after removing a": await _keys(scene, hub)}


async def upgrade(scene):
    hub, guest = await scene.acquainted(hub={"firmware": "2.7"}, guest={})
    scene.link(hub, guest)
    number, key = hub.number, hub.user.public_key
    await hub.cut_power("2.8")
    scene.names[number] = "its old number"
    return {
        "keeps its key": hub.user.public_key == key,
        "number is the key's CRC-32": hub.number == crc32(key),
        "keys": await _keys(scene, hub),
        "text to its old number": await guest.text(number),
        "texts heard": len(hub.packets(TEXT_PORT)),
        "on air": scene.air(),
    }


async def nodeinfo_held_back(scene):
    ana, hub, guest = await scene.radios(ana={"private": True}, hub={"private": True}, guest={})
    scene.link(ana, hub)
    scene.link(hub, guest, one_way=True)
    await ana.send(bytes(20), channel=1)
    await trio.sleep(FIRST_NODEINFO_S + 10)
    seen = {"on air": sorted(line for line in scene.air() if not line.startswith("guest"))}
    seen["the guest's keys"] = await _keys(scene, guest)
    await hub.connect()
    node = hub.nodes[ana.number]
    seen["the hub's entry for ana"] = {
        "channel": node.channel,
        "hops_away": node.hops_away if node.HasField("hops_away") else None,
        "hw_model": node.user.hw_model,
        "is_favorite": node.is_favorite,
    }
    return seen


async def clock(scene):
    ana, hub = await scene.acquainted(ana={}, hub={})
    scene.link(ana, hub)

    async def times():
        await ana.send(b"x")
        await trio.sleep(2)
        [packet] = hub.packets(PORT)
        await hub.connect()
        return {
            "has rx_time": packet.rx_time > 0,
            "last_heard less rx_time": hub.nodes[ana.number].last_heard - packet.rx_time,
        }

    seen = {"at first": await times()}
    await hub.admin(set_time_only=int(time.time()))
    seen["once set"] = await times()
    await hub.cut_power()
    return seen | {"has rx_time after a power cut": (await times())["has rx_time"]}


async def spent_duty_cycle(scene):
    # Each version's tightest limit, which is the quickest to spend.
    region, preset = (
        ("UA_868", "LONG_FAST") if scene.ground.firmware == "2.7" else ("EU_866", "LITE_SLOW")
    )
    [ana] = await scene.acquainted(ana={"region": region, "preset": preset})
    taken = 0
    while not (res := ana.status(packet_id := await ana.send(bytes(231))).res) and taken < 60:
        taken += 1
        [frame] = await until(scene.frames)
        await trio.sleep(frame.airtime_s + 0.5)
    await trio.sleep(1)
    notices = [each.reply_id == packet_id for each in ana.all("clientNotification")]
    seen = {"taken": taken, "res": res, "answers": ana.answers(packet_id), "notices": notices}
    await ana.cut_power()
    return seen | {"res after a power cut": ana.status(await ana.send(bytes(231))).res}


async def full_transmit_queue(scene):
    [ana] = await scene.acquainted(ana={"preset": "LONG_MODERATE"})
    await trio.sleep(5)
    await ana.send(bytes(231))
    await until(scene.frames)  # The rest are written while this one is on the air.
    sent = [await ana.send(b"x") for _ in range(18)] + [await ana.send(b"text", TEXT_PORT)]
    await scene.quiet(20)
    return {
        "res and free": [f"{ana.status(each).res} {ana.status(each).free}" for each in sent],
        "answers": [answer for each in sent for answer in ana.answers(each)],
        "sizes": [frame.size for frame in scene.frames()],
    }


async def full_queue_to_the_host(scene):
    ana, hub = await scene.radios(ana={"preset": "SHORT_TURBO"}, hub={"preset": "SHORT_TURBO"})
    await hub.add_contacts(ana)
    scene.link(ana, hub, one_way=True)
    await hub.write(disconnect=True)
    for number in range(36):
        await ana.send(str(number).encode())
        await trio.sleep(0.3)
    await ana.send(b"text", TEXT_PORT)
    await trio.sleep(1)
    await hub.connect()
    await trio.sleep(3)
    return " ".join(packet.decoded.payload.decode() for packet in hub.packets(PORT, TEXT_PORT))


async def strict_signatures(scene):
    hub, known, stranger = await scene.radios(hub={}, known={}, stranger={})
    await hub.set("security", unknown_fields=b"\x48\x02")
    await hub.restart_s()
    await hub.add_contacts(known)
    await known.add_contacts(hub)
    await trio.sleep(FIRST_NODEINFO_S)
    scene.link(known, hub)
    scene.link(stranger, hub, one_way=True)
    for sender, payload, fields in [
        (known, b"signed", {}),
        (known, b"too long to sign".ljust(200), {}),
        (known, b"direct", {"to": hub.number}),
        (stranger, b"a stranger's", {}),
        (stranger, stranger.user.SerializeToString(), {"port": NODEINFO_PORT}),
        (stranger, b"after its NodeInfo", {}),
    ]:
        await sender.send(payload, **fields)
        await trio.sleep(2)
    unknown = UnknownFieldSet(hub.config["security"])
    return {
        "unknown fields of its config": [[each.field_number, each.data] for each in unknown],
        "heard": [packet.decoded.payload.decode().strip() for packet in hub.packets(PORT)],
        "its own text": await hub.text(known.number),
    }


async def signature_across_2_7(scene):
    ana, old, ben = await scene.acquainted(ana={}, old={"firmware": "2.7"}, ben={})
    scene.link(ana, old)
    scene.link(old, ben)
    await ana.send(bytes(20), hop_limit=1)
    await trio.sleep(5)
    return {"on air": scene.air(), "heard": len(ben.packets(PORT))}


async def roles(scene):
    roles = "ROUTER", "ROUTER_LATE", "CLIENT_MUTE"
    ana, client, *others = await scene.acquainted(
        ana={"private": True}, client={}, **{role: {"role": role} for role in roles}
    )
    scene.link(ana, client, -19, one_way=True)  # So that the client is the first after a ROUTER.
    for other in others:
        scene.link(ana, other, 9, one_way=True)
        scene.link(client, other, one_way=True)
    seen = {}
    for label, fields in {
        "a public text": {"port": TEXT_PORT},
        "a private port on the public channel": {},
        "a private channel": {"channel": 1},
    }.items():
        await ana.send(b"hello", hop_limit=1, **fields)
        await trio.sleep(8)
        seen[label] = sorted(frame.by for frame in scene.frames())
    scene.link(others[0], client, one_way=True)
    await ana.send(b"hello", TEXT_PORT, hop_limit=1)
    await trio.sleep(8)
    return seen | {"when the client hears the ROUTER": [frame.by for frame in scene.frames()]}


async def text_to_nobody(scene):
    ana, relay = await scene.acquainted(ana={}, relay={})
    scene.link(ana, relay)
    scene.names[NOBODY] = "nobody"
    seen = {"with no key": await ana.text(NOBODY, wait_s=3)}
    await ana.admin(add_contact={"node_num": NOBODY, "user": {"public_key": usual_key(NOBODY)}})
    return seen | {"with a key": await ana.text(NOBODY), "on air": scene.air()}


async def text_across_a_relay(scene):
    ana, relay, ben = await scene.acquainted(ana={}, relay={}, ben={})
    scene.link(ana, relay)
    scene.link(relay, ben)
    return {
        turn: {"answers": await ana.text(ben.number), "on air": sorted(scene.air())}
        for turn in ("first", "second")
    }


async def first_hop_from_the_host(scene):
    ana, named, other, ben = await scene.acquainted(ana={}, named={}, other={}, ben={})
    scene.link(ana, named)
    scene.link(named, ben)
    scene.link(ana, other, one_way=True)
    route = mesh_pb2.RouteDiscovery(route=[last_byte(named.number), ben.number])
    answer = {"portnum": TRACEROUTE_PORT, "payload": route.SerializeToString(), "request_id": 1}
    await ana.write(packet={"id": 1, "to": ana.number, "decoded": answer})
    await trio.sleep(1)
    await ana.send(bytes(20), to=ben.number, hop_limit=1)
    await trio.sleep(15)
    return {"on air": sorted(scene.air()), "heard": len(ben.packets(PORT))}


async def knock_across_a_router(scene):
    ana, router, ben = await scene.acquainted(ana={}, router={"role": "ROUTER"}, ben={})
    scene.link(ana, router)
    scene.link(router, ben)
    knock = await ana.send(b"", ROUTING_PORT, ben.number, hop_limit=3, want_ack=True)
    await trio.sleep(15)
    await ana.send(b"", ROUTING_PORT, hop_limit=3)
    await trio.sleep(5)
    signs = [each for each in ben.packets(ROUTING_PORT) if not each.decoded.request_id]
    return {
        "answers": ana.answers(knock),
        "on air": sorted(scene.air()),
        "heard": [scene.names[each.to] for each in signs],
    }


BEHAVIOURS = [
    first_region,
    changes_of_config,
    regions_and_presets,
    key_lost_at_a_power_cut,
    key_saved_after_a_minute,
    full_node_table,
    upgrade,
    nodeinfo_held_back,
    clock,
    spent_duty_cycle,
    full_transmit_queue,
    full_queue_to_the_host,
    strict_signatures,
    signature_across_2_7,
    roles,
    text_to_nobody,
    text_across_a_relay,
    first_hop_from_the_host,
    knock_across_a_router,
]
