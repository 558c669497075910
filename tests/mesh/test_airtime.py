import pytest

from waypost.mesh.airtime import Modem


@pytest.mark.parametrize(
    ("modem", "packet_bytes", "airtime_ms"),
    [
        (Modem(7, 500_000, 5), 16, 15),
        (Modem(7, 500_000, 5), 255, 102),
        (Modem(11, 250_000, 5), 29, 477),
        (Modem(11, 250_000, 5), 255, 2157),
        (Modem(11, 500_000, 8), 255, 1656),
        # Symbols of 16 ms and more carry two bits fewer, whatever the bandwidth.
        (Modem(11, 125_000, 8), 255, 7934),
        (Modem(12, 62_500, 8), 29, 4997),
        (Modem(8, 15_625, 6), 255, 8917),
    ],
)
def test_airtime_matches_semtechs_formula(modem, packet_bytes, airtime_ms):
    assert round(modem.airtime_s(packet_bytes) * 1000) == airtime_ms
