import csv
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from waypost.daemon.people.team.tuning import mismatches
from waypost.providers.contract.links import Up
from waypost.providers.meshtastic.firmware import parse_version
from waypost.providers.meshtastic.lora_config import LoRa, tuning_of

# What the firmware's Linux build told its LoRa chip, once it was given each row's settings.
RECORDED = list(csv.DictReader(Path(__file__).with_name("tunings.csv").read_text().splitlines()))
FIELDS = LoRa.DESCRIPTOR.fields_by_name


def test_the_tuning_is_the_one_that_the_real_firmware_chose():
    assert {row["firmware"] for row in RECORDED} == {"2.7.26", "2.8.0"}
    for row in RECORDED:
        given = {key: json.loads(text) for key, text in row.items() if key in FIELDS and text}
        lora = LoRa(use_preset="modem_preset" in given, **given)
        tuning = tuning_of(lora, parse_version(row["firmware"]), row["primary"])
        assert tuning.frequency_hz == pytest.approx(float(row["MHz"]) * 1e6, abs=300), row
        assert (tuning.settings["kHz"], tuning.settings["SF"]) == (row["kHz"], row["SF"]), row


def against(team):
    """How a hub in the US, on LONG_FAST, differs from a team."""
    own = tuning_of(LoRa(region="US", use_preset=True), (2, 7, 26), "").settings
    links = {"radio": Up(None, tuning={"channel": "waypost", "channel key": "aaaaaa"} | own)}
    return list(mismatches(SimpleNamespace(tuning=team), links))


def test_every_setting_that_parts_a_hub_from_its_team_is_named():
    [found] = against({"channel key": "bbbbbb", "MHz": "908.750", "kHz": "500", "SF": "9"})
    assert found.count("mismatched") == 4 and "--preset MEDIUM_TURBO" in found
    assert "frequency: radio has 906.875 MHz, but the team has 908.750 MHz" in found
    assert "spreading factor: radio has SF11, but the team has SF9" in found


@pytest.mark.parametrize(
    ("team", "told"),
    [
        ({"MHz": "906.875", "kHz": "250", "SF": "11"}, None),
        ({"MHz": "906.880", "kHz": "250", "SF": "11"}, None),
        ({"MHz": "902.125", "kHz": "250", "SF": "11"}, "frequency slot to 1 "),
        ({"MHz": "soon", "kHz": "nan", "SF": "?"}, "the team has soon MHz"),
        # As the first release stored them.
        ({"channel": "waypost", "region": "US", "preset": "LONG_FAST"}, None),
        ({"region": "US", "preset": "custom"}, None),
        ({"region": "BR_902", "preset": "LONG_FAST"}, None),
        ({"region": "US", "preset": "MEDIUM_FAST"}, "--preset MEDIUM_FAST"),
        ({"region": "EU_868", "preset": "LONG_FAST"}, "has US, but the team has EU_868"),
    ],
)
def test_a_roster_gives_a_mismatch_only_where_it_proves_one(team, told):
    assert [told in found for found in against(team)] == ([True] if told else [])
