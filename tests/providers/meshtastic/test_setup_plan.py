from types import SimpleNamespace

import pytest

from waypost.providers.contract.errors import Refusal
from waypost.providers.meshtastic.channel_links import make_link, read_link
from waypost.providers.meshtastic.protobufs import apponly_pb2, channel_pb2, config_pb2, mesh_pb2
from waypost.providers.meshtastic.setup_plan import Survey, Wish, changes, link_for_others, problems

KEY = bytes(range(224, 256))
LoRa = config_pb2.Config.LoRaConfig
TEAM = channel_pb2.ChannelSettings(name="waypost", psk=KEY, uplink_enabled=True)
LOUD = LoRa(region="US", tx_power=30, override_duty_cycle=True)
LINK = make_link(TEAM, LOUD)


def radio(*secondaries, region="EU_868", **fields):
    survey = Survey(1, (2, 7), LoRa(region=region, tx_power=5), **{"licensed": False} | fields)
    slots = [{"role": "PRIMARY", "settings": {"psk": b"\x01"}}]
    slots += [{"role": "SECONDARY", "settings": {"name": n, "psk": k}} for n, k in secondaries]
    for index, slot in enumerate(slots + [{}] * (8 - len(slots))):
        survey.absorb(mesh_pb2.FromRadio(channel={"index": index, **slot}))
    return survey


def test_a_link_gives_a_name_and_a_key_and_nothing_else():
    link = apponly_pb2.ChannelSet(settings=[{"psk": b"\x01"}, TEAM], lora_config=LOUD)
    [change] = changes(radio(), Wish("Waypost", link))
    assert change.message.set_channel.settings == channel_pb2.ChannelSettings(
        name="waypost", psk=KEY, module_settings={"position_precision": 0}
    )


def test_a_first_region_leaves_the_other_lora_settings_alone():
    [change] = changes(radio(("waypost", KEY), region="UNSET"), Wish("waypost", region="eu 868"))
    assert change.message.set_config.lora == LoRa(region="EU_868", tx_power=5)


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
