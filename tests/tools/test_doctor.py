import json
from functools import partial

import pytest

from waypost.daemon.serve.node import call_offline
from waypost.tools.stage import until


async def examine(daemon):
    done = await daemon.cli("doctor", "--json")
    return done.returncode, {check["topic"]: check for check in json.loads(done.stdout)}


@pytest.mark.parametrize(
    ("settings", "link", "topic", "state", "mend"),
    [
        ({}, "up", "region", "ok", "US"),
        ({"region": "UNSET"}, "blocked", "region", "fault", "radio setup --region"),
        ({"hop_limit": 0}, "up", "hop limit", "warning", "lora.hop_limit 3"),
        ({"channels": ()}, "up", "channel", "warning", "radio setup"),
        ({"rebroadcast_mode": "CORE_PORTNUMS_ONLY"}, "up", "relay mode", "fault", "radio setup"),
    ],
)
async def test_it_names_what_is_wrong_with_a_radio(
    stage, patience, settings, link, topic, state, mend
):
    hub = stage.make("Hub", (await stage.radios.start("Hub", **settings)).url)
    await hub.start()
    with patience():
        await hub.links_are(link)
    status, checks = await examine(hub)
    assert (status, checks[topic]["state"]) == (state == "fault", state)
    assert mend in checks[topic]["text"]
    assert {"radio", "channel", "region", "relay mode", "clock", "disk", "model"} <= checks.keys()


async def test_with_no_daemon_it_says_how_to_check_the_radio(stage):
    hub = stage.make("Hub", (await stage.radios.start("Hub", region="UNSET")).url)
    text = (await examine(hub))[1]["radio"]["text"]
    assert "was not checked" in text
    assert b"has no region" in (await hub.cli(*text.split("`")[1].split()[1:])).stdout


async def test_it_checks_what_it_can_with_no_daemon(stage, tmp_path):
    hub, model = stage.make("Hub"), tmp_path / "model.gguf"
    model.write_bytes(b"GGUF")
    call_offline(hub.home, "model.use", {"path": str(model)})
    model.unlink()
    status, checks = await examine(hub)
    assert status == 1
    assert [topic for topic, check in checks.items() if check["state"] == "fault"] == [
        "daemon",
        "model",
    ]


async def test_a_guest_whose_call_would_alert_nobody_is_a_fault(stage, patience):
    (hub,) = await stage.team("Hub")
    with patience():
        first, second, *_ = await until(partial(hub.call, "guest.radios"))
    assert (await hub.call("status"))["alerts_warning"] is None
    added = await hub.cli("guest", "add", "Ivo", "--radio", first["radio"])
    assert b"\nWARNING: A guest's call for help would alert NOBODY" in added.stdout
    assert b"NOBODY" in (await hub.cli("status")).stdout
    assert "NOBODY" in (await hub.json("notify", "list"))["alerts_warning"]
    status, checks = await examine(hub)
    assert (status, checks["alerts"]["state"]) == (1, "fault")
    await hub.call("notify.radio", name=second["radio"])
    assert (await hub.call("guest.add", name="Ivo", radio=first["radio"]))["alerts_warning"] is None


async def test_a_wild_date_is_set_only_when_confirmed(stage):
    hub = stage.make("Hub")
    if (await hub.cli("clock", "set", "2027-03-14 09:30", "--confirm")).returncode:
        pytest.skip("this host's clock is synchronised")
    assert b"--confirm" in (await hub.cli("clock", "set", "2028-03-14 09:30")).stderr
    assert "2028" in (await hub.json("clock", "set", "2028-03-14 09:30", "--confirm"))["local"]
