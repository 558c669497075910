"""Three real daemons among strangers, and guests who have only the official Meshtastic client."""

from contextlib import asynccontextmanager
from functools import partial
from itertools import combinations

import trio
from meshtastic.protobuf import mesh_pb2, portnums_pb2
from meshtastic.tcp_interface import TCPInterface
from pubsub import pub

from waypost.providers.contract.texts import TEXT_GAP_S
from waypost.providers.meshtastic.firmware import BROADCAST
from waypost.tools.radios.packets import POSITION_PORT, TEXT_PORT
from waypost.tools.radios.strangers import CHAT
from waypost.tools.stage import until


class App:
    def __init__(self, radio, air):
        self.air, self.texts = air, []
        self.interface = TCPInterface("127.0.0.1", portNumber=int(radio.url.rpartition(":")[2]))
        pub.subscribe(self._receive, "meshtastic.receive.text")
        self._next_at = 0

    def _receive(self, packet, interface):
        if interface is self.interface:
            self.texts.append(packet["decoded"]["text"])

    async def say(self, text, to=None, is_reaction=False):
        await trio.sleep_until(self._next_at)  # The firmware's limit holds for guests too.
        await silence(self.air)
        number = to.number if to else BROADCAST
        data = mesh_pb2.Data(portnum=portnums_pb2.TEXT_MESSAGE_APP, payload=text.encode(), emoji=1)
        react = partial(
            self.interface._sendPacket, mesh_pb2.MeshPacket(decoded=data), number, wantAck=True
        )
        write = partial(self.interface.sendText, text, number, wantAck=bool(to))
        await trio.to_thread.run_sync(react if is_reaction else write)
        self._next_at = trio.current_time() + TEXT_GAP_S

    async def hears(self, words):
        while not (found := [text for text in self.texts if words in text]):
            await trio.sleep(0.05)
        return found[0]


async def silence(air):
    """A guest cannot hear the far hubs, and all three tries of a text can collide with theirs."""
    count = None
    while count != (count := len(air.log)):
        await trio.sleep(0.7)


@asynccontextmanager
async def apps(air, *radios):
    opened = [await trio.to_thread.run_sync(App, radio, air) for radio in radios]
    try:
        yield opened
    finally:
        with trio.CancelScope(shield=True):
            for app in opened:
                await trio.to_thread.run_sync(app.interface.close)


async def form_team(stage, *names):
    hubs = [stage.make(name, (await stage.radios.start(name)).url) for name in names]
    await stage.start(*hubs)
    code = (await hubs[0].json("team", "invite", "--name", "Ridge"))["code"]
    for pair in combinations(hubs, 2):
        stage.meet(*pair)
    async with trio.open_nursery() as nursery:
        for hub in hubs[1:]:
            nursery.start_soon(hub.json, "team", "join", code)
    for hub in hubs:
        await until(partial(has, hub, "contact.list", len(hubs) - 1))
    return hubs


def radio_id(radio):
    return f"!{radio.number:08x}"


async def has(hub, listing, count):
    return len(await hub.call(listing)) == count


async def test_guests_leave_mail_and_call_for_help_across_three_hubs(stage):
    radios = stage.radios
    with trio.fail_after(300):
        handsets = [await radios.start(name) for name in ("Ana", "Ben", "Chief")]
        handsets.append(await radios.start("Eve", posing_as="Ben"))
        base, north, south = await form_team(stage, "Base", "North", "South")
        radios.connect("Ana", "North")
        radios.connect("Chief", "Base")
        async with apps(radios, *handsets) as (ana, ben, chief, eve):
            await ana.say("  HELP ", radios["North"])
            assert "mail NAME TEXT" in await ana.hears("Hub North")
            await north.call("guest.add", name="Ana")
            by_name = await south.cli("guest", "add", "ben")  # A stranger calls itself that too.
            assert by_name.returncode == 1 and radio_id(radios["Ben"]).encode() in by_name.stderr
            await south.json(
                "guest", "add", "ben", "--radio", radio_id(radios["Ben"]), "--group", "crew"
            )
            for hub in (base, north, south):
                await until(partial(has, hub, "guest.list", 2))

            await ana.say("Mail Ben встречаемся у моста", radios["North"])
            await ana.hears("Kept for ben")
            radios.connect("Eve", "Base")
            radios["Eve"].announce()
            await eve.say("inbox", radios["Base"])
            await until(partial(letters_waiting, south, 1))
            # South's radio would repeat the other hubs' tries to Ben, and so could give him two.
            for hub in (base, north):
                stage.part(hub, south)
            radios.connect("Ben", "South")
            await ben.say("inbox", radios["South"])
            assert (await ben.hears("моста")).startswith("Ana, ")
            await until(partial(letters_waiting, south, 0))
            await ben.say("inbox", radios["South"])
            await ben.hears("No new mail")
            radios.disconnect("Ben", "South")
            for hub in (base, north):
                stage.meet(south, hub)
            await ana.hears("ben's radio got")
            [sent] = await north.call("mail.outbox")
            assert sent["state"] == "provider_accepted" and "to South" in sent["reason"]

            await base.call("notify.radio", name="Chief")
            while not is_repeated(radios, POSITION_PORT, "Ana", by="North"):  # It may collide.
                radios["Ana"].send_fix(46.5, 7.9)
                await silence(radios)
            await ana.say("👍", radios["North"], is_reaction=True)
            await ana.say("SOS fell at the ford", radios["North"])
            await ana.hears("No rescue service")
            alert = await chief.hears("Ana (guest): fell at the ford")
            assert "46.5000, 7.9000" in alert
            # With its tag, since the hub may have missed the radio's ACK of the alert.
            await chief.say(f"Ack {alert.split()[-1]}, on my way", radios["Base"])
            await ana.hears('Base has seen your call: "on my way"')

            while not any("Ana" in line["from"] for line in await north.call("chat.read")):
                await ana.say("help")
                await silence(radios)
            on_air = [each.packet for each in radios.log if each.packet.port == TEXT_PORT]
            in_public = {each.sender for each in on_air if each.to == BROADCAST}
            assert {radio.name for radio in radios if radio.number in in_public} == {"Ana"}
            while "all is well" not in ana.texts:
                await north.json("chat", "post", "shortturbo", "all is well")
                await silence(radios)
            assert sum("моста" in text for text in ben.texts) == 1
            assert set(eve.texts) <= {"help", "all is well", *(line.text for line in CHAT)}
            assert "👍" in await north.texts()


def is_repeated(radios, port, sender, by):
    on_air = {(each.packet.port, each.packet.sender, each.packet.relayer) for each in radios.log}
    return (port, radios[sender].number, radios[by].number) in on_air


async def letters_waiting(hub, count):
    return sum(guest["waiting"] for guest in await hub.call("guest.list")) == count
