"""One agent or skill: its files, what they say, and what of it cannot be run here."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import Any, Self

from . import inputs
from .archive import Files, Zip, invalid, pack, read_json, read_text, write_json
from .evaluations import EVALUATIONS, read_cases
from .manifest import MAX_TIMEOUT_S, Line, Manifest, ignored_fields, in_line, parse
from .schemas import Schema, is_unbounded

MANIFEST = "manifest.json"
SIGNATURE = "signature.sig"

_MAX_IGNORED = 10
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.{0,16384}?)\n---[ \t]*(?:\n|$)(.*)", re.DOTALL)


class Package:
    """Made only of an archive that is a valid package. It keeps those very bytes."""

    def __init__(self, archive: bytes) -> None:
        self.archive = archive
        self.files: Files = Zip(archive)
        self.manifest: Manifest = parse(read_json(self.files, MANIFEST))
        self.name, self.version = self.manifest.name, self.manifest.version
        self.is_agent = self.manifest.type == "agent"
        self.description, self.text = self._read_prompt() if self.is_agent else self._read_skill()
        self.evaluations = read_cases(self.files)

    @classmethod
    def of(cls, files: Files) -> Self:
        return cls(pack(files))

    @property
    def identity(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def unsigned_files(self) -> dict[str, bytes]:
        return {path: self.files[path] for path in self.files if path != SIGNATURE}

    @property
    def input_schema(self) -> Schema:
        form = self.manifest.input
        return form.json_schema if form else {"type": "object", "properties": {}}

    @property
    def output_schema(self) -> Schema | None:
        return self.manifest.output.json_schema if self.manifest.output else None

    def with_manifest(self, raw: Mapping[str, Any]) -> "Package":
        return Package.of(self.unsigned_files | {MANIFEST: write_json(raw)})

    def with_version(self, version: str) -> "Package":
        return self.with_manifest(read_json(self.files, MANIFEST) | {"version": version})

    def in_line(self, line: Line) -> "Package":
        if self.manifest.line == line:
            return self
        return self.with_manifest(in_line(read_json(self.files, MANIFEST), line))

    @cached_property
    def obstacles(self) -> list[str]:
        """Why it cannot run here at all."""
        return [f"{self.name} {each}" for each in self._obstacles()]

    @property
    def caveats(self) -> list[str]:
        """The parts of it that have no effect here."""
        return [f"{self.name}: {each}" for each in self._caveats()]

    def _obstacles(self) -> Iterator[str]:
        needs, platforms = self.manifest.dependencies, self.manifest.compatibility.platforms
        for name in needs.mcp_servers:
            yield f"needs the MCP server {name}, and Waypost runs no code from a package"
        for name in needs.integrations:
            yield f"needs the integration {name}, and Waypost signs in to no outside service"
        if platforms and "linux" not in platforms:
            yield f"runs only on {' and '.join(platforms)}"
        for field in inputs.secret_fields(self.input_schema):
            if field in self.input_schema.get("required", ()):
                yield f"needs the secret {field!r}, and no secret may enter a prompt"
        if is_unbounded(self.input_schema) or is_unbounded(self.output_schema or {}):
            yield "uses patternProperties, which cannot be checked in bounded time"

    def _caveats(self) -> Iterator[str]:
        if any(path.startswith("scripts/") for path in self.files):
            yield "its scripts can be read, but are never run"
        if self.is_agent and re.search(r"\{\{[^{}]{1,80}\}\}", self.text):
            yield "{{templates}} in its prompt are not filled in; the inputs follow the prompt"
        for field in inputs.secret_fields(self.input_schema):
            yield f"the secret input {field!r} cannot be set"
        if not self.obstacles and (fault := inputs.default_fault(self.input_schema)):
            yield f"a default does not fit its schema, so that input must be given ({fault})"
        if self.manifest.timeout > MAX_TIMEOUT_S:
            yield f"its timeout is cut to {MAX_TIMEOUT_S:.0f} s"
        yield from islice(ignored_fields(self.manifest), _MAX_IGNORED)
        if EVALUATIONS not in self.files:
            names = {path.lower(): path for path in self.files if "/" not in path}
            for near in get_close_matches(EVALUATIONS, names, n=1, cutoff=0.7):
                yield f"{names[near]} is not run (did you mean {EVALUATIONS}?)"

    def _read_prompt(self) -> tuple[str, str]:
        if not (prompt := read_text(self.files, "prompt.md")).strip():
            raise invalid("prompt.md is empty; write what the agent is to do")
        return self.manifest.description, prompt

    def _read_skill(self) -> tuple[str, str]:
        import yaml

        if not (parts := _FRONT_MATTER.match(read_text(self.files, "SKILL.md"))):
            raise invalid("SKILL.md should begin with a name between two lines of ---")
        try:  # As nodes, so that no alias is expanded and every value stays text.
            node = yaml.compose(parts[1], yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            raise invalid("SKILL.md: the part between the lines of --- is not YAML") from None
        pairs = node.value if isinstance(node, yaml.MappingNode) else []
        head = {k.value: v.value for k, v in pairs if type(k.value) is type(v.value) is str}
        if not re.fullmatch(r"[a-z0-9-]{1,64}", head.get("name", "")):
            raise invalid("SKILL.md: name should be up to 64 small letters, digits and hyphens")
        if len(head.get("description", "")) > 1024:
            raise invalid("SKILL.md: description may have 1,024 characters")
        return head.get("description") or self.manifest.description, parts[2].strip()
