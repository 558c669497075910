"""One node asks and looks after another, with real daemons and the real commands."""

from waypost.tools.stage import until


async def test_a_node_is_called_and_looked_after_from_another(stage, patience):
    hub, phone = await stage.team("Hub", "Phone")
    stage.meet(hub, phone)

    async def peer(verb, *words):
        done = await phone.cli("peer", verb, "hub", *words, "--wait")
        return done.returncode, (done.stdout + done.stderr).decode()

    for action in ("agent.ask", "message.send", "admin.held", "admin.approve", "admin.revoke"):
        (grant, *_) = await hub.call("grant.give", action=action, who="Phone")

    with patience():
        status, words = await peer("status")
        assert status == 1 and "not granted" in words
        status, words = await peer("ask", "how", "are", "you?")
        assert status == 1 and "no model" in words

        assert "held" in (await peer("call", "message.send", "to=Phone", "text=echo"))[1]
        _hub, step, fingerprint, *_ = (await peer("held"))[1].split()
        status, words = await peer("approve", step, fingerprint)
        assert status == 1 and "someone else" in words

        await hub.cli("halt")
        assert b"halt --lift" in (await hub.cli("status")).stdout
        await hub.cli("approve", step)
        await hub.cli("halt", "--lift")

        async def has_the_mail():
            return "[Phone's words] echo" in await phone.texts()

        await until(has_the_mail)
        assert await peer("revoke", grant["id"]) == (0, f"Hub: revoked {grant['id']}\n")
    assert (await hub.call("record.verify"))["ok"]
