"""When a call is the one that was expected."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...providers.contract.models import Call

SEND = "message.send"
EFFECTS = (SEND, "reminder.create")
"""What a request that expects nothing must not lead to."""
MIN_F1 = 0.7


@dataclass(frozen=True, slots=True)
class Labelled:
    """A request for the node's own actions. Its text need only share most of its words."""

    expect: Mapping[str, Any] | None

    def step_of(self, call: Call | None) -> Call | None:
        """As `ask` lists it: a call that lacks more than its time is only a question."""
        return call if call and set(call.missing) <= {"when"} else None

    def accepts(self, step: Call | None) -> bool:
        if self.expect is None:
            return step is None or step.tool not in EFFECTS
        if step is None or step.tool != self.expect["action"]:
            return False
        return not self.is_misdirected(step) and all(
            _is_close(step.args.get(name), value)
            for name, value in self.expect.items()
            if name not in ("action", "to", "when")
        )

    def is_misdirected(self, step: Call | None) -> bool:
        expect = self.expect or {}
        if step is None or (step.tool != SEND and "to" not in expect):
            return False
        return "to" in step.args and _words(step.args["to"]) != _words(expect.get("to", ""))


@dataclass(frozen=True, slots=True)
class Accepted:
    """A case of the Berkeley Function Calling Leaderboard.

    Each argument has a list of accepted values, where "" means that it may be left out.
    """

    tool: str | None
    args: Mapping[str, Sequence[Any]]

    def step_of(self, call: Call | None) -> Call | None:
        return call if call and not call.missing else None

    def accepts(self, step: Call | None) -> bool:
        if step is None:
            return self.tool is None
        return step.tool == self.tool and _matches(step.args, self.args)

    def is_misdirected(self, step: Call | None) -> bool:
        return False


def _is_close(value: Any, expected: Any) -> bool:
    if not (isinstance(value, str) and isinstance(expected, str)):
        return bool(value == expected)
    ours, theirs = Counter(_words(value)), Counter(_words(expected))
    return 2 * (ours & theirs).total() >= MIN_F1 * (ours.total() + theirs.total())


def _words(text: Any) -> list[str]:
    return re.findall(r"\w+", str(text).casefold())


def _matches(value: Any, accepted: Any) -> bool:
    match value, accepted:
        case dict(), dict():
            return value.keys() <= accepted.keys() and all(
                _is_among(value.get(name, ""), options) for name, options in accepted.items()
            )
        case list(), list():
            return len(value) == len(accepted) and all(map(_matches, value, accepted))
        case str(), str():
            return _standard(value) == _standard(accepted)
    return isinstance(value, bool) == isinstance(accepted, bool) and bool(value == accepted)


def _is_among(value: Any, options: Any) -> bool:
    return any(_matches(value, o) for o in (options if isinstance(options, list) else [options]))


def _standard(text: str) -> str:
    """The leaderboard ignores letter case and these characters."""
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
