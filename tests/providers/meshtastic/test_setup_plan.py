import re
from base64 import urlsafe_b64encode
from types import SimpleNamespace

import pytest

from waypost.providers.contract.errors import Refusal
from waypost.providers.meshtastic.channel_links import ChannelLink, make_link, read_link
from waypost.providers.meshtastic.lora_config import tuning_of
from waypost.providers.meshtastic.protobufs import apponly_pb2, channel_pb2, config_pb2, mesh_pb2
from waypost.providers.meshtastic.setup_plan import (
    Survey,
    Wish,
    changes,
    foreseen,
    link_for_others,
    power_repair,
    problems,
)
from waypost.providers.meshtastic.signatures import Security, SignaturePolicy

KEY = bytes(range(224, 256))
LoRa = config_pb2.Config.LoRaConfig
TEAM = channel_pb2.ChannelSettings(name="waypost", psk=KEY, uplink_enabled=True)
LOUD = LoRa(region="US", tx_power=30, override_duty_cycle=True)
OLD, NEW = (2, 7, 26), (2, 8, 1)
LINK = make_link(TEAM, LOUD, tuning_of(LOUD, OLD, ""))


def radio(*secondaries, region="EU_868", version=OLD, primary="", lora=(), **fields):
    lora = {"region": region, "tx_power": 5, "use_preset": True, "tx_enabled": True} | dict(lora)
    survey = Survey(1, version, LoRa(**lora), **{"licensed": False} | fields)
    slots = [{"role": "PRIMARY", "settings": {"name": primary, "psk": b"\x01"}}]
    slots += [{"role": "SECONDARY", "settings": {"name": n, "psk": k}} for n, k in secondaries]
    for index, slot in enumerate(slots + [{}] * (8 - len(slots))):
        survey.absorb(mesh_pb2.FromRadio(channel={"index": index, **slot}))
    return survey


def test_a_link_gives_a_name_and_a_key_and_nothing_else():
    link = ChannelLink([channel_pb2.ChannelSettings(psk=b"\x01"), TEAM], LOUD)
    [change] = changes(radio(), Wish("Waypost", link))
    assert change.message.set_channel.settings == channel_pb2.ChannelSettings(
        name="waypost", psk=KEY, module_settings={"position_precision": 0}
    )


def test_a_first_region_leaves_the_other_lora_settings_alone():
    [change] = changes(radio(("waypost", KEY), region="UNSET"), Wish("waypost", region="eu 868"))
    assert change.message.set_config.lora == radio(region="EU_868").lora


@pytest.mark.parametrize(
    ("key", "join", "is_rekeyed"),
    [(KEY, None, False), (KEY, LINK, False), (b"\x01", None, True), (bytes(32), LINK, True)],
)
def test_a_key_is_replaced_only_if_public_or_another_is_joined(key, join, is_rekeyed):
    found = changes(radio(("waypost", key)), Wish("waypost", join and read_link(join)))
    assert ["cut off" in change.description for change in found] == [True] * is_rekeyed


@pytest.mark.parametrize(
    ("survey", "wish", "code"),
    [
        (radio(), Wish("waypost", region="US"), "region_is_set"),
        (radio(region="UNSET"), Wish("waypost", region="ITU1_2M"), "unknown_region"),
        (radio(region="UNSET"), Wish("waypost", region="EU_866"), "unsupported_region"),
        (radio(region="EU_866"), Wish("waypost", region="EU_866"), "unsupported_region"),
        (
            radio(region="UNSET", version=NEW),
            Wish("waypost", region="UA_868"),
            "unsupported_region",
        ),
        (radio(region="UNSET"), Wish("waypost", preset="LongFast"), "needs_region"),
        (radio(), Wish("waypost", preset="quick"), "unknown_preset"),
        (radio(), Wish("waypost", preset="ShortTurbo"), "unsupported_preset"),
        (radio(region="US"), Wish("waypost", preset="MediumTurbo"), "unsupported_preset"),
        (radio(version=NEW), Wish("waypost", preset="LiteFast"), "unsupported_preset"),
        (radio(region="US", version=NEW), Wish("waypost", preset="TinyFast"), "unsupported_preset"),
        (radio(licensed=True), Wish("waypost"), "ham_mode"),
        (radio(is_managed=True), Wish("waypost"), "managed_radio"),
        (radio(*[(name, KEY) for name in "abcdefg"]), Wish("waypost"), "no_free_slot"),
        (radio(), Wish("Bergrettung!"), "invalid_channel"),
        (radio(), Wish("team", read_link(LINK)), "unknown_channel"),
    ],
)
def test_what_setup_will_not_do(survey, wish, code):
    with pytest.raises(Refusal) as refusal:
        changes(survey, wish)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    "typed",
    [
        f" <{LINK}>\r\n",
        f"{LINK[:50]}\n{LINK[50:]}==",
        LINK.replace("?add=true", "") + "?add=true",
        LINK.replace("-", "+").replace("_", "/"),
    ],
)
def test_links_as_people_paste_them(typed):
    assert read_link(typed).settings == [TEAM]


@pytest.mark.parametrize("typed", ["", "https://meshtastic.org/e/", LINK[:60], "#é", "#AAAA"])
def test_a_damaged_link_is_refused(typed):
    with pytest.raises(Refusal, match="not a whole Meshtastic channel link"):
        read_link(typed)


def test_the_official_client_adds_our_link_with_no_duty_cycle_override():
    from meshtastic.node import Node

    sent, node = [], Node(SimpleNamespace(), 1, noProto=True)
    node.channels = list(radio().channels.values())
    node._sendAdmin = lambda message, **options: sent.append(message)
    node.setURL(LINK, addOnly=True)
    assert sent[0].set_channel.settings == TEAM
    assert not any(message.set_config.lora.override_duty_cycle for message in sent)


def test_a_radio_with_no_region_is_told_so_and_has_no_link_to_share():
    survey, wish = radio(("waypost", KEY), region="UNSET"), Wish("waypost")
    assert link_for_others(survey, wish) is None
    assert ["--region" in problem for problem in problems(survey, wish)] == [True]


def test_no_region_is_advised_but_that_of_a_link():
    survey = radio(("waypost", KEY), region="UNSET")
    assert re.findall(r"--region (\w+)", problems(survey, Wish("waypost"))[0]) == ["REGION"] * 2
    [problem] = problems(survey, Wish("waypost", read_link(LINK)))
    assert "if that is where you are, run this again with --region US" in problem


def ready(**options):
    return radio(("waypost", KEY), **options)


def after(survey, **wish):
    return foreseen(survey, changes(survey, Wish("waypost", **wish)))


@pytest.mark.parametrize(
    ("typed", "number"),
    [
        ("medium fast", 4),
        ("MediumFast", 4),
        ("Medium Range - Fast", 4),
        ("LongMod", 7),
        ("long-moderate", 7),
        ("MEDIUM_TURBO", 16),
    ],
)
def test_presets_as_people_type_them(typed, number):
    assert after(ready(region="US", version=NEW), preset=typed).lora.modem_preset == number


@pytest.mark.parametrize(
    ("options", "wish", "runs"),
    [
        ({"region": "EU_866"}, {"region": "EU_868"}, "LONG_FAST 869.525"),
        ({"lora": {"modem_preset": "NARROW_FAST"}}, {"preset": "LongFast"}, "LONG_FAST 869.525"),
        ({"lora": {"use_preset": False}}, {"preset": "LongFast"}, "LONG_FAST 869.525"),
        ({"region": "UNSET"}, {"region": "US"}, "LONG_FAST 906.875"),
        ({"region": "UNSET", "version": NEW}, {"region": "US"}, "LONG_TURBO 908.750"),
        ({"region": "UNSET", "version": NEW}, {"region": "EU_N_868"}, "NARROW_SLOW 869.442"),
        (
            {"region": "UNSET", "version": NEW, "lora": {"channel_num": 20}},
            {"region": "EU_868"},
            "LONG_FAST 869.525",
        ),
    ],
)
def test_what_a_new_or_blocked_radio_will_run(options, wish, runs):
    survey = after(ready(**options), **wish)
    assert "{preset} {MHz}".format_map(survey.tuning("waypost")) == runs
    assert not survey.lora.channel_num and not changes(survey, Wish("waypost", **wish))


def test_a_new_preset_does_not_keep_the_old_coding_rate():
    survey = ready(lora={"modem_preset": "LONG_SLOW", "coding_rate": 8})
    assert after(survey, preset="LongFast").medium().modem.coding_rate == 5


def link_of(survey):
    return read_link(link_for_others(survey, Wish("waypost")))


def test_a_new_radio_takes_the_preset_of_the_one_that_it_joins():
    link = link_of(ready(region="US"))
    survey = after(radio(region="UNSET", version=NEW), region="US", join=link)
    assert survey.on_air.preset.name == "LONG_FAST" and not problems(survey, Wish("waypost", link))


def custom(spread_factor, bandwidth, **more):
    lora = {"spread_factor": spread_factor, "bandwidth": bandwidth, "coding_rate": 5}
    return {"lora": lora | {"use_preset": False} | more}


US = {"region": "US"}


@pytest.mark.parametrize(
    ("own", "theirs", "told"),
    [
        (custom(8, 62), custom(7, 62), "another spreading factor (SF7 there, SF8 here), so"),
        (custom(8, 62), custom(8, 125), "bandwidth (125 kHz there, 62.5 kHz here)"),
        ({}, {"lora": {"modem_preset": "MEDIUM_FAST"}}, "setup --preset MEDIUM_FAST"),
        (US | {"primary": "Ridge"}, US, "frequency slot to 20"),
        (US, US | {"primary": "Ridge"}, "MHz there, 906.875 MHz here)"),
        (US, US | {"lora": {"frequency_offset": 0.5}}, "(907.375 MHz there, 906.875 MHz here)"),
        ({}, US, "region (US there, EU_868 here) and frequency (906.875 MHz there, 869.525"),
        ({"region": "PH_868"}, {"region": "PH_868", "version": NEW}, "another frequency"),
    ],
)
def test_a_link_from_a_radio_that_cannot_be_heard_names_the_settings(own, theirs, told):
    [problem] = problems(ready(**own), Wish("waypost", link_of(ready(**theirs))))
    assert told in problem


@pytest.mark.parametrize(
    ("own", "theirs"),
    [
        (US, US | {"lora": {"channel_num": 20}}),
        (US, US | {"lora": {"override_frequency": 906.875}}),
        (US | {"primary": "Ridge"}, US | {"primary": "Ridge"}),
        ({}, {"primary": "Ridge"}),
        ({}, custom(11, 250, coding_rate=8)),
        ({"lora": {"frequency_offset": 0.004}}, {"lora": {"spread_factor": 7, "hop_limit": 7}}),
    ],
)
def test_a_harmless_difference_is_not_reported(own, theirs):
    assert not problems(ready(**own), Wish("waypost", link_of(ready(**theirs))))


@pytest.mark.parametrize(("query", "is_apart"), [("", True), ("?add=true", False)])
def test_an_apps_link_tells_its_primary_channel_unless_it_only_adds(query, is_apart):
    shared = apponly_pb2.ChannelSet(settings=[TEAM], lora_config=ready(**US).lora)
    fragment = urlsafe_b64encode(shared.SerializeToString()).decode()
    link = read_link(f"https://meshtastic.org/e/{query}#{fragment}")
    assert bool(problems(ready(**US), Wish("waypost", link))) == is_apart


def test_strict_is_relaxed_only_when_shown_first_and_the_keys_stay():
    keys = Security(private_key=KEY, public_key=KEY[::-1], admin_key=[KEY], serial_enabled=True)
    survey = ready(version=NEW)
    strict = Security.FromString(keys.SerializeToString() + b"\x48\x02")
    survey.absorb(mesh_pb2.FromRadio(config={"security": strict}))
    assert not changes(survey, Wish("waypost"))
    relaxed = after(survey, may_relax_signatures=True)
    assert relaxed.signature_policy == SignaturePolicy.BALANCED
    assert relaxed.security.ListFields() == keys.ListFields()


def test_the_power_is_put_back_only_after_a_region_that_was_given_up():
    before = ready(region="UNSET", lora={"tx_power": 30})
    repair = power_repair(before, ready(region="UNSET", lora={"tx_power": 10}))
    assert repair.message.set_config.lora == before.lora
    assert power_repair(before, ready(region="EU_433", lora={"tx_power": 10})) is None
