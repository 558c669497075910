"""A call of a client's own tool is a step like any other, so halts and budgets hold for it."""

import json
from typing import Any

from ....providers.contract.actions import Arguments, Effect, LocalAction, Outcome, Permit, State
from ...kernel.authority.reserved import CALL_CLIENT


class ClientCall(Arguments):
    tool: str
    input: dict[str, Any]


class CallClient(LocalAction[ClientCall]):
    """It changes nothing here, and tells the client nothing that its session does not hold."""

    name = CALL_CLIENT
    summary = "Ask a session's client to run a tool of its own"
    provider = "sessions"
    effect = Effect.READ
    arguments = ClientCall

    def describe(self, args: ClientCall) -> str:
        return f"Ask the client to run {json.dumps(args.model_dump(), ensure_ascii=False)}"

    def perform(self, permit: Permit, args: ClientCall) -> Outcome:
        return Outcome(State.COMMITTED, "the client may run it")
