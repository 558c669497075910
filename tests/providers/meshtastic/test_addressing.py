"""How frames and signs cross repeaters, through real links on virtual radios."""

import pytest
import trio

from tests.providers.meshtastic.helpers import Host
from waypost.mesh import Heard, Packet, Sign
from waypost.providers.contract.links import Up
from waypost.providers.meshtastic.firmware import BROADCAST
from waypost.tools.radios.packets import NODEINFO_PORT, PRIVATE, PUBLIC, Request
from waypost.tools.radios.virtual import virtual_radios


@pytest.fixture
async def radios():
    async with virtual_radios(preset="LONG_FAST") as radios:
        yield radios


@pytest.fixture
def apart(nursery, radios):
    """Ana and Ben, and three stock radios beside Ana of which only the first hears Ben."""

    async def apart(firmware):
        for name in ("ana", "ben"):
            await radios.start(name, port=None, firmware=firmware)
        for name in ("bridge", "left", "right"):
            await radios.start(name, port=None, firmware=firmware, channels=(PUBLIC,))
            radios.connect("ana", name)
        radios.connect("bridge", "ben")
        hosts = Host(nursery, radios["ana"]), Host(nursery, radios["ben"])
        for host in hosts:
            host.first = await host.next(Up)
        return hosts

    return apart


async def aired(radios, host, packet):
    radios.log.clear()
    await host.link.send(packet)
    await trio.sleep(60)
    return [each.packet for each in radios.log]


async def test_a_frame_is_repeated_only_by_the_radio_through_which_its_listener_was_heard(
    radios, apart, autojump_clock
):
    ana, ben = await apart("2.7")
    radios["ben"].send_position()
    await trio.sleep(60)
    packets = await aired(radios, ana, Packet(b"frame", radios["ben"].number, 1))
    assert [each.relayer for each in packets] == [radios["ana"].number, radios["bridge"].number]
    assert await ben.next(Heard) == Heard(radios["ana"].number, 1, b"frame")
    answer = await aired(radios, ben, Packet(b"answer", radios["ana"].number, 1))
    assert answer[0].request_id == packets[0].id
    assert radios.log[0].airtime_s == ben.first.medium.airtime_s(6, radios["ana"].number, 1)


async def test_a_knock_floods_when_the_known_way_leads_nowhere(radios, apart, autojump_clock):
    ana, ben = await apart("2.7")
    radios["ben"].send_position()
    await trio.sleep(60)
    await aired(radios, ana, Packet(b"frame", radios["ben"].number, 1))
    await ben.next(Heard)
    radios.disconnect("bridge", "ben")
    radios.connect("left", "ben")
    await aired(radios, ana, Packet(b"", radios["ben"].number, 3))
    assert (await ben.next(Heard)).sign is Sign.KNOCK


@pytest.mark.parametrize("firmware", ["2.7", "2.8"])
async def test_signs_are_empty_and_public_and_frames_are_not(
    radios, apart, firmware, autojump_clock
):
    ana, ben = await apart(firmware)
    knock = await aired(radios, ana, Packet(b"", radios["ben"].number, 3))
    assert await ben.next(Heard) == Heard(radios["ana"].number, 1, sign=Sign.KNOCK)
    assert await ana.next(Heard) == Heard(radios["ben"].number, 1, sign=Sign.ANSWER)
    arrival = await aired(radios, ana, Packet(b"", None, 3))
    assert await ben.next(Heard) == Heard(radios["ana"].number, 1, sign=Sign.ARRIVAL)
    assert {each.channel for each in knock + arrival} == {PUBLIC}
    assert knock[0].payload == arrival[0].payload == b""
    for to in (None, radios["ben"].number):
        frames = await aired(radios, ana, Packet(b"frame", to, 1))
        assert {each.channel for each in frames if each.payload == b"frame"} <= {PRIVATE, None}


async def test_a_knock_stays_readable_after_a_nodeinfo_on_the_private_channel(
    radios, apart, autojump_clock
):
    ana, _ = await apart("2.8")
    ben = radios["ben"].model
    ben.send(Request(NODEINFO_PORT, ben.user.SerializeToString(), channel_index=1, hop_limit=1))
    await trio.sleep(180)
    assert radios["ana"].model.nodes.get(ben.number).channel_index == 1
    knock = await aired(radios, ana, Packet(b"", ben.number, 3))
    assert (knock[0].channel, knock[0].hop_start) == (PUBLIC, 3)


async def test_answers_go_by_broadcast_once_a_question_is_repeated_that_way(
    radios, apart, autojump_clock
):
    ana, ben = await apart("2.8")
    radios.connect("ana", "ben")
    ways = []
    for question in (b"first", b"first", b"second"):
        await aired(radios, ana, Packet(question, None, 0))
        [answer] = await aired(radios, ben, Packet(b"to " + question, radios["ana"].number, 0))
        ways.append(answer.to)
        if len(ways) == 2:
            await aired(radios, ana, Packet(b"both keys work", radios["ben"].number, 0))
    assert ways == [radios["ana"].number, BROADCAST, radios["ana"].number]
