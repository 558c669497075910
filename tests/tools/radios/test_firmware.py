"""The virtual radios, held to what the real firmware did in the same scenarios."""

import json
from pathlib import Path
from statistics import mean

import pytest
import trio.testing

from tests.tools.radios.firmware.behaviours import BEHAVIOURS
from tests.tools.radios.firmware.counts import COUNTS
from tests.tools.radios.firmware.ground import VirtualGround
from tests.tools.radios.firmware.owners import play
from waypost.tools.radios.settings import FIRMWARES
from waypost.tools.radios.virtual import virtual_radios

pytestmark = pytest.mark.parametrize("firmware", ["2.7", "2.8"])


def recorded(firmware, scenario):
    recording = json.loads((Path(__file__).parent / "firmware" / f"{firmware}.json").read_text())
    assert recording["version"].startswith(FIRMWARES[firmware])
    return recording[scenario.__name__]


def replay(firmware, scenario, folder, seed=0):
    async def main():
        async with virtual_radios(seed=seed) as radios, trio.open_nursery() as nursery:
            seen = await play(scenario, VirtualGround(nursery, radios, firmware), folder)
            nursery.cancel_scope.cancel()
        return seen

    return trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


@pytest.mark.parametrize("scenario", BEHAVIOURS)
def test_it_answers_as_the_firmware_did(firmware, scenario, tmp_path):
    assert replay(firmware, scenario, tmp_path) == recorded(firmware, scenario)


@pytest.mark.parametrize("scenario", COUNTS)
def test_its_frames_are_within_a_fifth_of_the_firmwares(firmware, scenario, tmp_path):
    real = mean(recorded(firmware, scenario))
    assert mean(replay(firmware, scenario, tmp_path)) == pytest.approx(real, rel=0.2)
