"""Reads a session's messages: which calls are open, what may follow, and what a model is told."""

from collections.abc import Iterator, Sequence

from ....providers.contract.errors import Refusal
from ....providers.contract.models import Remark
from ..packages.inputs import spelt
from .wire import Assistant, Message, Permission, Result, Setup, ToolUse, TurnMessage, User, invalid


def open_calls(history: Sequence[Message]) -> list[ToolUse]:
    answered = {each.tool_call_id for each in history if isinstance(each, Result)}
    return [call for each in history for call in each.calls if call.tool_call_id not in answered]


def last_exchange(history: Sequence[Message]) -> Sequence[Message]:
    """The user's last message, and all since."""
    starts = [index for index, each in enumerate(history) if isinstance(each, User)]
    return history[max(starts, default=0) :]


def remarks(history: Sequence[Message]) -> Iterator[Remark]:
    calls = {call.tool_call_id: call for each in history for call in each.calls}
    for each in history:
        if isinstance(each, Result):
            yield Remark("tool", f"{_in_words(calls[each.tool_call_id])} replied:\n{each.text}")
        elif each.text:
            yield Remark(each.role, each.text)


def _in_words(call: ToolUse) -> str:
    """A small model that is shown a call as code copies it into its answer."""
    args = " and ".join(f"{name} {spelt(value)}" for name, value in call.input.items())
    return f"The tool for {call.name.replace('_', ' ')}" + (f", given {args}," if args else "")


def check_seed(seed: Sequence[Message], setup: Setup) -> None:
    """It may end with open calls, but none of the node's tools: its model did not make them."""
    seen: set[str] = set()
    waiting: dict[str, ToolUse] = {}
    for index, message in enumerate(seed):
        if isinstance(message, Result):
            if not waiting.pop(message.tool_call_id, None):
                raise invalid(f"messages.{index}: {message.tool_call_id!r} is no open call")
        elif waiting:
            raise invalid(f"messages.{index}: the result of {min(waiting)!r} must come first")
        for call in _calls_in(message, index):
            if call.tool_call_id in seen:
                raise invalid(f"messages.{index}: two calls have the id {call.tool_call_id!r}")
            seen.add(call.tool_call_id)
            waiting[call.tool_call_id] = call
    for call in waiting.values():
        if not setup.is_own(call.name):
            raise invalid(f"messages: give the result of {call.name!r}, or list it in tools")


def check_turn(messages: Sequence[TurnMessage], waiting: Sequence[ToolUse], setup: Setup) -> None:
    """One user's message, or else one fitting answer for each open call."""
    unanswered = {call.tool_call_id: call for call in waiting}
    for index, message in enumerate(messages):
        if not isinstance(message, Permission):
            _calls_in(message, index)
        if isinstance(message, User):
            _check_request(message, messages, waiting)
        elif (call := unanswered.pop(message.tool_call_id, None)) is None:
            raise invalid(f"messages.{index}: {message.tool_call_id!r} is no open call")
        elif setup.is_own(call.name) != isinstance(message, Result):
            role = "tool" if setup.is_own(call.name) else "tool_permission"
            raise invalid(f"messages.{index}: answer {call.name!r} with the role {role}")
    if unanswered:
        raise invalid(f"messages: {min(unanswered)!r} is open too; answer all calls in one turn")


def _check_request(user: User, messages: Sequence[TurnMessage], waiting: Sequence[ToolUse]) -> None:
    if messages[1:]:
        raise invalid("messages: a user's message must be the only one in its turn")
    if not user.text.strip():
        raise invalid("messages.0: there is no text; say what you would like")
    if waiting:
        raise Refusal("conflict", f"the call {waiting[0].tool_call_id!r} is open; answer it first")


def _calls_in(message: Message, index: int) -> list[ToolUse]:
    if message.calls and not isinstance(message, Assistant):
        raise invalid(f"messages.{index}: only the assistant's may hold a tool_use")
    return message.calls
