"""Admin messages that no recording of the firmware covers."""

from zlib import crc32

import pytest

from waypost.providers.meshtastic.protobufs import admin_pb2, mesh_pb2, portnums_pb2
from waypost.tools.radios.air import Air
from waypost.tools.radios.client_api import ClientApi
from waypost.tools.radios.radio import Radio
from waypost.tools.radios.settings import Settings

NUMBER = 7


def admin(**fields):
    return admin_pb2.AdminMessage(**fields).SerializeToString()


def administer(api, *payloads):
    for payload in payloads:
        decoded = {"portnum": portnums_pb2.ADMIN_APP, "payload": payload}
        api.write(mesh_pb2.ToRadio(packet={"to": NUMBER, "decoded": decoded}))


@pytest.mark.parametrize(
    "payload",
    [
        admin(set_config={"device": {"rebroadcast_mode": "LOCAL_ONLY"}}),
        admin(set_config={"lora": {"region": 99}}),
        admin(set_channel={"index": 0, "role": "DISABLED"}),
        b"\xff",
    ],
    ids=["a mode that is left out", "a region with no name", "no primary channel", "no protobuf"],
)
def test_what_the_model_cannot_follow_is_ignored_and_the_rest_of_the_edit_stands(payload):
    """One client must not bring down every radio."""
    air = Air(seed=1)
    radio = Radio(air, NUMBER, Settings())
    api = ClientApi(radio, air.timeline, wake=lambda: None)
    api.write(mesh_pb2.ToRadio(want_config_id=1))
    administer(
        api,
        admin(begin_edit_settings=True),
        admin(set_config={"device": {"rebroadcast_mode": "NONE"}}),
        payload,
        admin(commit_edit_settings=True),
    )
    air.timeline.run_until(61)  # Past the first metrics, which come on the primary channel.
    assert radio.settings == Settings(rebroadcast_mode="NONE")


def test_2_8_1_takes_a_new_number_with_its_first_region_and_so_misses_the_commit():
    air = Air(seed=1)
    radio = Radio(air, NUMBER, Settings("UNSET", firmware="2.8.1"))
    api = ClientApi(radio, air.timeline, wake=lambda: None)
    region = admin(set_config={"lora": {"region": "US"}})
    administer(api, admin(begin_edit_settings=True), region, admin(commit_edit_settings=True))
    assert radio.number == crc32(radio.key)
    assert (radio.settings.region, radio.saved.region) == ("US", "UNSET")
