import pytest
from meshtastic.protobuf.config_pb2 import Config

from waypost.profiles.lora import Preset, Region, presets, regions


def test_every_name_in_the_protobufs_that_firmware_implements_has_a_profile():
    unimplemented = {"UNSET", "EU_874", "EU_917"}
    assert set(Config.LoRaConfig.RegionCode.keys()) - unimplemented <= set(regions())
    assert set(Config.LoRaConfig.ModemPreset.keys()) <= set(presets())


def test_numbers_are_those_of_the_protobufs_and_no_two_are_alike():
    lora = Config.LoRaConfig
    for table, enum in (regions(), lora.RegionCode), (presets(), lora.ModemPreset):
        numbers = {name: each.number for name, each in table.items()}
        assert len(set(numbers.values())) == len(table)
        assert all(numbers[name] == number for name, number in enum.items() if name in table)


def test_a_region_lists_only_presets_that_exist():
    assert {name for each in regions().values() for name in each.presets} < set(presets())


def test_duty_cycles_are_shares():
    assert [regions()[name].duty_cycle for name in ("US", "EU_868", "UA_868")] == [1, 0.1, 0.01]


def test_impossible_rows_are_rejected():
    with pytest.raises(ValueError, match="duty cycle"):
        Region("X", 868, 869, duty_percent=0, power_dbm=14, number=99)
    with pytest.raises(ValueError, match="coding rate"):
        Preset("X", 7, 250_000, coding_rate=1, number=99)
