"""Both ends of one request: what the model is shown, and what becomes of its answer."""

import sqlite3
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cbor2

from ...providers.contract.actions import State
from ...providers.contract.errors import Refusal
from ...providers.contract.models import Answer, Call, Prompt, Tool
from ..authority import OWNER, Actor, Grant, Tier, Verdict
from ..executor import Executor
from ..ids import new_id
from ..mail.actions import CONTACT
from ..mail.address_book import AddressBook
from ..record import Event, Record, View

ASSISTANT = Actor(OWNER.principal, via="agent:assistant")
_QUESTIONS = {"unknown_name", "ambiguous_name", "unclear_time", "empty_text"}


def starting_grants() -> list[Grant]:
    return [
        Grant(ASSISTANT, "message.send", Tier.CONFIRMED),
        Grant(ASSISTANT, "reminder.create", Tier.REVERSIBLE),
    ]


MODEL = View("model", "path TEXT")


@MODEL.on("model.chosen")
def _choose_model(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("REPLACE INTO model (rowid, path) VALUES (1, ?)", (event.data["path"],))


class Assistant:
    def __init__(self, record: Record, executor: Executor, book: AddressBook) -> None:
        self._record = record
        self._executor = executor
        self._book = book

    @property
    def model_path(self) -> Path | None:
        row = self._record.one("SELECT path FROM model")
        return Path(row["path"]) if row else None

    def choose_model(self, path: Path) -> None:
        self._record.append("model", "model.chosen", OWNER.principal, {"path": str(path)})

    def prompt(self, request: str) -> Prompt:
        tools = [
            Tool(action.name, action.summary, action.arguments.model_json_schema(), action.examples)
            for action in self._executor.offered(ASSISTANT)
        ]
        return Prompt(request, tools, {CONTACT: self._book.names()})

    def act(self, prompt: Prompt, answer: Answer, model: str, dry_run: bool) -> dict[str, Any]:
        """The answer is untrusted: it gets only what the gate gives the assistant."""
        call = answer.call
        exchange = {"request": prompt.request, "call": call and asdict(call)}
        event = self._record.append(
            new_id(),
            "agent.answered",
            ASSISTANT.principal,
            {"model": model, "tokens": answer.tokens},
            blobs={"exchange": cbor2.dumps(exchange)},
        )
        if call is None:
            able = "; ".join(tool.description.lower() for tool in prompt.tools) or "do nothing"
            return _reply("refused", f"I cannot do that. I am allowed to: {able}.")
        try:
            if call.missing:
                return self._clarify(call, self._question(prompt, call))
            return self._rehearse(call) if dry_run else self._submit(call, event)
        except Refusal as refusal:
            if refusal.code in _QUESTIONS:
                return self._clarify(call, str(refusal), about_time=refusal.code == "unclear_time")
            return _reply("refused", str(refusal))

    def _rehearse(self, call: Call) -> dict[str, Any]:
        proposal = self._executor.consider(ASSISTANT, call.tool, call.args)
        if proposal.decision.verdict is Verdict.DENY:
            return _reply("refused", proposal.decision.rule)
        summary = proposal.action.describe(proposal.binding.args)
        return _reply("proposed", summary, _step(None, call.tool, proposal.args))

    def _submit(self, call: Call, cause: Event) -> dict[str, Any]:
        step = self._executor.submit(ASSISTANT, call.tool, call.args, [cause.seq])
        if step.state in (State.REJECTED, State.FAILED):
            return _reply("refused", step.reason)
        summary = self._executor.describe(step)
        return _reply(
            "held" if step.held else "done", summary, _step(step.id, step.action, step.args)
        )

    def _clarify(self, call: Call, question: str, about_time: bool = False) -> dict[str, Any]:
        if about_time or list(call.missing) == ["when"]:
            return _reply("clarify", question, _step(None, call.tool, call.args))
        return _reply("clarify", question)

    def _question(self, prompt: Prompt, call: Call) -> str:
        tool = next((tool for tool in prompt.tools if tool.name == call.tool), None)
        properties = tool.parameters["properties"] if tool else {}
        wanted = (properties.get(name, {}).get("description", name) for name in call.missing)
        hint = " (a name from `waypost contact list`)" if "to" in call.missing else ""
        return f"Please ask again, and say {' and '.join(wanted)}{hint}."


def _step(step_id: str | None, action: str, args: Mapping[str, Any]) -> dict[str, Any]:
    return {"id": step_id, "action": action, "args": dict(args)}


def _reply(status: str, reply: str, *steps: dict[str, Any]) -> dict[str, Any]:
    return {"status": status, "steps": list(steps), "reply": reply}
