"""The product's main job, with real processes, sockets and files."""

import pytest

from waypost.mesh.text import pack
from waypost.providers.contract.errors import Refusal
from waypost.tools.stage import until

TEXT = "the north gate is open"


async def carry_by_relay(stage, message, patience):
    ana, relay, maya = stage.daemons
    with patience():
        stage.meet(ana, relay)
        await ana.reaches(message, "relay_custody")
        stage.part(ana, relay)
        await relay.kill()
        on_relay = b"".join(f.read_bytes() for f in relay.home.path.iterdir() if f.is_file())
        await relay.start()
        await relay.links_are("up")

        async def relay_has_the_receipt():
            return not (await relay.call("status"))["mail"]["relayed_bundles"]

        stage.meet(relay, maya)
        await until(relay_has_the_receipt)
        stage.part(relay, maya)
        assert [(m["to"], m["state"]) for m in await ana.json("outbox")] == [
            ("Maya", "relay_custody")
        ]
        assert "Relay" in (await ana.cli("trace", message)).stdout.decode()
        stage.meet(relay, ana)
        await ana.reaches(message, "delivered")

    (letter,) = await maya.json("inbox")
    assert letter["from"] == "Ana"
    on_air = b"".join(each.packet.payload for each in stage.radios.log)
    for readable in (letter["text"].encode(), pack(letter["text"])[1]):
        assert readable not in on_air + on_relay
    for daemon in stage.daemons:
        assert (await daemon.json("record", "verify"))["ok"]
    return letter["text"]


async def test_mail_crosses_a_relay_that_loses_power(stage, patience):
    ana, _, _ = await stage.team("Ana", "Relay", "Maya")
    sent = await ana.json("send", " maya", TEXT, "--ttl", "2h")
    assert sent["state"] == "pending"
    assert await carry_by_relay(stage, sent["id"], patience) == TEXT


@pytest.mark.model
async def test_a_models_proposal_is_sent_once_approved_and_only_once(stage, patience):
    pytest.importorskip("llama_cpp")
    ana, _, _ = await stage.team("Ana", "Relay", "Maya")
    await ana.json("model", "pull", "HuggingFaceTB/SmolLM2-135M-Instruct")
    answer = await ana.json("ask", f"Let Maya know {TEXT}")
    (step,) = answer["steps"]
    assert (answer["status"], step["action"], step["args"]["to"]) == (
        "held",
        "message.send",
        "Maya",
    )
    assert await ana.json("outbox") == []
    await ana.json("approve", step["id"])
    with pytest.raises(Refusal, match="already decided"):
        await ana.json("approve", step["id"])
    assert await carry_by_relay(stage, step["id"], patience) == step["args"]["text"]


async def test_mail_waits_for_an_unreachable_radio(stage, patience):
    ana, maya = await stage.team("Ana", "Maya")
    stage.radios.connect("Ana", "Maya")
    stage.radios["Ana"].switch_off()
    with patience():
        await ana.links_are("down")
        message = await ana.send("Maya", TEXT)
        assert "no link" in (await ana.json("outbox"))[0]["reason"]
        assert (await ana.json("status"))["links"][0]["reason"]
        stage.radios["Ana"].reboot()
        await ana.reaches(message, "delivered")
    assert await maya.texts() == [TEXT]


async def test_a_reminder_outlives_a_kill(stage, patience):
    (ana,) = await stage.team("Ana")
    await ana.json("remind", "in 3 seconds", "feed the goats")
    await ana.kill()
    await ana.start()
    with patience():
        assert await until(ana.texts) == ["feed the goats"]
