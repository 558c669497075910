"""The whole way with a real model, the smallest."""

import pytest
import trio

from tests.daemon.serve.aap.helpers import TIDES, App, call_in, result, user
from tests.daemon.serve.clients.helpers import serving
from tests.providers.models.helpers import quietly
from waypost.providers.models.pull import pull


@pytest.mark.model
async def test_a_tool_that_is_new_to_the_node_is_called_and_the_answer_streams(
    tmp_path, monkeypatch
):
    pytest.importorskip("llama_cpp", reason="the llm extra is not installed")
    path = await trio.to_thread.run_sync(pull, "HuggingFaceTB/SmolLM2-135M-Instruct", quietly)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    async with serving(tmp_path / "hub") as hub:
        await hub.call("model.use", path=str(path))
        app = await App.new(hub)
        session = await app.open(tools=[TIDES])
        call = call_in(await app.turn(session, user("Get the tide height at the harbour Oban")))
        assert (call["name"], call["input"]) == ("tide_height", {"harbour": "Oban"})
        _, *pieces, stop = await app.turn(session, result(call, "3.7 metres"), stream="delta")
        text = "".join(data["delta"] for _, data in pieces)
        assert ("3.7" in text, len(pieces) > 1, stop[1]["stopReason"]) == (
            True,
            True,
            "end_turn",
        ), text
        assert "tide_height" not in text
        assert (await app.history(session))[-1]["content"] == text
        plain = await app.turn(await app.open(), user("What is the capital of France?"))
        assert "Paris" in plain["messages"][0]["content"]
