"""An operation is a named function whose signature is its contract.

It is the owner's alone, on the socket, unless `reach.py` says otherwise.
"""

import inspect
import json
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, create_model

from ...providers.contract.errors import Refusal
from ...providers.contract.links import Link
from ..home import Home
from ..shell.agent_loop import AgentLoop
from ..shell.feed import Feed
from ..turns import Turns
from ..words.invalid import first_fault
from ..words.names import short_name
from .callers import LOCAL_OWNER, Caller

Handler = TypeVar("Handler", bound=Callable[..., Any])
Json = dict[str, Any]
PageSize = Annotated[int, Field(gt=0, lt=1 << 31)] | None
ShortName = Annotated[str, AfterValidator(short_name)]
SequenceNumber = Annotated[int, Field(ge=0, lt=1 << 63)]

_EVERYDAY = ("node", "steps", "mail", "contacts")
"""The modules that are tried first. A relay needs no others."""


@dataclass(slots=True)
class Site:
    """Where HTTP is served, or why it is not."""

    urls: Callable[[], list[str]] = list
    reason: str = "HTTP is off; set `listen` under [http] in config.toml, and restart"


@dataclass(frozen=True, slots=True)
class Runtime:
    turns: Turns
    agent: AgentLoop
    links: Mapping[str, Link]
    feed: Feed
    site: Site = field(default_factory=Site, kw_only=True)
    home: Home | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Operation:
    """A plain handler is given the `Core` for one turn; an async one is given the `Runtime`.

    One that has a parameter named `caller` is told who calls.
    """

    name: str
    handler: Callable[..., Any]
    offline: bool
    """Whether it makes sense on the record alone, with no daemon running."""

    @cached_property
    def parameters(self) -> type[BaseModel]:
        _subject, *parameters = inspect.signature(self.handler).parameters.values()
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in parameters
            if each.name != "caller"
        }
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)

    @cached_property
    def _takes_caller(self) -> bool:
        return "caller" in inspect.signature(self.handler).parameters

    def bind(self, params: Mapping[str, Any], caller: Caller = LOCAL_OWNER) -> Callable[[Any], Any]:
        told = {"caller": caller} if self._takes_caller else {}
        try:
            json.dumps(params, ensure_ascii=False).encode()
            return partial(self.handler, **dict(self.parameters.model_validate(params)), **told)
        except UnicodeEncodeError:
            raise Refusal("invalid_params", "the text is not UTF-8; convert it first") from None
        except ValidationError as error:
            raise Refusal("invalid_params", first_fault(error)) from None


class _Table(Mapping[str, Operation]):
    """Each module here adds its operations as it is imported, which waits until one is missed."""

    def __init__(self) -> None:
        self.added: dict[str, Operation] = {}
        self._modules = [each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)])]

    def __getitem__(self, name: str) -> Operation:
        for module in (*_EVERYDAY, *self._modules):
            if name in self.added:
                break
            import_module(f".{module}", __package__)
        return self.added[name]

    def __iter__(self) -> Iterator[str]:
        for module in self._modules:
            import_module(f".{module}", __package__)
        return iter(self.added)

    def __len__(self) -> int:
        return sum(1 for _name in self)


OPERATIONS = _Table()


def operation(name: str, offline: bool = False) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        OPERATIONS.added[name] = Operation(name, handler, offline)
        return handler

    return register


def find(name: str) -> Operation:
    if name not in OPERATIONS:
        raise Refusal("unknown_method", f"there is no operation {name!r}; see docs/interfaces.md")
    return OPERATIONS[name]
