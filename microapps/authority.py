"""All that an app can do, derived from its buttons and tables. A manifest cannot ask for more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .manifest import Button, Manifest, Table
from .template import fill, variables

DESTINATION = "to"
"""The argument in which an action names whom it reaches."""


@dataclass(frozen=True, slots=True)
class ActionUse:
    action: str
    destinations: tuple[str, ...] | None
    """None if whoever presses chooses; empty if the action is given no destination."""
    runs_per_day: int

    def describe(self) -> str:
        if self.destinations is None:
            reach = " to anyone, chosen at each press"
        else:
            reach = f" to {_listed(self.destinations)} only" if self.destinations else ""
        times = "once" if self.runs_per_day == 1 else f"{self.runs_per_day} times"
        return f"Run {self.action}{reach}, when a button is pressed, at most {times} a day."


@dataclass(frozen=True, slots=True)
class QueryUse:
    query: str
    fields: tuple[str, ...]

    def describe(self) -> str:
        return f"Read {_listed(self.fields)} of every row in {self.query}."


@dataclass(frozen=True, slots=True)
class Authority:
    actions: tuple[ActionUse, ...]
    queries: tuple[QueryUse, ...]

    def describe(self) -> list[str]:
        """Lines for review. None of the author's prose is in them, so it cannot mislead."""
        lines = [use.describe() for use in self.actions] + [use.describe() for use in self.queries]
        return lines or ["Show its own text; it reads nothing and runs nothing."]


def authority(manifest: Manifest, inputs: Mapping[str, str]) -> Authority:
    """An input that is not bound yet stands as `<name>`, so an app can be reviewed beforehand."""
    inputs = {name: inputs.get(name, f"<{name}>") for name in manifest.inputs}
    buttons: dict[str, list[Button]] = {}
    for button in manifest.buttons.values():
        buttons.setdefault(button.action, []).append(button)
    fields: dict[str, set[str]] = {}
    for part in manifest.view:
        if isinstance(part, Table):
            fields.setdefault(part.query, set()).update(part.fields_read)
    return Authority(
        tuple(
            ActionUse(action, _destinations(buttons[action], inputs), manifest.policy.runs_per_day)
            for action in sorted(buttons)
        ),
        tuple(QueryUse(query, tuple(sorted(fields[query]))) for query in sorted(fields)),
    )


def _destinations(buttons: Sequence[Button], inputs: Mapping[str, str]) -> tuple[str, ...] | None:
    templates = [button.args[DESTINATION] for button in buttons if DESTINATION in button.args]
    if any(name not in inputs for template in templates for name in variables(template)):
        return None
    return tuple(sorted({fill(template, inputs) for template in templates}))


def _listed(words: Sequence[str]) -> str:
    *others, last = map(repr, words)
    return f"{', '.join(others)} and {last}" if others else last
