"""Commands that hand their words straight to an operation.

`rpc` calls any. Another name that is listed for this module calls the operations that begin with
it, so `waypost rain add mm=4` would call `rain.add`.
"""

import json
from importlib import import_module

import click

from .calls import call
from .options import pairs
from .output import print_json, reports, say_lines


def _parameters(ctx: click.Context, option: object, words: tuple[str, ...]) -> dict[str, object]:
    parameters: dict[str, object] = {}
    for name, value in pairs(ctx, option, words).items():
        try:
            parameters[name.removesuffix(":")] = json.loads(value) if name.endswith(":") else value
        except (ValueError, RecursionError) as error:
            raise click.BadParameter(f"what follows {name}= is not JSON: {error}") from None
    return parameters


def _show(result: object) -> None:
    if isinstance(result, str):
        say_lines(result.replace("\r\n", "\n").removesuffix("\n"))
    elif result is not None:
        print_json(result)


def _command(name: str, prefix: str, summary: str | None) -> click.Command:
    @click.command(name, help=summary)
    @click.argument("operation")
    @click.argument(
        "parameters", nargs=-1, metavar="[NAME=TEXT | NAME:=JSON]...", callback=_parameters
    )
    @reports(_show)
    def command(operation: str, parameters: dict[str, object]) -> object:
        return call(prefix + operation, **parameters)

    return command


rpc = _command(
    "rpc",
    "",
    """Call any of the node's operations, and print its answer.

    Give a list or an object as NAME:=JSON. The operation rpc.discover lists them all.
    """,
)


def __getattr__(subject: str) -> click.Command:
    if subject.startswith("_"):
        raise AttributeError(subject)
    return _command(subject, f"{subject}.", import_module(f"waypost.daemon.{subject}").__doc__)
