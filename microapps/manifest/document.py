"""YAML as plain strings, lists and mappings that remember their lines.

Every scalar stays the string that was typed, so `NO`, `007` and `12:30` keep their meaning.
"""

from typing import Any

import yaml

from ...providers.contract.errors import Refusal
from ..wording import Path, dotted, one_line

MAX_MANIFEST_BYTES = 64 * 1024
MAX_DEPTH = 16


class _BoundedLoader(yaml.BaseLoader):
    """Stops at the first alias or deep nesting, before either has cost anything."""

    depth = 0
    _in_plain = False

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            raise self._error("aliases (*name) are not allowed")
        if self.depth == MAX_DEPTH:
            raise self._error(f"nested more than {MAX_DEPTH} levels deep")
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def scan_flow_scalar(self, style: str) -> yaml.ScalarToken:
        start = self.get_mark()
        try:
            return super().scan_flow_scalar(style)
        except (ValueError, OverflowError):  # PyYAML hands any \U escape to chr() unchecked
            problem = "a \\U escape names no character"
            raise yaml.MarkedYAMLError(None, None, problem, start, "use single quotes") from None

    def scan_plain(self) -> yaml.ScalarToken:
        """Between braces PyYAML ends text at a `?`, which YAML 1.2 and people do not."""
        self._in_plain = True
        try:
            token: yaml.ScalarToken = super().scan_plain()
            return token
        finally:
            self._in_plain = False

    def peek(self, index: int = 0) -> str:
        found: str = self.buffer[self.pointer + index]  # The source is one string, all in memory.
        return "_" if found == "?" and self._in_plain else found

    def _error(self, problem: str) -> yaml.MarkedYAMLError:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        return yaml.MarkedYAMLError(None, None, problem, event.start_mark, "write it out plainly")


class Document:
    def __init__(self, source: str, origin: str) -> None:
        self._origin = origin
        self._lines: dict[Path, int] = {}
        root = self._compose(source)
        if root is None:
            raise self._refusal(1, "the manifest is empty; begin with a name and a title")
        self._lines[()] = root.start_mark.line + 1
        self.data = self._plain(root, ())

    def refusal(self, path: Path, problem: str) -> Refusal:
        """Blame the field at `path`, on its own line or else on that of its nearest parent."""
        known = _folded(path)
        while known not in self._lines:
            known = known[:-1]
        return self._refusal(self._lines[known], f"{dotted(path)}: {problem}")

    def _refusal(self, line: int, problem: str) -> Refusal:
        return Refusal("invalid_manifest", one_line(f"{self._origin}:{line}: {problem}"))

    def _compose(self, source: str) -> yaml.Node | None:
        if len(source.encode(errors="replace")) > MAX_MANIFEST_BYTES:
            limit = f"{MAX_MANIFEST_BYTES // 1024} KiB"
            raise self._refusal(1, f"the manifest is larger than {limit}; shorten it")
        try:
            root: yaml.Node | None = yaml.compose(source, _BoundedLoader)
        except yaml.reader.ReaderError as error:
            line = source.count("\n", 0, error.position) + 1
            problem = f"character {source[error.position]!r} is not text; save the file as UTF-8"
            raise self._refusal(line, problem) from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            mend = error.note or "indent with spaces, and quote text that holds punctuation"
            if "\xa0" in "".join(source.split("\n")[max(line - 2, 0) : line]):
                mend = "replace the non-breaking space here or just above with a plain one"
            raise self._refusal(line, f"{error.problem}; {mend}") from None
        return root

    def _plain(self, node: yaml.Node, path: Path) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._child(item, item, (*path, n)) for n, item in enumerate(node.value)]
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.refusal(path, "a key must be a word; quote text that holds brackets")
        return {key.value: self._child(key, item, (*path, key.value)) for key, item in node.value}

    def _child(self, start: yaml.Node, node: yaml.Node, path: Path) -> Any:
        first_line = self._lines.get(_folded(path))
        self._lines[_folded(path)] = start.start_mark.line + 1
        if first_line:
            raise self.refusal(path, f"already given on line {first_line}; keep one of the two")
        return self._plain(node, path)


def _folded(path: Path) -> Path:
    return tuple(part.strip().lower() if isinstance(part, str) else part for part in path)
