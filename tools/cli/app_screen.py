"""An app in the terminal: its view, a menu of its forms, and their questions."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from ...providers.contract.errors import Refusal
from .output import plain, say

if TYPE_CHECKING:
    from ...microapps.view import FormNode, View


def interact(look: Callable[[], "View"], submit: Callable[[str, dict[str, str]], None]) -> None:
    """Shows the view and its forms until the person quits. `submit` may raise `Refusal`."""
    from ...microapps.surfaces.terminal import terminal

    if not _has_terminal():
        raise Refusal("no_terminal", "this asks questions, so run it in a terminal")
    while True:
        view = look()
        click.echo(f"\n{terminal(view, commands=False)}\n")
        menu = {str(n): form for n, form in enumerate(view.forms(), 1)}
        say("   ".join([*(f"{n} {form.label}" for n, form in menu.items()), "q Quit"]))
        choice = click.prompt("Choose, or Enter to refresh", "", show_default=False).strip()
        if choice.lower() in ("q", "quit"):
            return
        if choice in menu:
            _fill_in(menu[choice], submit)


def _has_terminal() -> bool:
    return sys.stdin.isatty()


def _fill_in(form: "FormNode", submit: Callable[[str, dict[str, str]], None]) -> None:
    """After a refusal it offers what was typed, so that one slip does not cost a long form."""
    values: dict[str, str] = {}
    while True:
        for field in form.fields:
            options = f" ({', '.join(field.options)})" if field.options else ""
            offer = values.get(field.name) or field.default
            values[field.name] = click.prompt(
                plain(field.label + options + (f" [{offer}]" if offer else "")),
                offer or (None if field.required else ""),
                show_default=False,
            )
        try:
            return submit(form.name, values)
        except Refusal as refusal:
            say(str(refusal))
            if not (form.fields and click.confirm("Mend it?", default=True)):
                return None
