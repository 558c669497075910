"""An operation is a named function whose signature is its contract.

It is the owner's alone, on the socket, unless `reach.py` says otherwise.
"""

import inspect
import json
import pkgutil
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args
from weakref import WeakValueDictionary

import trio
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, create_model

from ....providers.contract.errors import Refusal
from ....providers.contract.links import Link
from ...core import PARTS, Core
from ...kernel.home import Home
from ...kernel.slices import Slices, finish
from ...kernel.words.invalid import first_fault
from ...kernel.words.names import short_name
from ...shell.turns import Turns
from ..record_watch import RecordWatch
from .callers import LOCAL_OWNER, Caller
from .slicing import Slicer

if TYPE_CHECKING:
    from ...agent.thinking.agent_loop import AgentLoop

Handler = TypeVar("Handler", bound=Callable[..., Any])
Json = dict[str, Any]
PageSize = Annotated[int, Field(gt=0, lt=1 << 31)] | None
ShortName = Annotated[str, AfterValidator(short_name)]
SequenceNumber = Annotated[int, Field(ge=0, lt=1 << 63)]

_as_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(slots=True)
class Site:
    """Where HTTP is served, or why it is not."""

    urls: Callable[[], list[str]] = list
    reason: str = "HTTP is off; set `listen` under [http] in config.toml, and restart"


@dataclass(frozen=True)
class Runtime:
    """A running daemon, as transports and async operations see it."""

    turns: Turns
    make_agent: Callable[[], "AgentLoop"]
    links: Mapping[str, Link]
    watch: RecordWatch
    site: Site = field(default_factory=Site, kw_only=True)
    home: Home | None = field(default=None, kw_only=True)
    keys_in_use: WeakValueDictionary[tuple[str, str], trio.Lock] = field(
        default_factory=WeakValueDictionary, init=False
    )
    """By principal and idempotency key, the lock that a running call holds."""

    @cached_property
    def agent(self) -> "AgentLoop":
        return self.make_agent()

    @cached_property
    def slicer(self) -> Slicer:
        return Slicer(self.turns)


@dataclass(frozen=True)
class Operation:
    """A plain handler is given the `Core` for one turn; an async one is given the `Runtime`.

    A plain one that may take long returns `Slices`, and then has as many turns as it needs.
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

    @property
    def result_type(self) -> Any:
        returned = inspect.signature(self.handler).return_annotation
        return get_args(returned)[-1] if inspect.isgeneratorfunction(self.handler) else returned

    @cached_property
    def _takes_caller(self) -> bool:
        return "caller" in inspect.signature(self.handler).parameters

    def bind(self, params: Mapping[str, Any]) -> Callable[[Core], Any]:
        """The owner's call, as work for a single turn."""
        work = self.with_arguments(params, LOCAL_OWNER)
        return lambda core: finish(in_slices(work, core))

    def with_arguments(self, params: Mapping[str, Any], caller: Caller) -> Callable[[Any], Any]:
        told = {"caller": caller} if self._takes_caller else {}
        # An archive in base64 is long, and is known to be ASCII without being read.
        unchecked = {k: "" if isinstance(v, str) and v.isascii() else v for k, v in params.items()}
        try:
            _as_json(unchecked).encode()
            return partial(self.handler, **vars(self.parameters.model_validate(params)), **told)
        except UnicodeEncodeError:
            raise Refusal("invalid_params", "the text is not UTF-8; convert it first") from None
        except ValidationError as error:
            raise Refusal("invalid_params", first_fault(error)) from None


def in_slices(work: Callable[[Core], Any], core: Core) -> Slices[Any]:
    """Calls a plain handler, whether or not it returns `Slices`."""
    result = work(core)
    return (yield from result) if isinstance(result, Generator) else result


class _Table(Mapping[str, Operation]):
    """Operations by name. The modules of the `operations` folders are imported as needed."""

    def __init__(self) -> None:
        self.added: dict[str, Operation] = {}

    def __getitem__(self, name: str) -> Operation:
        for module in () if name in self.added else _likeliest_first(name):
            import_module(module)
            if name in self.added:
                break
        return self.added[name]

    def __iter__(self) -> Iterator[str]:
        for module in _modules():
            import_module(module)
        return iter(self.added)

    def __len__(self) -> int:
        return sum(1 for _name in self)


@cache
def _modules() -> list[str]:
    daemon = Path(__file__).parents[2]
    return [
        f"waypost.daemon.{folder}.operations.{module.name}"
        for folder in ["serve", *PARTS]
        for module in pkgutil.iter_modules([str(daemon / folder / "operations")])
    ]


def _likeliest_first(name: str) -> list[str]:
    """Most are in a module named after their first word, as `contact.add` is in `contacts`."""
    word = name.partition(".")[0]
    likely = [module for module in _modules() if module.endswith((f".{word}", f".{word}s"))]
    return [*likely, *_modules()]


OPERATIONS = _Table()


def operation(name: str, offline: bool = False) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        OPERATIONS.added[name] = Operation(name, handler, offline)
        return handler

    return register


def find(name: str) -> Operation:
    if name not in OPERATIONS:
        near = "".join(f"try {each}, or " for each in get_close_matches(name, [*OPERATIONS], 1))
        mend = f"{near}see docs/interfaces.md"
        raise Refusal("unknown_method", f"there is no operation {name!r}; {mend}")
    return OPERATIONS[name]
