"""The shape of a manifest. `parse` checks what its names refer to."""

import hashlib
import re
from string import Template
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from .document import Fault
from .wording import quoted, unknown

MAX_TEXT_CHARS = 1000


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise Fault(f"{quoted(name)} is not a name; use a-z, then up to 39 of a-z, 0-9, - and _")
    return name


def _variable(name: str) -> str:
    if "-" in name:
        raise Fault(f"'-' would end ${name} early in a template; use {name.replace('-', '_')!r}")
    return name


def _template(text: str) -> str:
    if not Template(text).is_valid():
        raise Fault("'$' must begin a name, as in $note; write $$ for a dollar sign")
    return text


AnyCase = BeforeValidator(_lower)
Name = Annotated[str, AnyCase, AfterValidator(_name)]
Variable = Annotated[Name, AfterValidator(_variable)]
Prose = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]
TemplateText = Annotated[Prose, AfterValidator(_template)]


class Part(BaseModel):
    """A mapping whose keys may be in any letter case. A key with no value is as good as absent."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data == "" else data
        for key in data:
            if _lower(key) not in cls.model_fields:
                raise Fault(unknown("key", key, cls.model_fields), key)
        return {_lower(key): value for key, value in data.items() if value != ""}


class Blank(Part):
    """A value that a person supplies: an input at install, or a field at each press."""

    type: Annotated[Literal["text", "contact"], AnyCase] = "text"
    label: Prose = ""
    optional: bool = False


class Button(Part):
    label: Prose
    fields: dict[Variable, Blank] = {}
    action: Annotated[str, AnyCase]
    args: dict[str, TemplateText] = {}


class Text(Part):
    type: Annotated[Literal["text"], AnyCase]
    text: TemplateText


class Condition(Part):
    field: str
    equals: TemplateText | None = None
    starts_with: TemplateText | None = None

    @model_validator(mode="after")
    def _one_test(self) -> "Condition":
        if (self.equals is None) == (self.starts_with is None):
            raise Fault("give exactly one of 'equals' and 'starts_with'")
        return self


class Column(Part):
    label: Prose
    field: str
    format: Annotated[Literal["text", "age", "delivery"], AnyCase] = "text"


class Table(Part):
    type: Annotated[Literal["table"], AnyCase]
    label: Prose
    query: Annotated[str, AnyCase]
    where: tuple[Condition, ...] = ()
    newest_per: str | None = None
    limit: Annotated[int, Field(ge=1, le=1000)] = 20
    columns: Annotated[list[Column], Field(min_length=1, max_length=12)]
    empty: Prose = "Nothing yet."

    @property
    def fields_read(self) -> set[str]:
        """Filtering on a field reveals it as surely as showing it does."""
        fields = {c.field for c in self.columns} | {c.field for c in self.where}
        return fields | {self.newest_per} if self.newest_per else fields


class Actions(Part):
    type: Annotated[Literal["actions"], AnyCase]
    buttons: dict[Name, Button]


_COMPONENTS: dict[str, type[Part]] = {"text": Text, "table": Table, "actions": Actions}


def _component(data: Any) -> Part:
    """Choose by `type` here, since a pydantic union would put its own tags in error paths."""
    keys = data if isinstance(data, dict) else {}
    kind = next((_lower(keys[key]) for key in keys if _lower(key) == "type"), None)
    if not isinstance(kind, str):
        raise Fault(f"needs a 'type'; choose from {', '.join(_COMPONENTS)}")
    if kind not in _COMPONENTS:
        raise Fault(unknown("component", kind, _COMPONENTS), "type")
    return _COMPONENTS[kind].model_validate(data)


Component = Annotated[Text | Table | Actions, BeforeValidator(_component)]


class Policy(Part):
    runs_per_day: Annotated[int, Field(ge=1, le=10_000)] = 24
    """How often the app may run each of its actions."""


class Fixtures(Part):
    inputs: dict[Variable, Prose] = {}
    rows: dict[Annotated[str, AnyCase], list[dict[str, Prose]]] = {}


class Manifest(Part):
    format: Literal["1"]
    name: Name
    title: Prose
    description: Prose = ""
    inputs: dict[Variable, Blank] = {}
    view: Annotated[list[Component], Field(min_length=1, max_length=64)]
    policy: Policy = Field(default_factory=Policy)
    fixtures: Fixtures = Field(default_factory=Fixtures)

    @property
    def buttons(self) -> dict[str, Button]:
        rows = [part for part in self.view if isinstance(part, Actions)]
        return {name: button for row in rows for name, button in row.buttons.items()}

    @property
    def hash(self) -> str:
        """SHA-256 of the meaning. Comments, layout and keys that later versions add leave it be."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()
