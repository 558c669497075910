import pytest

from waypost.profiles.power import Board, Chemistry, boards, chemistries, hosts


def test_the_common_boards_and_hosts_load():
    assert set(boards()) == {"heltec-v3", "t-beam", "rak4631", "t-echo", "meshtasticd"}
    assert set(hosts()) == {"pi-zero-2w", "pi-4", "pi-5", "android"}


@pytest.mark.parametrize(
    ("volts", "percent"), [(3.72, 50), (3.76, 55), (3.0, 0), (4.3, 100), (0, None), (12.8, None)]
)
def test_a_voltage_is_read_off_its_curve(volts, percent):
    assert chemistries()["li-ion"].percent(volts) == pytest.approx(percent)


def test_impossible_or_unsourced_figures_are_refused():
    with pytest.raises(ValueError, match="source"):
        Board("new", 0.1, 0.5, estimated=["listen_w"])
    with pytest.raises(ValueError, match="impossible"):
        Board("new", 0.5, 0.1, "a meter")
    with pytest.raises(ValueError, match="rise"):
        Chemistry([3000, 2900])
