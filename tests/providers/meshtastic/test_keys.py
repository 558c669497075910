"""The link keeps its radio supplied with the keys that the hub relies on."""

from hashlib import sha256

import pytest
import trio

from tests.providers.meshtastic.helpers import Host, stock
from waypost.mesh.medium import Packet
from waypost.providers.contract.keys import Listed, Unopened
from waypost.providers.contract.links import NotSent, Up
from waypost.providers.contract.texts import (
    Introduced,
    PinnedKeys,
    StockRadio,
    Text,
    TextHeard,
    Unannounced,
)
from waypost.tools.radios.packets import NODEINFO_PORT, PUBLIC


@pytest.fixture
async def hub(nursery, radios):
    """Its radio has a small table, and has met nobody."""
    await radios.start("hub", swap_keys=False, max_nodes=8)
    host = Host(nursery, radios["hub"])
    await host.until(Up)
    return host


async def meet(radios, name, **options):
    """A new radio, and the hub's learn each other's keys in RAM, as they do just after a boot."""
    radio = await radios.start(name, swap_keys=False, **options)
    radios.connect("hub", name)
    radio.announce()
    radio.model.meet(radios["hub"].model)
    await trio.sleep(5)
    return radio


async def pin(hub, *pinned, released=()):
    hub.link.pin(PinnedKeys(pinned, frozenset(each.key for each in released)))
    await trio.sleep(5)


async def is_heard(hub, radios, name):
    hub.stock.clear()
    radios[name].send_text("sos", radios["hub"])
    await trio.sleep(30)
    return [(each.text, each.key) for each in hub.of(TextHeard)] == [
        ("sos", radios[name].model.key)
    ]


async def crowd_out(radios, start=0):
    for number in range(start, start + 12):
        await meet(radios, f"passer-by {number}", port=None)
        radios.disconnect("hub", f"passer-by {number}")


def favourites(radio):
    return {node.number for node in radio.model.nodes if node.is_favorite}


def made_up(count):
    return [StockRadio(1000 + n, sha256(bytes([n])).digest()) for n in range(count)]


@pytest.mark.parametrize("is_pinned", [True, False])
async def test_a_call_survives_a_power_cut_only_with_a_pinned_key(
    autojump_clock, radios, hub, is_pinned
):
    guest = await meet(radios, "guest")
    await pin(hub, *[stock(guest)] * is_pinned)
    radios["hub"].switch_off()
    radios["hub"].reboot()
    # At once, since a radio is back long before its host.
    assert await is_heard(hub, radios, "guest") == is_pinned


@pytest.mark.parametrize("is_pinned", [True, False])
async def test_a_crowd_evicts_no_pinned_key(autojump_clock, radios, hub, is_pinned):
    guest = await meet(radios, "guest")
    await pin(hub, *[stock(guest)] * is_pinned)
    await crowd_out(radios)
    assert await is_heard(hub, radios, "guest") == is_pinned


async def test_a_pinned_key_replaces_a_copycats(autojump_clock, radios, hub):
    guest = await radios.start("guest", swap_keys=False)
    guest.model.meet(radios["hub"].model)
    await meet(radios, "copycat", posing_as="guest")
    radios.disconnect("hub", "copycat")
    radios.connect("hub", "guest")
    assert not await is_heard(hub, radios, "guest")
    await pin(hub, stock(guest))
    assert await is_heard(hub, radios, "guest")


async def test_a_guest_who_upgraded_out_of_range_is_heard_at_once(autojump_clock, radios, hub):
    guest = await meet(radios, "guest")
    await pin(hub, before := stock(guest))
    radios.disconnect("hub", "guest")
    guest.reboot(firmware="2.8")
    await trio.sleep(120)
    radios.connect("hub", "guest")
    assert guest.number == before.upgraded.number != before.number
    assert await is_heard(hub, radios, "guest")


async def test_a_number_that_is_only_set_aside_is_not_taken_for_an_upgrade(
    autojump_clock, radios, hub
):
    guest = await meet(radios, "guest")
    await pin(hub, stock(guest))
    hub.stock.clear()
    radios["hub"].reboot()
    await trio.sleep(40)
    assert hub.of(Introduced)[0].radios == (stock(guest),)
    assert hub.of(Listed)[0].heard_at.keys() == {guest.number}


async def test_only_waypost_s_own_favourites_are_released(autojump_clock, radios, hub):
    guest, friend = await meet(radios, "guest"), await meet(radios, "friend")
    radios["hub"].model.nodes.set_favorite(friend.number, True)
    await pin(hub, stock(guest))
    radios["hub"].reboot()
    await trio.sleep(40)
    await pin(hub, released=[stock(guest)])
    assert favourites(radios["hub"]) == {friend.number}


async def test_a_key_that_the_radio_dropped_is_given_back_for_a_text(autojump_clock, radios, hub):
    stranger = await meet(radios, "stranger")
    radios["hub"].model.nodes.remove(stranger.number)
    with pytest.raises(NotSent, match="lacks the key"):
        await hub.link.send_text(Text(1000, "hello", stock(stranger), 1))
    await hub.link.send_text(Text(1001, "hello", stock(stranger), 1))
    await trio.sleep(5)
    assert b"hello" in [each.packet.payload for each in radios.log]
    assert favourites(radios["hub"]) == set()


async def test_another_nodes_key_is_saved_once_it_sends_a_frame(
    autojump_clock, radios, hub, nursery
):
    peer = Host(nursery, await meet(radios, "peer"))
    await peer.until(Up)
    await peer.link.send(Packet(b"frame", None, 0))
    await trio.sleep(5)
    radios["hub"].switch_off()
    radios["hub"].reboot()
    assert await is_heard(hub, radios, "peer")


async def test_keys_that_do_not_fit_are_reported_and_make_way_for_one_in_use(
    autojump_clock, nursery, radios
):
    hub = Host(nursery, await radios.start("hub", swap_keys=False, max_nodes=80))
    await hub.until(Up)
    guest = await radios.start("guest", swap_keys=False)
    guest.model.meet(radios["hub"].model)
    await pin(hub, *(many := made_up(69)), stock(guest))
    up = await hub.until(Up)
    assert "no room for 10 of 70" in up.warning
    assert [each.state for each in up.checks if each.topic == "keys"] == ["warning"]
    assert favourites(radios["hub"]) == {each.number for each in many[:60]}
    radios.connect("hub", "guest")
    guest.send_position()
    await trio.sleep(5)
    assert await is_heard(hub, radios, "guest")
    assert len(favourites(radios["hub"])) == 60 and many[0].number in favourites(radios["hub"])
    await pin(hub, *many[:5], released=[*many, stock(guest)])
    assert (await hub.until(Up)).warning is None


@pytest.mark.parametrize(("size", "places"), [(5, 2), (10, 7)])
async def test_a_small_table_is_never_filled_and_guests_come_before_spare_numbers(
    autojump_clock, nursery, radios, size, places
):
    hub = Host(nursery, await radios.start("hub", swap_keys=False, max_nodes=size))
    await hub.until(Up)
    pinned = [stock(await meet(radios, "guest")), *made_up(size // 2 - 1)]
    await pin(hub, *pinned)
    await crowd_out(radios)
    assert radios["hub"].connections == 1
    assert f"room for only {size} radios" in (await hub.until(Up)).warning
    kept = favourites(radios["hub"])
    assert len(kept) == places and kept >= {each.number for each in pinned}
    assert await is_heard(hub, radios, "guest")


async def test_a_board_that_its_favourites_crashed_gets_places_back(
    autojump_clock, nursery, radios
):
    """It is taken to have the usual table until then."""
    radio = await radios.start("hub", swap_keys=False, max_nodes=5, hardware="TBEAM")
    hub = Host(nursery, radio)
    await hub.until(Up)
    await pin(hub, stock(await meet(radios, "guest")), *made_up(2))
    await crowd_out(radios)
    assert radio.connections == 2
    radio.reboot()
    await crowd_out(radios, start=12)
    assert radio.connections == 3 and len(favourites(radio)) == 2
    while not (warning := (await hub.until(Up)).warning):
        pass
    assert "no room for 1 of 3" in warning
    assert await is_heard(hub, radios, "guest")


async def test_measuring_a_table_leaves_it_as_it_was(autojump_clock, radios, hub):
    await pin(hub, guest := stock(await meet(radios, "guest")))
    radios["hub"].reboot()
    await trio.sleep(40)
    numbers = {node.number for node in radios["hub"].model.nodes}
    assert numbers == favourites(radios["hub"]) == {guest.number, guest.upgraded.number}


async def test_the_owner_hears_of_a_guests_message_that_cannot_be_opened(
    autojump_clock, radios, hub
):
    guest = await meet(radios, "guest")
    await pin(hub, stock(guest))
    await meet(radios, "reset", posing_as="guest")
    assert not await is_heard(hub, radios, "reset")
    assert f"{stock(guest).id}, the number of a guest's" in hub.of(Unopened)[0].text
    assert "may be forged" in hub.of(Unopened)[0].text


async def test_a_first_frame_from_an_unknown_radio_calls_for_a_public_announcement(
    autojump_clock, radios, hub, nursery
):
    peer = Host(nursery, await radios.start("peer", swap_keys=False))
    guest = await radios.start("guest", swap_keys=False, channels=(PUBLIC,))
    for name in ("peer", "guest"):
        radios.connect("hub", name)
    await peer.until(Up)
    for _ in range(2):
        await peer.link.send(Packet(b"frame", None, 0))
        await trio.sleep(5)
    assert hub.of(Unannounced) == [Unannounced()]
    assert not guest.model.nodes.key_of(radios["hub"].number)
    await hub.link.send_text(Text(1000, None, "ShortTurbo", 3))
    await trio.sleep(5)
    assert guest.model.nodes.key_of(radios["hub"].number) == radios["hub"].model.key
    *_, announced = (each.packet for each in radios.log if each.packet.port == NODEINFO_PORT)
    assert not announced.want_response
