"""Real daemons with mail waiting, while their radios misbehave."""

import trio

from tests.daemon.helpers import LINK, World
from tests.daemon.safety.helpers import in_shell
from tests.leaks import falls_to, open_files, threads
from tests.providers.meshtastic.helpers import Cable
from waypost.daemon.serve.link_runner import LinkRunner
from waypost.providers.contract.links import Down, Up
from waypost.providers.meshtastic.link import RadioLink
from waypost.providers.meshtastic.medium import PORT
from waypost.tools.radios.packets import PRIVATE, PUBLIC, Channel
from waypost.tools.radios.virtual import virtual_radios
from waypost.tools.stage import introduce

FAMILY = Channel("family", bytes(32))
# Every connection counts as one that lasted, so that the pause between tries does not grow.
WITHOUT_BACKOFF = """
from waypost.providers.network import dialing
from waypost.tools.cli import main
dialing._STEADY_S = 0
main()
"""


async def test_twenty_resets_each_show_in_status_and_lose_no_mail(stage, patience):
    [ben], radio = await stage.team("Ben"), await stage.radios.start("Ana")
    ana = stage.make("Ana", radio.url)
    ana.command[1:3] = "-c", WITHOUT_BACKOFF
    with patience():
        await ana.start()
        await ana.links_are("up")
        await introduce(ana, ben)
        texts = ["one", "two", "three"]
        waiting = [await ana.send("Ben", text) for text in texts]
        pid, file_counts, thread_counts = ana.process.pid, [], []
        for _ in range(20):
            radio.switch_off()
            await ana.links_are("down")
            radio.reboot()
            await ana.links_are("up")
            file_counts.append(open_files(pid))
            thread_counts.append(threads(pid))
        await falls_to(min(file_counts[:5]), open_files, pid)
        await falls_to(max(thread_counts[:5]), threads, pid)
        stage.meet(ana, ben)
        for message in waiting:
            await ana.reaches(message, "delivered")
    assert sorted(await ben.texts()) == sorted(texts)


async def test_mail_keeps_to_its_channel_when_a_relays_slots_are_reordered(stage, patience):
    ana, hub, ben = await stage.team("Ana", "Hub", "Ben")
    radios = stage.radios
    with patience():
        radios["Ben"].reboot(channels=(PUBLIC, FAMILY, None, PRIVATE))
        message = await ana.send("Ben", "the north gate is open")
        stage.meet(ana, hub)
        await ana.reaches(message, "relay_custody")
        stage.part(ana, hub)
        radios["Hub"].set_channels(PUBLIC, FAMILY, PRIVATE)
        stage.meet(hub, ben)
        while not await ben.texts():
            radios["Ben"].send_position()
            await trio.sleep(1)
    assert await ben.texts() == ["the north gate is open"]
    assert {sent.packet.channel for sent in radios.log if sent.packet.port == PORT} == {PRIVATE}


def test_a_radio_that_goes_mute_shows_as_down_within_105_s_and_is_used_again(tmp_path):
    async def day(turns, nursery):
        def state(core):
            return type(core.links[LINK])

        async with virtual_radios() as radios:
            radio = await radios.start("ana")
            link = RadioLink(Cable(nursery, radio).connect, "waypost")
            nursery.start_soon(LinkRunner({LINK: link}).run, turns)
            await trio.sleep(600)
            states = [await turns.call(state)]
            for is_mute, wait_s in (True, 105.5), (False, 30):
                radio.mute(is_mute)
                await trio.sleep(wait_s)
                states.append(await turns.call(state))
            return states

    ana = World(tmp_path).node("Ana")
    assert in_shell(ana, day) == [Up, Down, Up]
    ana.stop()
