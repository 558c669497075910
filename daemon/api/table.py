"""An operation is a named function whose signature is its contract."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from ...providers.contract.errors import Refusal
from ...providers.contract.links import Link
from ..conversation import Conversations
from ..invalid import first_fault
from ..turns import Turns

Handler = TypeVar("Handler", bound=Callable[..., Any])
Json = dict[str, Any]
PageSize = Annotated[int, Field(gt=0, lt=1 << 31)] | None


@dataclass(frozen=True, slots=True)
class Runtime:
    turns: Turns
    conversations: Conversations
    links: Mapping[str, Link]


@dataclass(frozen=True)
class Operation:
    """A plain handler is given the `Core` for one turn; an async one is given the `Runtime`."""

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
        }
        config = ConfigDict(extra="forbid", allow_inf_nan=False)
        return create_model(self.name, __config__=config, **fields)

    def bind(self, params: Mapping[str, Any]) -> Callable[[Any], Any]:
        try:
            json.dumps(params, ensure_ascii=False).encode()
            return partial(self.handler, **dict(self.parameters.model_validate(params)))
        except UnicodeEncodeError:
            raise Refusal("invalid_params", "the text is not UTF-8; convert it first") from None
        except ValidationError as error:
            raise Refusal("invalid_params", first_fault(error)) from None


OPERATIONS: dict[str, Operation] = {}


def operation(name: str, offline: bool = False) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        OPERATIONS[name] = Operation(name, handler, offline)
        return handler

    return register


def find(name: str) -> Operation:
    if name not in OPERATIONS:
        raise Refusal("unknown_method", f"there is no operation {name!r}; see docs/interfaces.md")
    return OPERATIONS[name]


async def dispatch(runtime: Runtime, name: str, params: Mapping[str, Any]) -> Any:
    found = find(name)
    work = found.bind(params)
    if inspect.iscoroutinefunction(found.handler):
        return await work(runtime)
    return await runtime.turns.call(work)
