"""Drafting an app from a sentence. A draft is only a source, which `app.install` takes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ....microapps import Manifest, load
from ....microapps.manifest.model import Fixtures
from ....microapps.notations.writing import write
from ....providers.contract.errors import Failure, Refusal
from ....providers.contract.models import Call, Prompt
from ....providers.extras import require_extra
from ...agent.grants import ASSISTANT
from ...agent.planning.assistant import OverBudget
from ...core import Core
from ...kernel.slices import finish
from ...sensors.service import Sensing
from ...serve.api.table import Json, Runtime, operation
from ..service import Apps
from ..wishes import may_want_an_app
from .apps import review

if TYPE_CHECKING:
    from ..drafts import Drafter

_AS_BUNDLED = "It is the library's app, unchanged and empty. Your request set only who shares it."


def _drafter(core: Core) -> "Drafter":
    from ..drafts import Drafter

    return Drafter(core)


def prompt_for(core: Core, text: str) -> Prompt:
    return _drafter(core).prompt(text)


@operation("app.draft")
async def draft(runtime: Runtime, text: str, app: str | None = None) -> Json:
    """Have the model draft an app, or a change to the installed `app`. Nothing is installed."""
    if not text.strip():
        raise Refusal("empty_text", "the request is empty; say what the app should do")
    require_extra("llm", "text_to_num")
    prompt = await runtime.turns.call(lambda core: prompt_for(core, text))
    answer = await runtime.agent.consult(ASSISTANT, prompt)
    return await runtime.turns.call(lambda core: show_draft(core, text, answer.call, app))


async def draft_if_wanted(runtime: Runtime, text: str) -> Json | None:
    """An answer for `agent.ask`, unless the request is for something other than an app."""

    def is_likely(core: Core) -> bool:
        return may_want_an_app(
            text, core[Sensing].sensors.names(), bool(core[Apps].installed.stores)
        )

    if not await runtime.turns.call(is_likely):
        return None
    try:
        drafted = await draft(runtime, text)
    except OverBudget:  # As an ordinary request it can wait for the budget.
        return None
    return None if drafted["status"] == "refused" else drafted | {"steps": [], "job": None}


def show_draft(core: Core, text: str, call: Call | None, app: str | None = None) -> Json:
    try:
        source, inputs, left_out, is_bundled = _drafter(core).proposal(text, call, app)
        shown = finish(review(core, "the draft", source, inputs))
    except Refusal as refusal:
        status = "clarify" if refusal.failure is Failure.AMBIGUITY else "refused"
        return {"status": status, "reply": str(refusal), "draft": None, "failure": refusal.failure}
    does = _sentences(load(source, "the draft").manifest, inputs)
    if shown["replaces"]:
        old = core[Apps].get(shown["name"])
        did = _sentences(old.manifest, core[Apps].reviewer.typed_inputs(old))
        lines = [f"Was: {line}" for line in did if line not in does]
        lines += [f"Now: {line}" for line in does if line not in did]
    else:
        lines = [shown["description"], _AS_BUNDLED, *_settings(inputs)] if is_bundled else does
    lines += [f"Left out: {words!r}. This draft takes no account of it." for words in left_out]
    return {
        "status": "proposed",
        "reply": "\n".join([*lines, "", *shown["changes"]]),
        "draft": shown | {"source": source, "inputs": inputs, "left_out": list(left_out)},
        "failure": None,
    }


def _sentences(manifest: Manifest, inputs: Mapping[str, str]) -> list[str]:
    english = write(manifest.model_copy(update={"fixtures": Fixtures()}), "english")
    return [*filter(None, english.splitlines()), *_settings(inputs)]


def _settings(inputs: Mapping[str, str]) -> list[str]:
    return [f"The input {name} is {typed}." for name, typed in inputs.items() if typed]
