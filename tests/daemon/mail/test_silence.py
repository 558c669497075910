from waypost.daemon.serve.operations.status import _status
from waypost.mesh import Heard


def warnings(hub):
    """In `doctor`, and in `status`."""
    checks = [each for each in hub.call("doctor") if each["topic"] == "neighbours"]
    return [each["state"] for each in checks], hub.do(link_reason)


def link_reason(core):
    return _status(core)["links"][0]["reason"][:29]


def test_a_hub_that_hears_nobody_says_so(world):
    hub, said = world.node("hub"), "No other radio has been heard"
    assert warnings(hub) == (["warning"], "")
    world.run(901)
    assert warnings(hub) == (["warning"], said)
    hub.hear(Heard(5, 0))
    world.run(5 * 3600)
    assert warnings(hub) == ([], "")
    world.run(3601)
    assert warnings(hub) == (["warning"], said)
