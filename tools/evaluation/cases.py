"""Reads files of cases, one JSON object a line, and lists of tools."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from ...providers.contract.errors import Refusal
from ...providers.contract.models import Tool
from ...providers.files import read_text
from .scoring import Accepted, Labelled

MAX_FILE_BYTES = 50_000_000

_PYTHON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


@dataclass(frozen=True, slots=True)
class Case:
    line: int
    request: str
    expected: Labelled | Accepted
    tools: Sequence[Tool] | None = None
    """None stands for the node's own."""


class _Expect(BaseModel):
    model_config = ConfigDict(extra="allow")
    action: str


class _Request(BaseModel):
    request: str
    expect: _Expect | None

    def case(self, line: int) -> Case:
        return Case(line, self.request, Labelled(self.expect.model_dump() if self.expect else None))


class _Message(BaseModel):
    content: str


class _Leaderboard(BaseModel):
    question: tuple[Annotated[list[_Message], Field(min_length=1)]]
    function: list[Tool]
    ground_truth: Annotated[list[dict[str, dict[str, list[Any]]]], Field(max_length=1)]

    def case(self, line: int) -> Case:
        calls = [Accepted(*call) for answer in self.ground_truth for call in answer.items()]
        tools = [Tool(t.name, t.description, _json_schema(t.parameters)) for t in self.function]
        return Case(line, self.question[0][-1].content, (*calls, Accepted(None, {}))[0], tools)


def read_cases(path: Path) -> list[Case]:
    cases = []
    for number, line in enumerate(_text(path).split("\n"), 1):
        if line.strip():
            with _explained(f"Line {number} of {path}"):
                row = TypeAdapter(dict[str, Any]).validate_json(line)
                form = _Leaderboard if "question" in row else _Request
                cases.append(form.model_validate(row).case(number))
    if not cases:
        raise Refusal("invalid_file", f"{path} has no cases; write one JSON object a line.")
    return cases


def recipients(cases: Sequence[Case]) -> list[str]:
    expects = (case.expected.expect for case in cases if isinstance(case.expected, Labelled))
    return sorted({str(expect["to"]) for expect in expects if expect and "to" in expect})


def spread(cases: Sequence[Case], limit: int) -> list[Case]:
    """Evenly through the file, since files often group their cases by kind."""
    count = min(limit, len(cases))
    return [cases[index * len(cases) // count] for index in range(count)]


def read_tools(path: Path) -> list[Tool]:
    with _explained(str(path)):
        return TypeAdapter(Annotated[list[Tool], Field(min_length=1)]).validate_json(_text(path))


def parse_tools(listed: Any) -> list[Tool]:
    return TypeAdapter(list[Tool]).validate_python(listed)


def _json_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """The leaderboard names its types as Python does."""

    def rename(part: dict[str, Any]) -> dict[str, Any]:
        kind = part.get("type")
        return part | {"type": _PYTHON_TYPES.get(kind, kind)} if isinstance(kind, str) else part

    return dict(json.loads(json.dumps(schema), object_hook=rename))


def _text(path: Path) -> str:
    return read_text(path, MAX_FILE_BYTES, "invalid_file")


@contextmanager
def _explained(place: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        cause = f"{field}: {first['msg']}" if field else first["msg"].replace("line 1 ", "")
        mend = "see `waypost eval --help` for the format"
        raise Refusal("invalid_file", f"{place} cannot be used ({cause}); {mend}.") from None
