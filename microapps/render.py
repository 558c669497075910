"""One view tree, drawn for each surface. Text is made safe here, in the way each surface needs."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict

from rich.cells import cell_len

from ..providers.contract.errors import Refusal
from .view import ActionsNode, ButtonNode, Node, TableNode, TextNode, View
from .wording import one_line, unknown

# One long message must not push the columns of every other row off the screen.
_MAX_PADDED_CELLS = 40


def render(view: View, surface: str) -> str:
    draw = SURFACES.get(surface.strip().lower())
    if draw is None:
        raise Refusal("unknown_surface", unknown("surface", surface, SURFACES))
    return draw(view)


def _json(view: View) -> str:
    return json.dumps(asdict(view), indent=2)


def _terminal(view: View) -> str:
    title = one_line(view.title)
    blocks = [[title, "=" * cell_len(title)], *(_lines(view.app, node) for node in view.children)]
    return "\n\n".join("\n".join(block) for block in blocks)


def _lines(app: str, node: Node) -> list[str]:
    match node:
        case TextNode():
            return [one_line(node.text)]
        case TableNode():
            grid = _grid([node.columns, *node.rows]) if node.rows else []
            notice = [f"  {one_line(node.notice)}"] if node.notice else []
            return [one_line(node.label), *grid, *notice]
        case ActionsNode():
            return _grid([(f"[{b.label}]", _command(app, b)) for b in node.buttons])


def _command(app: str, button: ButtonNode) -> str:
    words = ["waypost app press", app, button.name]
    for field in button.fields:
        word = f"{field.name}={field.type.upper()}"
        words.append(f"[{word}]" if field.optional else word)
    return " ".join(words)


def _grid(rows: Sequence[Sequence[str]]) -> list[str]:
    safe = [[one_line(cell) for cell in row] for row in rows]
    widths = [
        min(max(map(cell_len, column)), _MAX_PADDED_CELLS) for column in zip(*safe, strict=True)
    ]
    return ["".join(map(_cell, row, widths)).rstrip() for row in safe]


def _cell(text: str, width: int) -> str:
    return "  " + text + " " * (width - cell_len(text))


SURFACES: dict[str, Callable[[View], str]] = {"terminal": _terminal, "json": _json}
