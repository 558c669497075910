"""Applying changes, on virtual time, to radios that restart, renumber and misbehave."""

from contextlib import asynccontextmanager

import pytest
import trio

from tests.providers.meshtastic.helpers import Cable
from waypost.providers.contract.errors import Refusal
from waypost.providers.meshtastic import tcp
from waypost.providers.meshtastic.framing import FramedStream
from waypost.providers.meshtastic.protobufs import admin_pb2, mesh_pb2, portnums_pb2
from waypost.providers.meshtastic.session import Session
from waypost.providers.meshtastic.setup import apply, survey
from waypost.providers.meshtastic.setup_plan import Survey, Wish, changes
from waypost.tools.radios.packets import PUBLIC

Admin = admin_pb2.AdminMessage


def admin_of(message):
    data = message.packet.decoded
    return Admin.FromString(data.payload if data.portnum == portnums_pb2.ADMIN_APP else b"")


class Line(Cable):
    """Counts the radio's starts, and can tamper with commands."""

    def __init__(self, nursery, radio):
        super().__init__(nursery, radio)
        self.tamper = lambda command: command
        self.told = []
        self.starts = 0
        boot = radio._boot

        def count(settings):
            self.starts += 1
            boot(settings)

        radio._boot = count

    async def send(self, message):
        if (command := admin_of(message)).ListFields():
            message.packet.decoded.payload = self.tamper(command).SerializeToString()
        await super().send(message)

    async def set_up(self, **wished):
        wish = Wish("waypost", **wished)
        agreed = changes(await survey(self.connect), wish)
        return await apply(self.connect, wish, agreed, self.told.append)


@pytest.fixture
def new(nursery, radios):
    def new(**settings):
        defaults = {"region": "UNSET", "preset": "LONG_FAST", "channels": (PUBLIC,)}
        radios["ana"].reboot(**defaults | {"reboot_delay_s": 7} | settings)
        return radios["ana"], Line(nursery, radios["ana"])

    return new


def after_a_power_cut(radio):
    radio.reboot()
    settings = radio.model.settings
    return settings.region, settings.preset, len(settings.channels)


@pytest.mark.parametrize("firmware", ["2.7", "2.8", "2.8.1"])
async def test_success_comes_after_one_restart_and_outlasts_a_power_cut(
    new, firmware, autojump_clock
):
    radio, line = new(firmware=firmware)
    found = await line.set_up(region="US", preset="medium fast")
    assert line.starts == 1 and found.address == radio.number
    assert ["restart" in each for each in line.told] == [True]
    assert after_a_power_cut(radio) == ("US", "MEDIUM_FAST", 2)


async def test_a_channel_alone_needs_no_restart(new, autojump_clock):
    radio, line = new(region="US")
    await line.set_up()
    assert (line.starts, line.told) == (0, [])
    assert after_a_power_cut(radio) == ("US", "LONG_FAST", 2)


@pytest.mark.parametrize("firmware", ["2.7", "2.8"])
async def test_a_region_that_the_chip_cannot_reach_is_no_success(new, firmware, autojump_clock):
    _, line = new(firmware=firmware)
    with pytest.raises(Refusal, match=r"did not keep.*LORA_24.*2400 to 2483\.5 MHz"):
        await line.set_up(region="LORA_24")


async def test_a_preset_that_the_radio_swaps_for_its_own_is_set_again(new, autojump_clock):
    radio, line = new(firmware="2.8.1")

    def swap_once(command):
        if command.set_config.HasField("lora"):
            command.set_config.lora.modem_preset = command.set_config.lora.LONG_TURBO
            line.tamper = lambda command: command
        return command

    line.tamper = swap_once
    await line.set_up(region="US", preset="LongFast")
    assert after_a_power_cut(radio) == ("US", "LONG_FAST", 2)


@pytest.mark.parametrize("is_cut", [False, True])
async def test_a_lost_commit_is_noticed_even_if_the_connection_ends(new, is_cut, autojump_clock):
    radio, line = new()

    def lose_once(command):
        if not command.commit_edit_settings:
            return command
        line.tamper = lambda command: command
        if is_cut:
            raise ConnectionError("the cable slipped")
        return Admin()

    line.tamper = lose_once
    await line.set_up(region="EU_868")
    assert after_a_power_cut(radio) == ("EU_868", "LONG_FAST", 2)


async def test_a_passkey_that_only_grew_old_is_no_proof_of_a_restart(new, autojump_clock):
    radio, line = new()
    connect, away_s = line.connect, []

    def slip_once(command):
        if command.commit_edit_settings:
            line.tamper = lambda command: command
            away_s.append(60)
            raise ConnectionError("the cable slipped")
        return command

    @asynccontextmanager
    async def late_after_a_slip():
        await trio.sleep(away_s.pop() if away_s else 0)
        async with connect() as transport:
            yield transport

    async def passkey():
        async with connect() as transport:
            await (session := Session(transport)).handshake(Survey())
            asked = Admin(get_channel_request=1)
            return (await session.command(radio.number, asked, wants_reply=True)).session_passkey

    first = await passkey()
    await trio.sleep(151)
    assert first != (second := await passkey())
    await trio.sleep(120)
    assert second == await passkey()
    line.tamper, line.connect = slip_once, late_after_a_slip
    await line.set_up(region="EU_868")
    assert after_a_power_cut(radio) == ("EU_868", "LONG_FAST", 2)


async def test_a_preset_that_the_protobufs_cannot_name_is_set(new, autojump_clock):
    radio, line = new(firmware="2.8")
    await line.set_up(region="US", preset="MEDIUM_TURBO")
    assert after_a_power_cut(radio) == ("US", "MEDIUM_TURBO", 2)


async def test_a_radio_that_never_restarts_is_no_success(new, autojump_clock):
    _, line = new()
    line.tamper = lambda each: Admin() if each.commit_edit_settings or each.reboot_seconds else each
    with pytest.raises(Refusal, match="did not restart"):
        await line.set_up(region="EU_868")


async def test_a_radio_that_does_not_come_back_is_no_success(new, autojump_clock):
    _, line = new()
    connect = line.connect

    @asynccontextmanager
    async def until_it_restarts():
        await trio.lowlevel.checkpoint()
        if line.starts:
            raise ConnectionError("no answer")
        async with connect() as transport:
            yield transport

    line.connect = until_it_restarts
    with pytest.raises(Refusal, match="has not come back"):
        await line.set_up(region="EU_868")


async def test_strict_is_mended_and_the_radio_keeps_its_key(new, autojump_clock):
    radio, line = new(firmware="2.8", region="US", signature_policy="STRICT")
    key = radio.key
    await line.set_up(may_relax_signatures=True)
    radio.reboot()
    assert (radio.model.settings.signature_policy, radio.key) == ("BALANCED", key)


async def test_a_client_on_tcp_says_that_it_is_leaving():
    [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with listener:
        async with tcp.connect(*listener.socket.getsockname()):
            pass
        async with await listener.accept() as stream:
            assert (await FramedStream(stream, mesh_pb2.ToRadio).receive()).disconnect
