import pytest

from waypost.mesh.airtime import Modem
from waypost.providers.meshtastic.configuration import Configuration, Slot, Unusable
from waypost.providers.meshtastic.firmware import packet_bytes, parse_version, text_tries
from waypost.providers.meshtastic.protobufs import config_pb2, mesh_pb2


def configuration(version=(2, 7, 26), **lora):
    lora = {"region": "EU_868", "use_preset": True, "tx_enabled": True} | lora
    return Configuration(1, version, config_pb2.Config.LoRaConfig(**lora), licensed=False)


@pytest.mark.parametrize(
    ("settings", "modem"),
    [
        ({}, Modem(11, 250_000, 5)),
        ({"modem_preset": "SHORT_TURBO"}, Modem(11, 250_000, 5)),
        ({"modem_preset": "SHORT_TURBO", "region": "US"}, Modem(7, 500_000, 5)),
        ({"modem_preset": 16, "region": "US", "version": (2, 8, 1)}, Modem(9, 500_000, 5)),
        ({"modem_preset": "VERY_LONG_SLOW", "version": (2, 6, 4)}, Modem(12, 62_500, 8)),
        ({"modem_preset": "VERY_LONG_SLOW", "version": (2, 5, 20)}, Modem(12, 62_500, 8)),
        ({"coding_rate": 8}, Modem(11, 250_000, 8)),
        ({"coding_rate": 8, "version": (2, 7, 15)}, Modem(11, 250_000, 5)),
        ({"modem_preset": "LONG_SLOW", "coding_rate": 5}, Modem(12, 125_000, 5)),
        ({"modem_preset": "LONG_SLOW", "coding_rate": 5, "version": (2, 8)}, Modem(12, 125_000, 8)),
        ({"region": "LORA_24"}, Modem(11, 812_500, 5, 12)),
        (
            {"use_preset": False, "spread_factor": 8, "bandwidth": 62, "coding_rate": 6},
            Modem(8, 62_500, 6),
        ),
    ],
)
def test_the_modem_is_the_one_that_the_firmware_runs(settings, modem):
    assert configuration(**settings).medium().modem == modem


@pytest.mark.parametrize(
    "settings", [{"region": 99}, {"modem_preset": 99}, {"use_preset": False}, {"region": "ITU1_2M"}]
)
def test_what_cannot_be_priced_or_sealed_is_unusable(settings):
    with pytest.raises(Unusable):
        configuration(**settings).medium()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"region": "EU_866"}, r"EU_866.*\(2.7.26\) lacks.*came with 2.8.*906.875 MHz.*--region"),
        ({"region": "EU_874"}, "as in the US, on 906.875 MHz"),
        ({"region": "BR_902", "version": (2, 7, 3)}, "came with 2.7.4"),
        ({"region": "KZ_863", "version": (2, 7, 15)}, "wrong bandwidth"),
        ({"region": 99, "version": (2, 9)}, "upgrade Waypost"),
        ({"modem_preset": "NARROW_FAST"}, "NARROW_FAST.*runs LONG_FAST.*869.525 MHz.*--preset"),
        ({"modem_preset": "LONG_TURBO", "version": (2, 7, 15)}, "came with 2.7.17"),
        ({"modem_preset": "VERY_LONG_SLOW"}, "ended with 2.6.4.*runs LONG_FAST"),
        ({"modem_preset": 99, "version": (2, 9)}, "upgrade Waypost"),
    ],
)
def test_a_region_or_preset_that_the_version_lacks_blocks_and_says_what_it_does(settings, reason):
    radio = configuration(**settings)
    with pytest.raises(Unusable, match=reason) as problem:
        radio.medium()
    faults = [check.text for check in radio.checks("waypost") if check.state == "fault"]
    assert faults == [str(problem.value)]


@pytest.mark.parametrize(("policy", "is_fault"), [(0, False), (1, False), (2, True)])
def test_only_the_strict_signature_policy_is_a_fault(policy, is_fault):
    radio = configuration(version=(2, 8))
    radio.slots[1] = Slot("waypost", True, key_bytes=32)
    security = config_pb2.Config.SecurityConfig.FromString(bytes([0x48, policy]))
    radio.absorb(mesh_pb2.FromRadio(config={"security": security}))
    assert ("STRICT" in (radio.warning("waypost") or "")) == is_fault
    assert any(check.state == "fault" for check in radio.checks("waypost")) == is_fault


def test_the_firmwares_override_does_not_lift_our_duty_cycle():
    assert configuration(override_duty_cycle=True).medium().duty_cycle == 0.1


def test_without_the_radios_own_entry_only_a_channel_key_rules_out_ham_mode():
    radio = configuration()
    radio.licensed = None
    with pytest.raises(Unusable, match="ham"):
        radio.medium()
    radio.slots[0] = Slot("", True, key_bytes=1)
    assert radio.medium().address == 1


@pytest.mark.parametrize("port", [1, 256])
@pytest.mark.parametrize("payload_bytes", [1, 127, 128, 219])
def test_sizes_match_the_protobufs(port, payload_bytes):
    data = mesh_pb2.Data(portnum=port, payload=bytes(payload_bytes), bitfield=0)
    assert packet_bytes(port, payload_bytes) == 16 + data.ByteSize()


def test_a_direct_text_gets_five_tries_from_2_8_1():
    versions = "2.7.26.54e0d8d", "2.8.0.7754068", "2.8.1", "2.10.0"
    assert [text_tries(parse_version(each)) for each in versions] == [3, 3, 5, 5]


def test_a_signature_is_added_only_where_it_fits():
    assert [packet_bytes(256, size, sign=True) for size in (165, 166)] == [255, 190]


@pytest.mark.parametrize(
    ("device", "saves_power", "warning"),
    [
        ({"role": "ROUTER", "rebroadcast_mode": "CORE_PORTNUMS_ONLY"}, False, "ROUTER role sets"),
        ({"rebroadcast_mode": "KNOWN_ONLY"}, False, "not in its node list"),
        ({"role": "SENSOR"}, True, "sleeps between"),
        ({"role": "SENSOR"}, False, None),
        ({"role": "ROUTER", "rebroadcast_mode": "LOCAL_ONLY"}, True, None),
        ({"role": "CLIENT_MUTE", "rebroadcast_mode": "NONE"}, False, None),
    ],
)
def test_only_settings_that_lose_mail_are_warned_of(device, saves_power, warning):
    radio = configuration()
    radio.slots[1] = Slot("waypost", True, key_bytes=32)
    radio.absorb(mesh_pb2.FromRadio(config={"device": device}))
    radio.absorb(mesh_pb2.FromRadio(config={"power": {"is_power_saving": saves_power}}))
    assert warning in radio.warning("waypost") if warning else radio.warning("waypost") is None


@pytest.mark.parametrize(
    ("preset", "name"), [("LONG_FAST", "LongFast"), ("LONG_MODERATE", "LongMod")]
)
def test_a_nameless_channel_is_called_what_the_firmware_calls_it(preset, name):
    radio = configuration(modem_preset=preset)
    radio.slots[0] = Slot("", True, 1)
    assert radio.medium().channels[0] == name
