"""A model proposes a call, or answers in words. It holds no authority and causes no effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

ENTITY = "x-entity"
"""Schema keyword for an argument that must be one of the names in `Prompt.entities[value]`."""
CONTACT = "contact"
"""The kind of entity that is a person, whom a request may also merely speak of."""
PASSAGES = "x-passages"
"""Schema keyword for an enum of texts, of which the one that answers the request is wanted."""
DECLINED = "declined"
"""The code for a server that refused one request, such as a long one, but may take the next."""

Entities = Mapping[str, Sequence[str]]
"""The known names, by kind."""


@dataclass(frozen=True, slots=True)
class Example:
    request: str
    args: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema of type `object`."""
    examples: Sequence[Example] = ()
    """The most typical first, since the model is shown only those."""


@dataclass(frozen=True, slots=True)
class Remark:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    """In a tool's remark, the call and then its result."""


@dataclass(frozen=True, slots=True)
class Prompt:
    request: str
    tools: Sequence[Tool]
    entities: Entities = field(default_factory=dict)
    results: Sequence[str] = ()
    """What each step of this request has found so far. Anyone may have written it."""
    must_call: bool = False
    """Whether the one tool is a form to fill in, from the request and the results."""
    instructions: str = ""
    """A package's prompt, with its skills, input and pins. As private as the request."""
    domain: str = ""
    """Whose prompt it is. A model may share nothing that it caches between two domains."""
    dialogue: Sequence[Remark] = ()
    """All that has been said, the request included, if an answer in words is wanted."""


@dataclass(frozen=True, slots=True)
class Call:
    """An offered tool, with arguments of the types that its schema gives."""

    tool: str
    args: Mapping[str, Any]
    missing: Sequence[str] = ()
    """Required arguments that the request did not settle. They are asked for, never guessed."""


@dataclass(frozen=True, slots=True)
class Answer:
    call: Call | None
    """None when no offered tool fits."""
    tokens: int
    """How many tokens the model evaluated for this request."""
    wants_results: bool = False
    """Whether to ask again once the call has run."""
    text: str = ""
    is_cut: bool = False
    """Whether the text stops at a limit of length."""
