from itertools import count

import pytest
import trio

from tests.providers.meshtastic.helpers import Host, stock
from waypost.providers.contract.links import NotSent, Up
from waypost.providers.contract.texts import (
    PinnedKeys,
    StockRadio,
    Text,
    TextAnswer,
    TextAnswered,
    TextHeard,
)
from waypost.providers.meshtastic.framing import frame
from waypost.providers.meshtastic.protobufs import mesh_pb2, portnums_pb2
from waypost.tools.radios.packets import PRIVATE, PUBLIC, TEXT_PORT, Channel
from waypost.tools.radios.radio import HOST_QUEUE_PACKETS


@pytest.fixture
async def hosts(nursery, radios):
    hosts = [Host(nursery, radios[name]) for name in ("ana", "ben")]
    for host in hosts:
        await host.until(Up)
    return hosts


async def test_a_direct_text_proves_its_sender_and_is_acknowledged(autojump_clock, radios, hosts):
    ana, ben = hosts
    for number in range(3):
        await ana.link.send_text(Text(1000 + number, f"ж{number}", stock(radios["ben"]), 1))
    await trio.sleep(10)
    sender = stock(radios["ana"])
    assert ben.of(TextHeard) == [TextHeard(sender.number, f"ж{n}", sender.key) for n in range(3)]
    assert ana.of(TextAnswered) == [
        TextAnswered(1000 + n, TextAnswer.ACKNOWLEDGED) for n in range(3)
    ]
    assert [(radio, radio.name) for radio in ben.stock[0].radios] == [(sender, "ana")]


async def test_a_channel_text_proves_nothing_and_never_takes_another_channel(
    autojump_clock, radios, hosts
):
    ana, ben = hosts
    await ana.link.send_text(Text(1000, "hello", "ShortTurbo", 1))
    await trio.sleep(5)
    assert ben.of(TextHeard) == [TextHeard(radios["ana"].number, "hello", b"", "ShortTurbo")]
    radios["ana"].set_channels(PUBLIC, Channel("other", b"k" * 16), PRIVATE)
    for channel in ("waypost", "nowhere"):
        with pytest.raises(NotSent):
            await ana.link.send_text(Text(1001, "private", channel, 1))
    assert b"private" not in [each.packet.payload for each in radios.log]


async def test_a_radio_that_copies_a_number_can_neither_read_nor_write_as_it(
    autojump_clock, radios, hosts, nursery
):
    ana, _ben = hosts
    radios.disconnect("ana", "ben")
    eve = Host(nursery, await radios.start("eve", posing_as="ben"))
    radios.connect("ana", "eve")
    await eve.until(Up)
    radios["eve"].announce()
    await eve.link.send_text(Text(1000, "inbox", stock(radios["ana"]), 1))
    await ana.link.send_text(Text(1001, "secret", stock(radios["ben"]), 1))
    await trio.sleep(60)
    assert ana.of(TextHeard) == eve.of(TextHeard) == []
    assert [each.answer for each in ana.of(TextAnswered)] == [TextAnswer.IN_DOUBT]


async def test_a_text_does_not_leave_under_another_key(autojump_clock, radios, hosts):
    with pytest.raises(NotSent):
        await hosts[0].link.send_text(
            Text(1000, "x", StockRadio(radios["ben"].number, b"k" * 32), 1)
        )
    assert TEXT_PORT not in [each.packet.port for each in radios.log]


async def test_a_text_that_waited_in_the_radio_arrives(autojump_clock, nursery, radios):
    ana = Host(nursery, radios["ana"])
    await ana.until(Up)
    await ana.link.send_text(Text(1000, "sos", stock(radios["ben"]), 1))
    await trio.sleep(600)
    ben = Host(nursery, radios["ben"])
    await trio.sleep(10)
    assert [each.text for each in ben.of(TextHeard)] == ["sos"]


@pytest.mark.parametrize(
    ("waiting", "is_answered"), [(0, True), (5, True), (HOST_QUEUE_PACKETS, False), (5, False)]
)
async def test_the_whole_backlog_is_dated_and_its_end_is_waited_out_only_if_unmarked(
    autojump_clock, nursery, radios, waiting, is_answered
):
    radios["ben"].model.knows_time = True
    for number in range(waiting):
        radios["ana"].send_text(str(number))
        await trio.sleep(20)
    ben, began = Host(nursery, radios["ben"]), trio.current_time()
    ben.read_s = 0.001
    ben.is_deaf_to = lambda message: not is_answered and message.packet.decoded.request_id
    await ben.next(Up)
    assert (trio.current_time() - began < 0.3) == is_answered
    radios["ana"].send_text("live", to=radios["ben"])
    await trio.sleep(20)
    heard = [(each.text, each.received_at is not None) for each in ben.of(TextHeard)]
    assert heard == [*((str(number), True) for number in range(waiting)), ("live", False)]


async def test_a_status_that_2_8_replays_after_the_backlog_keeps_its_date(autojump_clock, hosts):
    status = mesh_pb2.StatusMessage(status="at camp").SerializeToString()
    packet = mesh_pb2.MeshPacket(rx_time=1_700_000_000, **{"from": 7})
    packet.priority, packet.transport_mechanism = packet.BACKGROUND, packet.TRANSPORT_LORA
    packet.decoded.portnum, packet.decoded.payload = portnums_pb2.NODE_STATUS_APP, status
    await hosts[0].far_end.send_all(frame(mesh_pb2.FromRadio(packet=packet)))
    await trio.sleep(1)
    assert [each.received_at for each in hosts[0].of(TextHeard)] == [1_700_000_000]


@pytest.mark.parametrize("is_pinned", [True, False])
async def test_a_next_hop_that_leads_nowhere_is_cleared_once(
    autojump_clock, nursery, radios, is_pinned
):
    hub, far = await radios.start("hub"), await radios.start("far")
    for relay in ("old", "new"):
        await radios.start(relay, port=None)
        radios.connect("hub", relay)
    host, ids = Host(nursery, hub), count(1000)
    await host.until(Up)
    host.link.pin(PinnedKeys((stock(far),) * is_pinned))

    async def arrives():
        await host.link.send_text(text := Text(next(ids), "hello", stock(far), 3))
        await trio.sleep(40)
        return TextAnswered(text.id, TextAnswer.ACKNOWLEDGED) in host.of(TextAnswered)

    radios.disconnect("hub", "new")
    radios.connect("old", "far")
    assert await arrives()
    radios.disconnect("old", "far")
    radios.connect("hub", "new")
    radios.connect("new", "far")
    radios["new"].reboot(role="ROUTER")  # So that it does not leave the flood to the other.
    assert [await arrives(), await arrives()] == [False, True]
    assert hub.model.nodes.get(far.number).is_favorite == is_pinned

    radios.disconnect("new", "far")
    assert not await arrives() and not await arrives()
    entry = hub.model.nodes.get(far.number)
    assert not await arrives() and hub.model.nodes.get(far.number) is entry
