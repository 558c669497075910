"""Reviewing, installing and using micro-apps."""

import sys
from typing import Any

import click

from ...providers.contract.errors import Refusal
from .app_authoring import COMMANDS, named, show_review
from .app_screen import interact
from .calls import call, call_anywhere
from .options import pairs
from .output import json_option, print_json, print_table, reports, say, show_step


@click.group(commands=COMMANDS)
def app() -> None:
    """Review, install and use micro-apps."""


def _show_apps(apps: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "title", "description"],
        [(each["name"], each["title"], each["description"]) for each in apps],
        empty="No app is installed. See: waypost app list --library",
    )


@app.command("list")
@click.option("--library", is_flag=True, help="The apps that ship with Waypost.")
@reports(_show_apps)
def list_(library: bool) -> object:
    """List the installed apps."""
    return call_anywhere("app.library") if library else call("app.list")


def _show_installed(app: dict[str, Any]) -> None:
    say(
        f"Installed, and granted for {app['grant_days']} days. Next: waypost app view {app['name']}"
    )


@app.command()
@click.argument("app")
@click.argument("inputs", nargs=-1, metavar="[INPUT=VALUE]...", callback=pairs)
@click.option("--yes", is_flag=True, help="Grant what it asks for without a question.")
@json_option
def install(app: str, inputs: dict[str, str], yes: bool, as_json: bool) -> None:
    """Install APP under a grant of exactly the authority shown."""
    given = named(app)
    review = call("app.review", **given, inputs=inputs)
    if not as_json:
        show_review(review)
    if not yes and (as_json or not sys.stdin.isatty()):
        raise Refusal("not_confirmed", "nothing was installed; to grant what it asks, add --yes")
    if yes or click.confirm("Grant this?", abort=True):
        (print_json if as_json else _show_installed)(call("app.install", **given, inputs=inputs))


@app.command()
@click.argument("name")
@json_option
def view(name: str, as_json: bool) -> None:
    """Show an installed app."""
    click.echo(call("app.view", name=name, surface="json" if as_json else "terminal"))


def _show_result(result: dict[str, Any]) -> None:
    for step in result["steps"]:
        show_step(step)
    for line in [
        *(result["replies"] or ["Recorded."] * bool(result["changed"])),
        *result["problems"],
    ]:
        say(line)


@app.command("open")
@click.argument("name")
def open_(name: str) -> None:
    """Use an installed app in the terminal."""
    from ...microapps.surfaces.text import from_json

    interact(
        lambda: from_json(call("app.view", name=name, surface="json")),
        lambda form, values: _show_result(call("app.press", name=name, button=form, values=values)),
    )


@app.command()
@click.argument("name")
@click.argument("button")
@click.argument("values", nargs=-1, metavar="[FIELD=VALUE]...", callback=pairs)
@reports(_show_result)
def press(name: str, button: str, values: dict[str, str]) -> object:
    """Press one of an installed app's buttons."""
    return call("app.press", name=name, button=button, values=values)


@app.command()
@click.argument("name")
@reports(lambda app: say(f"Removed {app['name']} and its grants."))
def remove(name: str) -> object:
    """Remove an app and its grants."""
    return call("app.remove", name=name)
