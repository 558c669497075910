"""manifest.json, in schema lines 0.x and 2.x, read into one model."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from ...kernel.words.invalid import first_fault
from . import versions
from .archive import invalid
from .schemas import schema_fault

Line = Literal["2.0", "0.3"]

RUNTIME_TOOLS = ("output", "log", "note", "pin", "publish_document")
DEFAULT_TIMEOUT_S = 300.0
MAX_TIMEOUT_S = 3600.0
MAX_DEPENDENCIES = 512

_OURS = "_meta.waypost"
_UNREAD = "$schema", "_meta", "integrations_configuration"
_HALF = "[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_META_KEY = r"(?!(mcp|modelcontextprotocol)([./]|$))([a-z0-9-]+(\.[a-z0-9-]+)+/)?[\w.-]+"
_UNSUPPORTED = {
    "mcp-server": "it is an MCP server, and Waypost runs no code from a package",
    "integration": "it is an integration, and Waypost signs in to no outside service",
}


def _like(pattern: str, wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if len(text) > 200 or not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text[:60]!r} should be {wanted}")
        return text

    return AfterValidator(check)


def _range_of(dependency: object) -> object:
    return dependency.get("version") if isinstance(dependency, dict) else dependency


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError(f"{name[:60]!r} should be a plain file name")
    return name


def _named(author: object) -> object:
    return {"name": author} if isinstance(author, str) else author


Name = Annotated[str, _like(f"@{_HALF}/{_HALF}", "like @scope/name, in lower case")]
Text = Annotated[str, Field(min_length=1)]
Range = Annotated[str, BeforeValidator(_range_of), AfterValidator(versions.check_range)]
Ranges = Annotated[dict[Name, Range], Field(max_length=MAX_DEPENDENCIES)]
Meta = dict[Annotated[str, _like(_META_KEY, "a plain key, and not MCP's")], dict[str, Any]]


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="allow", defer_build=True)


class Author(_Part):
    name: Text
    email: str = ""
    url: str = ""


class Repository(_Part):
    type: Text
    url: Text
    directory: str = ""


class Icon(_Part):
    src: Text
    size: str = Field(default="0x0", pattern=r"^[0-9]+x[0-9]+$")
    theme: Literal["light", "dark", "high-contrast"] = "light"


class Dependencies(_Part):
    skills: Ranges = Field(default={})
    mcp_servers: Ranges = Field(default={})
    integrations: Ranges = Field(default={})


class Compatibility(_Part):
    platforms: list[Literal["darwin", "win32", "linux"]] = Field(default=[])
    runtimes: dict[str, str] = Field(default={})
    clients: dict[str, str] = Field(default={})


class FileRule(_Part):
    accept: str = ""
    max_size: float = Field(default=float("inf"), gt=0)


class Form(_Part):
    """The wrapper around the schema of an input, an output or a config."""

    model_config = ConfigDict(extra="forbid")
    json_schema: dict[str, Any] = Field(alias="schema")
    file_constraints: dict[str, FileRule] = Field(default={})
    ui_hints: dict[str, dict[str, Any]] = Field(default={})
    property_order: list[str] = Field(default=[])
    meta: Meta = Field(default={}, alias="_meta")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if fault := schema_fault(self.json_schema):
            raise ValueError(f"its schema: {fault}")
        return self


class Sample(_Part):
    request: str = Field(min_length=1, max_length=500)
    output: dict[str, Any]


class Heading(_Part):
    title: str = Field(min_length=1, max_length=40)
    description: str = Field(default="", max_length=1000)
    """Words that are a sign of it."""
    examples: list[Annotated[str, Field(max_length=500)]] = Field(min_length=1, max_length=20)


class Read(_Part):
    """An action that only reads, and is run before the model is asked."""

    action: str
    args: dict[str, Any] = Field(default={})
    """`$request` stands for the request, and `$NAME` for that input."""
    title: str = Field(default="", max_length=40)
    sort: list[Heading] = Field(default=[], max_length=8)
    """In a digest, the model puts each line that was found under one of these."""


class Extension(_Part):
    """What `_meta.waypost` says."""

    actions: list[str] = Field(default=[])
    """The node's actions that it asks for. `*` is whatever it is granted."""
    examples: list[Sample] = Field(default=[], max_length=20)
    """Requests with their outputs, from which a small model learns the task."""
    reads: list[Read] = Field(default=[], max_length=5)
    answer: Literal["words", "quote", "digest", "none"] = "words"
    """How a run with no output schema replies."""
    keep: Annotated[str, AfterValidator(_check_name)] | None = None
    """The artifact that gets each reply as a version, or each output as a row."""


class Manifest(_Part):
    name: Name
    version: Annotated[str, AfterValidator(versions.check_version)]
    type: Literal["agent", "skill"]
    schema_version: str = "2.0"
    display_name: str = ""
    author: Annotated[Author | None, BeforeValidator(_named)] = None
    description: str = ""
    long_description: str = ""
    license: str = ""
    homepage: str = ""
    documentation: str = ""
    support: str = ""
    repository: Text | Repository = ""
    icon: str = ""
    icons: list[Icon] = Field(default=[])
    screenshots: list[str] = Field(default=[])
    privacy_policies: list[str] = Field(default=[])
    keywords: list[str] = Field(default=[])
    compatibility: Compatibility = Field(default_factory=Compatibility)
    dependencies: Dependencies = Field(default_factory=Dependencies)
    input: Form | None = None
    config: Form | None = None
    """Once it is parsed, `input` includes this."""
    output: Form | None = None
    timeout: float = Field(default=DEFAULT_TIMEOUT_S, gt=0)
    runtime_tools: list[str] = Field(default=[])
    meta: Meta = Field(default={}, alias="_meta")
    extension: Extension = Field(
        default_factory=Extension, validation_alias=AliasPath(*_OURS.split("."))
    )

    @property
    def line(self) -> Line:
        return "0.3" if self.schema_version.startswith("0.") else "2.0"


def parse(raw: Mapping[str, Any]) -> Manifest:
    _require_known(raw)
    try:
        manifest = Manifest.model_validate(raw)
        if manifest.config:
            manifest = manifest.model_copy(update={"input": Form(**_input_with_config(raw))})
    except ValidationError as error:
        raise invalid(f"manifest.json: {first_fault(error)}") from None
    if fault := _fault(manifest, raw):
        raise invalid(f"manifest.json: {fault}")
    return manifest


def ignored_fields(manifest: Manifest) -> Iterator[str]:
    """The format allows any field, so one that is misspelt would be lost without a word."""
    ours = manifest.extension
    parts: list[tuple[str, _Part]] = [("", manifest), ("dependencies.", manifest.dependencies)]
    parts += [(f"{_OURS}.", ours), *((f"{_OURS}.reads.", read) for read in ours.reads)]
    for place, part in parts:
        known = {name: place + name for name in type(part).model_fields if name != "extension"}
        known = {name: f"{_OURS}.{name}" for name in Extension.model_fields} | known
        for name in part.model_extra or ():
            if name not in _UNREAD:
                near = get_close_matches(name[:40].lower(), known, n=1, cutoff=0.8)
                hint = f" (did you mean {known[near[0]]}?)" if near else ""
                yield f"{place}{name[:40]} means nothing here{hint}"
    for name in manifest.meta:
        if name != "waypost" and get_close_matches(name.lower(), ["waypost"], cutoff=0.8):
            yield f"_meta.{name} means nothing here (did you mean {_OURS}?)"


def _require_known(raw: Mapping[str, Any]) -> None:
    line = raw.get("schemaVersion", raw.get("schema_version", "2.0"))
    if isinstance(line, int | float):
        raise invalid('manifest.json: schema_version: should be in quotes, such as "2.0"')
    if not (isinstance(line, str) and re.fullmatch(r"[02]\.(0|[1-9][0-9]*)", line)):
        raise invalid(f'schema version {line!r:.40} is not read here; use "2.0" or a "0.x"')
    if reason := _UNSUPPORTED.get(str(raw.get("type"))):
        raise invalid(f"this package cannot be imported: {reason}; agents and skills can")


def _fault(manifest: Manifest, raw: Mapping[str, Any]) -> str | None:
    if manifest.name in manifest.dependencies.skills:
        return f"{manifest.name} depends on itself"
    nulls = [
        field for field in ("author", "input", "config", "output") if raw.get(field, 0) is None
    ]
    if nulls and manifest.line == "2.0":
        return f"{nulls[0]}: should not be null; fill it in or leave it out"
    if manifest.type != "agent":
        return None
    needed = ["schema_version", "display_name", *["author"] * (manifest.line == "2.0")]
    if lacking := [field for field in needed if not raw.get(field)]:
        return f"{lacking[0]}: is required of an agent"
    if unknown := [tool for tool in manifest.runtime_tools if tool not in RUNTIME_TOOLS]:
        return f"runtime_tools: there is no {unknown[0][:40]!r}; use {', '.join(RUNTIME_TOOLS)}"
    return None


def _input_with_config(raw: Mapping[str, Any]) -> dict[str, Any]:
    """A config is inputs that are usually stored. As in line 0.3, the input wins a clash."""
    config, given = raw["config"], raw.get("input") or raw["config"]
    own, other = given["schema"], config["schema"]
    extra = [name for name in other.get("required", []) if name not in own["properties"]]
    schema = own | {"required": [*own.get("required", []), *extra]}
    schema |= {
        key: other[key] | own.get(key, {}) for key in ("properties", "$defs") if key in other
    }
    hints = [key for key in ("file_constraints", "ui_hints") if key in config]
    return {**given, "schema": schema} | {key: config[key] | given.get(key, {}) for key in hints}


def in_line(raw: Mapping[str, Any], line: Line) -> dict[str, Any]:
    """A valid manifest of the other line, rewritten for this one. Unknown fields stay."""
    new = {key: value for key, value in raw.items() if value is not None}
    new["schema_version"] = line
    new.pop("$schema", None)
    if line == "2.0":
        return new if new.get("author") else new | {"author": "unknown"}
    if "config" in new:
        new["input"] = _input_with_config(raw)
        del new["config"]
    if new.get("output"):
        new["runtime_tools"] = list(dict.fromkeys([*new.get("runtime_tools", []), "output"]))
    needs = new.get("dependencies", {})
    for name, need in needs.get("integrations", {}).items():
        if isinstance(need, dict) and (rest := {k: v for k, v in need.items() if k != "version"}):
            new["integrations_configuration"] = {**new.get("integrations_configuration", {})}
            new["integrations_configuration"][name] = rest
    new["dependencies"] = needs | {
        kind: {name: _range_of(need) for name, need in needs[kind].items()}
        for kind in Dependencies.model_fields
        if kind in needs
    }
    return new
