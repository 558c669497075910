"""Radios as their owners meet them: through the client API alone, so any ground will do."""

from contextlib import suppress
from itertools import count

import trio

from waypost.providers.meshtastic.firmware import BROADCAST
from waypost.providers.meshtastic.framing import FramedStream
from waypost.providers.meshtastic.protobufs import admin_pb2, config_pb2, mesh_pb2
from waypost.tools.radios.packets import ADMIN_PORT, PRIVATE, ROUTING_PORT, TEXT_PORT

PORT = 256
FIRST_NODEINFO_S = 35
"""A radio has sent it by now, and sends no other unasked for ten minutes."""

_ids = count(0x1000)


class Owner:
    """One radio's client."""

    def __init__(self, scene, name):
        self.name = name
        self.number = None
        self._scene = scene

    async def connect(self):
        """Shake hands, and keep what the radio says of itself and whatever it says later."""
        stream = await self._scene.ground.connect(self.name)
        self._stream = FramedStream(stream, mesh_pb2.FromRadio)
        self.heard, self._hung_up = [], trio.Event()
        self._scene.nursery.start_soon(self._read, stream, self._stream, self.heard, self._hung_up)
        await self._stream.send(mesh_pb2.ToRadio(want_config_id=7))
        await until(lambda: self.all("config_complete_id"))
        self.number = self.all("my_info")[0].my_node_num
        self.version = self.all("metadata")[0].firmware_version
        self.config = {
            field.name: value for each in self.all("config") for field, value in each.ListFields()
        }
        self.nodes = {node.num: node for node in self.all("node_info")}
        self.user = self.nodes.pop(self.number).user
        self._scene.names[self.number] = self.name

    async def _read(self, raw, stream, heard, hung_up):
        async with raw:
            with suppress(OSError):
                while True:
                    heard.append(await stream.receive())
        hung_up.set()

    def all(self, kind):
        return [getattr(each, kind) for each in self.heard if each.HasField(kind)]

    def packets(self, *ports):
        return [packet for packet in self.all("packet") if packet.decoded.portnum in ports]

    async def write(self, **message):
        await self._stream.send(mesh_pb2.ToRadio(**message))

    async def send(self, payload, port=PORT, to=BROADCAST, want_response=False, **fields):
        """The packet's id, once the radio has said whether it took it."""
        data = {"portnum": port, "payload": payload, "want_response": want_response}
        packet_id = next(_ids)
        await self.write(packet={"id": packet_id, "to": to, "decoded": data, **fields})
        await until(lambda: self.status(packet_id))
        return packet_id

    async def text(self, to, wait_s=30):
        """Write to one radio as the app does, and give the answers."""
        packet_id = await self.send(b"hello", TEXT_PORT, to, want_ack=True)
        await trio.sleep(wait_s)
        return self.answers(packet_id)

    def status(self, packet_id):
        statuses = [each for each in self.all("queueStatus") if each.mesh_packet_id == packet_id]
        return statuses[0] if statuses else None

    def answers(self, packet_id):
        """Each ACK or NAK, and who gave it."""
        return [
            f"{self._scene.names[getattr(packet, 'from')]}: {_error(packet)}"
            for packet in self.packets(ROUTING_PORT)
            if packet.decoded.request_id == packet_id
        ]

    async def admin(self, to=None, **message):
        """The radio's answer: an `AdminMessage`, or the name of a routing error."""
        payload = admin_pb2.AdminMessage(**message).SerializeToString()
        packet_id = await self.send(payload, ADMIN_PORT, to or self.number, want_response=True)
        [answer, *_] = await until(
            lambda: [each for each in self.all("packet") if each.decoded.request_id == packet_id]
        )
        if answer.decoded.portnum == ADMIN_PORT:
            return admin_pb2.AdminMessage.FromString(answer.decoded.payload)
        return _error(answer)

    async def set(self, section, unknown_fields=b"", **values):
        """Change some fields of a section of its config, and leave the others."""
        config = config_pb2.Config(**{section: self.config[section]})
        for name, value in values.items():
            setattr(getattr(config, section), name, value)
        getattr(config, section).MergeFromString(unknown_fields)
        return await self.admin(set_config=config)

    async def add_contacts(self, *others):
        for other in others:
            await self.admin(add_contact={"node_num": other.number, "user": other.user})

    async def restart_s(self):
        """Wait for it to restart by itself, and connect again. None if it does not."""
        began = trio.current_time()
        with trio.move_on_after(12) as patience:
            await self._hung_up.wait()
        waited_s = round(trio.current_time() - began)
        await trio.sleep(1)
        await self.connect()
        return None if patience.cancelled_caught else waited_s

    async def cut_power(self, firmware=None):
        await self._scene.ground.cut_power(self.name, firmware or self._scene.ground.firmware)
        await self.connect()


class Scene:
    def __init__(self, nursery, ground, folder):
        self.nursery, self.ground, self.folder = nursery, ground, folder
        self.names = {BROADCAST: "all"}
        self.owners = {}
        self._frames_seen = 0

    async def new_radio(self, name, firmware=None, max_nodes=100):
        await self.ground.start(name, firmware or self.ground.firmware, max_nodes)
        owner = self.owners[name] = Owner(self, name)
        await owner.connect()
        return owner

    async def radio(
        self, name, region="US", preset="MEDIUM_FAST", role=None, private=False, **options
    ):
        """A new radio, just restarted after its owner set it up."""
        owner = await self.new_radio(name, **options)
        await owner.admin(begin_edit_settings=True)
        await owner.set("lora", region=region, modem_preset=preset)
        if role:
            await owner.set("device", role=role)
        if private:
            settings = {"name": PRIVATE.name, "psk": PRIVATE.key}
            await owner.admin(set_channel={"index": 1, "role": "SECONDARY", "settings": settings})
        await owner.admin(commit_edit_settings=True)
        await owner.restart_s()
        return owner

    async def radios(self, **options):
        """Several at once, from each one's options by its name."""
        return await together(*(self.radio(name, **each) for name, each in options.items()))

    async def acquainted(self, **options):
        """Radios that hold each other's keys, and whose first NodeInfo is behind them."""
        owners = await self.radios(**options)
        for owner in owners:
            await owner.add_contacts(*(other for other in owners if other is not owner))
        await trio.sleep(FIRST_NODEINFO_S)
        self.frames()
        return owners

    def link(self, one, other, snr_db=0.25, one_way=False):
        self.ground.link(one.name, other.name, snr_db)
        if not one_way:
            self.ground.link(other.name, one.name, snr_db)

    def frames(self):
        """Those since it was last asked."""
        fresh = self.ground.frames[self._frames_seen :]
        self._frames_seen += len(fresh)
        return fresh

    def air(self):
        """The same, in words."""
        return [
            f"{frame.by}: {self.names[frame.sender]} to {self.names[frame.to]},"
            f" {frame.channel}, {frame.size} B, {frame.hop_limit} hops left"
            for frame in self.frames()
        ]

    async def quiet(self, for_s):
        """Wait until no frame has begun for so long."""
        seen = None
        while seen != len(self.ground.frames):
            seen = len(self.ground.frames)
            await trio.sleep(for_s)


async def until(check):
    with trio.fail_after(60):
        while not (answer := check()):
            await trio.sleep(0.02)
    return answer


async def together(*calls):
    results = [None] * len(calls)

    async def keep(index, call):
        results[index] = await call

    async with trio.open_nursery() as nursery:
        for index, call in enumerate(calls):
            nursery.start_soon(keep, index, call)
    return results


def _error(packet):
    return mesh_pb2.Routing.Error.Name(
        mesh_pb2.Routing.FromString(packet.decoded.payload).error_reason
    )


async def play(scenario, ground, folder):
    async with trio.open_nursery() as nursery:
        seen = await scenario(Scene(nursery, ground, folder))
        nursery.cancel_scope.cancel()
    return seen
