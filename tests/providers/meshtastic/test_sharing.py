"""What `team invite` and `team join` make of a radio, on virtual time."""

import pytest

from tests.providers.meshtastic.test_setup import Line
from waypost.providers.contract.errors import Refusal
from waypost.providers.meshtastic.sharing import Request, share
from waypost.tools.radios.packets import PRIVATE, PUBLIC, Channel

NEW = {"region": "UNSET", "preset": "LONG_FAST", "channels": (PUBLIC,)}
OWN_KEY = {"channels": (PUBLIC, Channel("waypost", bytes(32)))}


@pytest.fixture
async def join(autojump_clock, nursery, radios):
    """Ben's radio, to a team that is on US and SHORT_FAST."""
    radios["ana"].reboot(preset="SHORT_FAST")
    team = await share(Line(nursery, radios["ana"]).connect, "waypost", Request())
    line = Line(nursery, radios["ben"])
    return lambda **typed: share(line.connect, "waypost", Request(team.link, **typed))


def on_air(radio):
    settings = radio.model.settings
    return settings.region, settings.preset, settings.channels


@pytest.mark.parametrize("firmware", ["2.7", "2.8", "2.8.1"])
async def test_a_new_radio_needs_only_its_region(join, radios, firmware):
    radios["ben"].reboot(**NEW, firmware=firmware)
    shared = await join(region="us")
    assert on_air(radios["ben"]) == ("US", "SHORT_FAST", (PUBLIC, PRIVATE))
    assert (shared.problems, shared.address) == ([], radios["ben"].number)


@pytest.mark.parametrize(
    ("settings", "typed", "told"),
    [
        (NEW, {}, "The team is on US.* waypost team join CODE --region US$"),
        (NEW, {"is_confirmed": True}, "--region US$"),
        (NEW | OWN_KEY, {}, "cut off.*--region US --yes$"),
        ({"region": "EU_866"}, {}, "cannot use its region.*--region US$"),
        (NEW, {"region": "EU_868"}, "--yes.*though the team is on US"),
        (NEW | {"tx_enabled": False}, {"region": "US"}, "transmitting turned off"),
        ({"preset": "LONG_FAST"}, {}, "--yes.*from LONG_FAST.*the team's preset, SHORT_FAST"),
        ({"preset": "LONG_FAST"} | OWN_KEY, {}, "--yes.*cut off.*SHORT_FAST"),
    ],
)
async def test_a_refusal_changes_nothing_and_names_all_that_is_lacking(
    join, radios, settings, typed, told
):
    radios["ben"].reboot(**settings)
    before = on_air(radios["ben"])
    with pytest.raises(Refusal, match=told):
        await join(**typed)
    assert on_air(radios["ben"]) == before


async def test_one_yes_gives_a_radio_the_teams_key_and_preset(join, radios):
    radios["ben"].reboot(preset="LONG_FAST", **OWN_KEY)
    assert (await join(is_confirmed=True)).problems == []
    assert on_air(radios["ben"]) == ("US", "SHORT_FAST", (PUBLIC, PRIVATE))


async def test_a_radio_in_another_band_keeps_its_preset(join, radios):
    radios["ben"].reboot(region="EU_868", preset="LONG_FAST")
    [problem] = (await join(is_confirmed=True)).problems
    assert "another region" in problem
    assert on_air(radios["ben"])[:2] == ("EU_868", "LONG_FAST")
