"""The virtual radios, as the official Meshtastic client finds them."""

from collections import Counter
from functools import partial
from queue import Queue

import pytest
import trio
from meshtastic.tcp_interface import TCPInterface
from pubsub import pub

from waypost.providers.contract.errors import Refusal
from waypost.tools.radios.packets import NODEINFO_PORT, POSITION_PORT, TELEMETRY_PORT
from waypost.tools.radios.virtual import virtual_radios


class Client:
    def __init__(self, radio):
        self._packets = Queue()
        port = int(radio.url.rpartition(":")[2])
        self.interface = TCPInterface("127.0.0.1", portNumber=port, timeout=30)
        pub.subscribe(self._receive, "meshtastic.receive")

    def _receive(self, packet, interface):
        if interface is self.interface:
            self._packets.put(packet)

    def next(self, port):
        while (packet := self._packets.get(timeout=30))["decoded"]["portnum"] != port:
            pass
        return packet


async def play(radios, script, *names):
    def run():
        clients = [Client(radios[name]) for name in names]
        try:
            script(*clients)
        finally:
            for client in clients:
                client.interface.close()

    await trio.to_thread.run_sync(run)


@pytest.fixture
async def radios():
    async with virtual_radios() as radios:
        for name in ("ana", "relay", "ben"):
            await radios.start(name)
        radios.connect("ana", "relay")
        radios.connect("relay", "ben")
        yield radios


async def test_the_official_client_reads_the_configuration(radios):
    def script(ana):
        assert ana.interface.getLongName() == "ana"
        assert ana.interface.metadata.firmware_version.startswith("2.7.26")
        assert ana.interface.localNode.getChannelByName("waypost").index == 1
        assert ana.interface.localNode.localConfig.lora.hop_limit == 3
        names = {node["user"]["longName"] for node in ana.interface.nodes.values()}
        assert names == {"ana", "relay", "ben"}

    await play(radios, script, "ana")


async def test_a_direct_message_crosses_a_relay_and_is_acknowledged(radios):
    def script(ana, ben):
        sent = ana.interface.sendText("at camp", radios["ben"].number, wantAck=True)
        text = ben.next("TEXT_MESSAGE_APP")
        assert (text["decoded"]["text"], text["pkiEncrypted"]) == ("at camp", True)
        assert text["hopStart"] - text["hopLimit"] == 1
        for source in ("ana", "ben"):  # First the implicit ACK, on hearing the relay.
            ack = ana.next("ROUTING_APP")
            assert (ack["from"], ack["decoded"]["requestId"]) == (radios[source].number, sent.id)
            assert ack["decoded"]["routing"]["errorReason"] == "NONE"

    await play(radios, script, "ana", "ben")


async def test_positions_and_refusals_reach_the_client(radios):
    def script(ana):
        trio.from_thread.run_sync(radios["relay"].send_position)
        assert ana.next("POSITION_APP")["decoded"]["position"]["altitude"] == 1650
        for send, error in [
            (partial(ana.interface.sendData, bytes(232)), "TOO_LARGE"),
            (partial(ana.interface.sendData, b"x", 12345), "PKI_SEND_FAIL_PUBLIC_KEY"),
            (lambda: [ana.interface.sendText(text) for text in "ab"], "RATE_LIMIT_EXCEEDED"),
        ]:
            send()
            assert ana.next("ROUTING_APP")["decoded"]["routing"]["errorReason"] == error

    await play(radios, script, "ana")


async def test_a_second_client_evicts_the_first(radios):
    port = int(radios["ana"].url.rpartition(":")[2])
    async with await trio.open_tcp_stream("127.0.0.1", port) as first:
        await play(radios, lambda ana: None, "ana")
        with trio.fail_after(30):
            assert await first.receive_some() == b""


async def test_mistakes_are_refused(radios):
    with pytest.raises(Refusal, match="no radio 'anna'; try ana"):
        radios.connect("anna", "ben")
    with pytest.raises(Refusal, match="no preset 'LONGFAST'; try LONG_FAST"):
        radios["ana"].reboot(preset="LONGFAST")
    with pytest.raises(Refusal, match="already a radio"):
        await radios.start("ana")
    with pytest.raises(Refusal, match="already in use"):
        await radios.start("cy", port=int(radios["ana"].url.rpartition(":")[2]))


async def test_a_stock_radio_makes_itself_known_and_then_keeps_its_intervals(autojump_clock):
    async with virtual_radios() as radios:
        ana = await radios.start("ana", port=None)
        fox = await radios.start("fox", port=None, long_name="🦊🦊", swap_keys=False)
        radios.connect("ana", "fox")
        fox.behave_as_stock(telemetry=True)
        await trio.sleep(3.5 * 3600)
        user = ana.model.nodes.get(fox.number).user
        assert (fox.url, user.long_name, user.short_name) == ("", "🦊🦊", "🦊")
        own = [each.packet for each in radios.log if each.packet.relayer == fox.number]
        ports = Counter(packet.port for packet in own if packet.sender == fox.number)
        assert ports == {NODEINFO_PORT: 2, POSITION_PORT: 4, TELEMETRY_PORT: 4}
