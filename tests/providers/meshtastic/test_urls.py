import pytest

from waypost.providers.contract.errors import Refusal
from waypost.providers.links import check_url
from waypost.providers.meshtastic.urls import parse

BY_ID = "/dev/serial/by-id/usb-Heltec_Wireless_F4:12#+%20-if00"


@pytest.mark.parametrize(
    ("url", "address"),
    [
        (f"serial://{BY_ID}", BY_ID),
        (" Serial://dev/ttyUSB0 ", "/dev/ttyUSB0"),
        ("BLE://f4-12-fa-9c-00-01/", "F4:12:FA:9C:00:01"),
    ],
)
def test_urls_as_people_type_them(url, address):
    assert parse(url) == (address,)


@pytest.mark.parametrize("url", ["serial://", "serial://COM3", "ble://Meshtastic_1", "ble://F4:12"])
def test_a_bad_url_points_to_the_scan(url):
    with pytest.raises(Refusal, match="waypost radio scan"):
        check_url(url)


@pytest.mark.parametrize("url", ["serial:///dev/ttyUSB0", "ble://F4:12:FA:9C:00:01"])
def test_termux_is_told_what_to_use_instead(url, monkeypatch):
    monkeypatch.setenv("TERMUX_VERSION", "0.118.3")
    with pytest.raises(Refusal, match=r"Android gives Termux neither.*tcp://HOST:4403.*lan://"):
        check_url(url)
    check_url("tcp://radio")
