from pathlib import Path

import pytest
import trio

from waypost.daemon.agent.thinking import model_host
from waypost.daemon.kernel.config import ModelLimits
from waypost.providers.contract.errors import Refusal
from waypost.providers.contract.models import Answer, Prompt

READING_S = 300


class Slow:
    """Takes as many seconds over a request as the request says."""

    def __init__(self, *settings):
        self.run = trio.sleep_forever

    async def propose(self, prompt, on_progress):
        for _ in range(10):
            await trio.sleep(READING_S / 10)
            on_progress()
        await trio.sleep(int(prompt.request))
        return Answer(None, 1)


async def test_the_time_limit_is_on_the_request_and_not_on_reading_the_actions(
    nursery, monkeypatch, autojump_clock
):
    monkeypatch.setattr(model_host, "LocalModel", Slow)
    host = model_host.ModelHost(nursery, ModelLimits(timeout_s=60))
    assert await host.propose(Path("model"), Prompt("59", [])) == Answer(None, 1)
    started_s = trio.current_time()
    with pytest.raises(Refusal, match="stopped after 60 s"):
        await host.propose(Path("model"), Prompt("61", []))
    assert trio.current_time() - started_s == pytest.approx(READING_S + 60)
