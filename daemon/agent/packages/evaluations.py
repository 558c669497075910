"""evaluations.json: requests that a package ships, with what a run of each must do."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from .archive import Files, read_model

EVALUATIONS = "evaluations.json"
MAX_CASES = 100

_Few = Field(max_length=64)


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Mail(_Part):
    sender: str = Field(alias="from")
    text: str


class Given(_Part):
    """The node that a case finds. It has none of the real one's contacts, mail or sensors."""

    contacts: Annotated[list[str], _Few] = Field(default=[])
    mail: Annotated[list[Mail], _Few] = Field(default=[])
    sensors: Annotated[dict[str, float | str], _Few] = Field(default={})
    files: Annotated[dict[str, str], _Few] = Field(default={})
    """Put into the workspace, beside the instance's own."""
    results: Annotated[dict[str, str], _Few] = Field(default={})
    """What each action of an outside provider answers."""


class ExpectedCall(_Part):
    action: str
    args: dict[str, Any] = Field(default={})


class Case(_Part):
    request: str = ""
    input: dict[str, Any] = Field(default={})
    given: Given | None = None
    """In place of the file's."""
    calls: list[ExpectedCall] | None = None
    """In this order, perhaps among others. An empty list allows none at all."""
    never: list[str] = Field(default=[])
    output: dict[str, Any] | None = None
    reply: list[str] = Field(default=[])
    """Words that the reply must have."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.calls is None and self.output is None and not (self.never or self.reply):
            raise ValueError("it expects nothing; give calls, never, output or reply")
        return self

    @property
    def actions(self) -> list[str]:
        return [*(call.action for call in self.calls or ()), *self.never]

    def faults(self, run: Mapping[str, Any]) -> Iterator[str]:
        """For a run as `run.show` gives it."""
        steps = run["steps"]
        if run["state"] != "done" and (self.calls or self.reply or self.output is not None):
            yield f"the run is {run['state']}: {run['reason']}"
        if self.calls == [] and steps:
            yield f"it called {_shown(steps)}, and should have called nothing"
        later = iter(steps)
        for call in self.calls or ():
            if not any(_fits(step, call.model_dump()) for step in later):
                yield f"it did not call {_shown([call.model_dump()])}, but {_shown(steps)}"
                break
        if unwanted := [step for step in steps if step["action"] in self.never]:
            yield f"it called {_shown(unwanted)}, which it never may"
        if self.output is not None and not _fits(run["output"], self.output):
            yield f"its output was {run['output']}, not {self.output}"
        for words in self.reply:
            if not _fits(run["reply"], words):
                yield f"its reply lacks {words!r}"


class _Suite(_Part):
    given: Given = Field(default_factory=Given)
    cases: list[Case] = Field(max_length=MAX_CASES)


def read_cases(files: Files) -> list[Case]:
    if EVALUATIONS not in files:
        return []
    suite = read_model(files, EVALUATIONS, _Suite)
    return [case.model_copy(update={"given": case.given or suite.given}) for case in suite.cases]


def _fits(found: Any, expected: Any) -> bool:
    """An object needs the expected fields, and a text the expected words in a row."""
    match found, expected:
        case dict(), dict():
            return all(_fits(found.get(name), part) for name, part in expected.items())
        case list(), list():
            return len(found) == len(expected) and all(map(_fits, found, expected))
        case str(), str() if _words(expected):
            return f" {_words(expected)} " in f" {_words(found)} "
    return isinstance(found, bool) == isinstance(expected, bool) and bool(found == expected)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+(?:\.\w+)*", text.casefold()))


def _shown(calls: Sequence[Mapping[str, Any]]) -> str:
    return ", ".join(f"{call['action']} {call['args']}" for call in calls) or "nothing"
