"""A view as lines for a terminal. It holds no escape codes, so it suits a pipe as well."""

from collections.abc import Sequence

from rich.cells import cell_len

from ..view import FormNode, Node, View
from ..wording import one_line
from . import geometry

# One long message must not push the columns of every other row off the screen.
_MAX_PADDED_CELLS = 40
_BAR_CELLS = 20
_SPARKS = "▁▂▃▄▅▆▇█"
_SPARK_CELLS = 60


def terminal(view: View, *, commands: bool = True) -> str:
    """With `commands`, each form is shown as the command that submits it."""
    app = view.app if commands else ""
    title = one_line(view.title)
    blocks = [[title, "=" * cell_len(title)], *(_block(app, node) for node in view.children)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _block(app: str, node: Node) -> list[str]:
    commands = _grid([(f"[{form.label}]", _command(app, form)) for form in node.forms if app])
    label = [one_line(node.label)] if node.label else []
    if node.children:
        return label + [f"  {line}" for child in node.children for line in _block(app, child)]
    if (body := _body(node)) is None:
        return [*map(one_line, node.fallback()), *commands]
    notice = [f"  {one_line(node.notice)}"] if node.notice else []
    return [*label, *body, *notice, *commands]


def _body(node: Node) -> list[str] | None:
    """None where the text fallback is as good."""
    if node.fraction is not None:
        return [f"  {_bar(node.fraction).ljust(_BAR_CELLS, '░')}  {node.text}"]
    if node.pixels:
        return ["  " + line.replace("#", "██").replace(".", "  ").rstrip() for line in node.pixels]
    if not node.items:
        return [] if node.forms and not node.notice else None
    cells = [item.cells for item in node.items]
    if node.is_line_chart:
        heights = geometry.shares([item.y or 0 for item in node.items])
        heights = heights[::-1][:: -(-len(heights) // _SPARK_CELLS)][::-1]
        return [f"  {''.join(_SPARKS[round(h * 7)] for h in heights)}  {node.text}"]
    if node.type == "chart":
        shares = geometry.bars(node.items)
        return _grid([[*row, _bar(share)] for row, share in zip(cells, shares, strict=True)])
    if node.type == "checklist":
        return _grid([[f"[{'x' if item.done else '_'}] {item.cells[0]}"] for item in node.items])
    return _grid([node.columns, *cells] if node.columns else cells)


def _bar(share: float) -> str:
    return "█" * round(share * _BAR_CELLS)


def _command(app: str, form: FormNode) -> str:
    words = ["waypost app press", app, form.name]
    for field in form.fields:
        word = f"{field.name}={'|'.join(field.options) or field.type.upper()}"
        words.append(word if field.required else f"[{word}]")
    return " ".join(words)


def _grid(rows: Sequence[Sequence[str]]) -> list[str]:
    safe = [[one_line(cell) for cell in row] for row in rows]
    widths = [
        min(max(map(cell_len, column)), _MAX_PADDED_CELLS) for column in zip(*safe, strict=True)
    ]
    return ["".join(map(_cell, row, widths)).rstrip() for row in safe]


def _cell(text: str, width: int) -> str:
    return "  " + text + " " * (width - cell_len(text))
