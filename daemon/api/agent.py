"""Asking the agent, and choosing its model."""

from dataclasses import asdict
from pathlib import Path

from ...providers.contract.errors import Refusal
from ..core import Core
from .table import Json, Runtime, operation


@operation("agent.ask")
async def ask(runtime: Runtime, text: str, dry_run: bool = False) -> Json:
    """Have the model propose a step. It thinks between two turns, so mail flows meanwhile."""
    if not text.strip():
        raise Refusal("empty_text", "the request is empty; say what you would like")
    path, prompt = await runtime.turns.call(
        lambda core: (core.assistant.model_path, core.assistant.prompt(text))
    )
    if path is None:
        raise Refusal(
            "no_model",
            "this node has no model; run: waypost model pull HuggingFaceTB/SmolLM2-360M-Instruct",
        )
    answer = await runtime.models.propose(path, prompt)
    return await runtime.turns.call(
        lambda core: core.assistant.act(prompt, answer, path.stem, dry_run)
    )


@operation("agent.tools", offline=True)
def tools(core: Core) -> list[Json]:
    """The actions that the model is told of."""
    return [asdict(tool) for tool in core.assistant.prompt("").tools]


@operation("model.show", offline=True)
def show_model(core: Core) -> Json | None:
    """This node's model, if it has one."""
    path = core.assistant.model_path
    return {"name": path.stem, "path": str(path)} if path else None


@operation("model.use", offline=True)
def use_model(core: Core, path: Path) -> Json | None:
    """Make a GGUF file this node's model."""
    if not (path.is_absolute() and path.is_file()):
        raise Refusal("no_model", f"{path} is not a file's full path; use `waypost model pull`")
    core.assistant.choose_model(path)
    return show_model(core)
