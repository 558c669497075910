"""Run this file to print the table of operations for the docs."""

import inspect
from pathlib import Path

from waypost.daemon.serve.api import OPERATIONS
from waypost.daemon.serve.api.reach import reach_of

MANUAL = Path(__file__).parents[3] / "docs" / "interfaces.md"


def table():
    lines = ["| Operation | Parameters (`?` is optional) | Reach | Does |", "|---|---|---|---|"]
    for name, operation in sorted(OPERATIONS.items()):
        fields = operation.parameters.model_fields.items()
        parameters = ", ".join(
            f"`{key}{'' if field.is_required() else '?'}`" for key, field in fields
        )
        summary = " ".join(inspect.getdoc(operation.handler).split())
        lines.append(f"| `{name}` | {parameters} | {reach_of(name)} | {summary} |")
    return "\n".join(lines) + "\n"


def test_the_manual_lists_every_operation_as_it_is():
    assert table() in MANUAL.read_text()


if __name__ == "__main__":
    print(table(), end="")
