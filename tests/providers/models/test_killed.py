"""A real daemon whose model's process is killed, as when memory runs out."""

import os
import select
import signal
from pathlib import Path

import trio

from waypost.providers.contract.errors import Refusal
from waypost.tools.stage import until


def model_pid(daemon):
    threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/children")
    (pid,) = (int(pid) for children in threads for pid in children.read_text().split())
    return pid


def has_unread_input(pid):
    with Path(f"/proc/{pid}/fd/0").open("rb", buffering=0) as pipe:
        return bool(select.select([pipe], [], [], 0)[0])


async def ask(daemon):
    """The weights are random, so any call or none is an answer."""
    try:
        return (await daemon.call("agent.ask", text="hello", dry_run=True))["status"]
    except Refusal as refusal:
        return refusal


async def test_mail_goes_on_the_asker_is_told_and_the_next_request_works(
    stage, tiny_gguf, patience
):
    async def ask_in_vain():
        told.append(await ask(ana))

    async def is_unloaded():
        return not (await ana.call("status"))["model"]["loaded"]

    ana, ben = await stage.team("Ana", "Ben")
    stage.meet(ana, ben)
    await ana.call("model.use", path=str(tiny_gguf))
    for grant in await ana.call("grant.list"):  # Its tiny context has room for few actions.
        if grant["action"] != "status.read":
            await ana.call("grant.revoke", id=grant["id"])
    usual, told = await ask(ana), []
    assert isinstance(usual, str), usual

    os.kill(pid := model_pid(ana), signal.SIGSTOP)
    with patience():
        async with trio.open_nursery() as nursery:
            nursery.start_soon(ask_in_vain)
            await until(lambda: trio.to_thread.run_sync(has_unread_input, pid))
            await ana.reaches(await ana.send("Ben", "while it thinks"), "delivered")
            os.kill(pid, signal.SIGKILL)
        assert (told[0].code, "was killed" in str(told[0])) == ("model_crashed", True)
        job = (await ana.call("job.list"))[-1]
        assert (job["state"], job["failure"]) == ("failed", "missing_provider")
        assert await ask(ana) == usual

        os.kill(model_pid(ana), signal.SIGKILL)
        await until(is_unloaded)
        await ben.reaches(await ben.send("Ana", "with no model"), "delivered")
        assert await ask(ana) == usual
