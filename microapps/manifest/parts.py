"""What the parts of a manifest are made of: names, expressions, templates and typed fields."""

import re
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any, Literal, Self, get_args

import pydantic
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from pydantic_core import core_schema

from ..language import syntax, values
from ..language.values import MAX_TEXT_CHARS, Clock, Kind, Value
from ..wording import Fault, meant, quoted, require, unknown, within


def lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _name(name: str) -> str:
    if not re.fullmatch("[a-z][a-z0-9_]{0,39}", name):
        raise Fault(f"{quoted(name)} is not a name; use a-z, then up to 39 of a-z, 0-9 and _")
    if name in syntax.KEYWORDS or name in ("it", "now"):
        raise Fault(f"{name!r} is a word of the language; choose another name")
    return name


def as_text(value: Any) -> Any:
    """JSON has numbers and booleans where YAML, as it is read here, has only text."""
    return values.show(value, Kind.NUMBER, Clock()) if values.is_number(value) else value


def _written(parse: Callable[[str], Any]) -> GetPydanticSchema:
    text = core_schema.no_info_before_validator_function(as_text, core_schema.str_schema())
    schema = core_schema.no_info_after_validator_function(
        parse, text, serialization=core_schema.plain_serializer_function_ser_schema(str)
    )
    return GetPydanticSchema(lambda _type, _handler: schema)


def _one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


AnyCase = BeforeValidator(lower)
OneOrMore = BeforeValidator(_one_or_more)
Name = Annotated[str, AnyCase, AfterValidator(_name)]
Dotted = Annotated[str, pydantic.Field(max_length=100), AnyCase]
Prose = Annotated[str, pydantic.Field(max_length=MAX_TEXT_CHARS), BeforeValidator(as_text)]
Expression = Annotated[syntax.Expression, _written(syntax.parse_expression)]
Template = Annotated[syntax.Template, _written(syntax.parse_template)]
FEW = pydantic.Field(max_length=32)
_BLANK = ("", None)
_KINDS = {kind.value: kind for kind in Kind}


def _spelling(key: str) -> str:
    return re.sub("[ -]", "_", lower(key))


class Part(BaseModel):
    """A mapping whose keys may be in any letter case. A key with no value is as good as absent."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        defer_build=True,
        alias_generator=lambda name: name.rstrip("_"),
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        data = cls.longhand(data)
        if not isinstance(data, dict):
            return data
        known = [name.rstrip("_") for name in cls.model_fields]
        for key in data:
            if _spelling(str(key)) not in known:
                raise Fault(unknown("key", str(key), known), str(key))
        return {_spelling(key): value for key, value in data.items() if lower(value) not in _BLANK}

    @classmethod
    def longhand(cls, data: Any) -> Any:
        return {} if data == "" else data

    @classmethod
    def keyword(cls) -> str:
        """Its first key, which tells a step, a rule or a component from the others."""
        own = (name for name, field in cls.model_fields.items() if field.is_required())
        return next(own).rstrip("_")


def one_of(what: str, shapes: UnionType) -> BeforeValidator:
    """Choose by keyword here, since a pydantic union would put its own tags in error paths."""

    def choose(data: Any) -> Part:
        by_key: dict[str, type[Part]] = {shape.keyword(): shape for shape in get_args(shapes)}
        if not isinstance(data, dict) or not data:
            raise Fault(f"a {what} begins with one of {', '.join(by_key)}, and a colon")
        keys = [lower(str(key)) for key in data]
        if (key := next((key for key in keys if key in by_key), None)) is None:
            raise Fault(unknown(what, keys[0], by_key))
        return by_key[key].model_validate(data)

    return BeforeValidator(choose)


FieldType = Literal[
    "text", "lines", "number", "yesno", "time", "duration", "choice", "contact", "sensor"
]


class Field(Part):
    """A typed value. `number?` is short for an optional number, and `a | b` for a choice."""

    type: Annotated[FieldType, AnyCase] = "text"
    options: Annotated[tuple[Prose, ...], FEW, OneOrMore] = ()
    optional: bool = False
    label: Prose = ""
    default: Prose = ""
    min: Prose = ""
    """The least number that may be typed or imported."""

    @classmethod
    def longhand(cls, data: Any) -> Any:
        if isinstance(data, dict):
            has_options = any(lower(key) == "options" and data[key] for key in data)
            short = next((data[key] for key in data if lower(key) == "type"), "")
            rest = {key: value for key, value in data.items() if lower(key) != "type"}
            if not isinstance(short, str):
                return data
            return cls.longhand(short or ("choice" if has_options else "text")) | rest
        if not isinstance(data, str):
            return data
        short = data.strip().removesuffix("?")
        long: dict[str, Any] = {"optional": True} if short != data.strip() else {}
        if "|" in short:
            return long | {"type": "choice", "options": short.split("|")}
        require("type", lower(short) or "text", get_args(FieldType))
        return long | {"type": short}

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (self.type == "choice") != bool(self.options) or "" in self.options:
            raise Fault("a choice, and only a choice, has options; write them as: red | green")
        if self.min:
            if self.type != "number":
                raise Fault("only a number has a least value; remove it", "min")
            with within("min"):
                values.read_number(self.min)
        if self.default:
            with within("default"):
                self.read(self.default, Clock())
        return self

    @model_serializer(mode="wrap")
    def _shorthand(self, dump: SerializerFunctionWrapHandler) -> Any:
        if len(self.options) == 1 or any(set("|?") & set(option) for option in self.options):
            return dump(self)
        short = (" | ".join(self.options) or self.type) + "?" * self.optional
        rest = {key: text for key in ("label", "default", "min") if (text := getattr(self, key))}
        return ({} if short == "text" else {"type": short}) | rest if rest else short

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.type, Kind.TEXT)

    @property
    def required(self) -> bool:
        return not (self.optional or self.default)

    @property
    def may_be_blank(self) -> bool:
        return self.optional and not self.default

    def read(self, typed: str, clock: Clock) -> Value:
        """What a person typed, or else the default. Raises `Fault`."""
        value = values.read(typed if typed.strip() else self.default, self.kind, clock)
        if self.min and isinstance(value, float) and value < values.read_number(self.min):
            raise Fault(f"{quoted(typed)} is too low; write {self.min} or more")
        if not (self.options and isinstance(value, str) and value):
            return value
        if (option := meant(value, self.options)) is None:
            raise Fault(f"{quoted(value)} is not a choice; choose from {', '.join(self.options)}")
        return option


Fields = Annotated[dict[Name, Field], FEW]
