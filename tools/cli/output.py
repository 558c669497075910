"""What commands print: JSON for scripts, and tables and ages for people."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import click

from ...daemon.kernel.words.durations import format_duration

Show = Callable[[Any], None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON for scripts.")

_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def reports(show: Show) -> Callable[[Callable[..., object]], Callable[..., None]]:
    """For a command that returns its result: prints it through `show`, or as JSON."""

    def decorate(command: Callable[..., object]) -> Callable[..., None]:
        @wraps(command)
        def report(*args: object, as_json: bool, **options: object) -> None:
            (print_json if as_json else show)(command(*args, **options))

        return json_option(report)

    return decorate


class NodeGroup(click.Group):
    """A group in which a command that only calls an operation is declared on its printer."""

    def calls(self, usage: str, summary: str, name: str | None = None) -> Callable[[Show], Show]:
        """Adds a command that hands its parameters, unchanged, to an operation.

        `usage` is the operation and its first arguments, as in "contact.rename NAME NEW_NAME".
        It also takes the click parameters that stand below it, down to the next such command.
        Unless it has a `name`, it is called by the operation's last word.
        """
        method, *words = usage.split()
        arguments = [click.Argument([word.lower()]) for word in words]
        register = self.command(name or method.rpartition(".")[2], help=summary, params=arguments)

        def add_command(show: Show) -> Show:
            def report(as_json: bool, **params: object) -> None:
                from .calls import call  # Only a command that calls the node imports the client.

                (print_json if as_json else show)(call(method, **params))

            json_option(register(show)).callback = report
            return show

        return add_command


def plain(text: object) -> str:
    """One line that cannot move the cursor, recolour or reorder anything, whoever wrote it."""
    return _escaped(str(text), _steers_terminal)


def laid_bare(text: str) -> str:
    """With every letter that no screen shows written out, even those that join an emoji."""
    return _escaped(text, _is_invisible)


def _escaped(text: str, is_unfit: Callable[[str], bool]) -> str:
    return "".join(c.encode("unicode_escape").decode() if is_unfit(c) else c for c in text)


def _steers_terminal(letter: str) -> bool:
    is_control = unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp")
    return is_control or unicodedata.bidirectional(letter) in _REORDERING


def _is_invisible(letter: str) -> bool:
    return not letter.isprintable() or "VARIATION SELECTOR" in unicodedata.name(letter, "")


def say(text: str) -> None:
    click.echo(plain(text))


def warn(text: str) -> None:
    click.echo(plain(text), err=True)


def say_lines(text: str) -> None:
    for line in text.split("\n"):
        say(line)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """The last column takes what width is left. In a pipe nothing wraps, so that grep works."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading.upper(), no_wrap=heading != headings[-1], overflow="fold")
    for row in rows:
        table.add_row(*(Text("\n".join(map(plain, str(cell).split("\n")))) for cell in row))
    if not table.rows:
        say(empty)
        return
    console = Console()
    if not console.is_terminal:
        console.width = 1 << 16
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


def ago(seconds: float | None) -> str:
    return "never" if seconds is None else f"{format_duration(seconds)} ago"


def show_step(step: dict[str, Any]) -> None:
    say(step["summary"])
    if step["result"] is not None:
        say_lines(step["result"])
    elif step["held"]:
        say(f"Held: {step['reason']}. Next: waypost approve {step['id']} (or deny)")
    else:
        say(f"{step['state']}: {step['reason']}. Follow it: waypost trace {step['id']}")
