"""Drafting a micro-app from a sentence."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from ...providers.contract.errors import Refusal
from .app_authoring import as_seen
from .calls import call
from .options import output_option, text_or_stdin
from .output import reports, say, say_lines


def show_draft(answer: dict[str, Any]) -> None:
    """Only a person at a terminal, who has just been shown its authority, is asked to grant it."""
    say_lines(answer["reply"])
    if not (drafted := answer["draft"]):
        return
    if path := answer.get("path"):
        inputs = [f"{name}={typed}" for name, typed in drafted["inputs"].items()]
        say(f"Nothing was installed. Next: waypost app install {shlex.join([path, *inputs])}")
    elif _may_ask() and click.confirm("Install this?"):
        given = {key: drafted[key] for key in ("name", "source", "inputs")}
        call("app.install", **given, **as_seen(drafted))
        say(f"Installed. Next: waypost app view {drafted['name']}")
    else:
        say("Nothing was installed. To keep a draft: waypost app draft TEXT --output FILE.yaml")


def _may_ask() -> bool:
    is_dry_run = click.get_current_context().params.get("dry_run")
    return sys.stdin.isatty() and sys.stdout.isatty() and not is_dry_run


@click.command()
@click.argument("text", nargs=-1, callback=text_or_stdin)
@click.option("--app", metavar="NAME", help="Change this installed app.")
@output_option
@reports(show_draft)
def draft(text: str, app: str | None, output: Path | None) -> object:
    """Have the model draft an app, or a change to one. You review it like any other."""
    if output and output.exists():
        raise Refusal("file_exists", f"{output} is already there; choose another name")
    answer = call("app.draft", text=text, app=app)
    if output and answer["draft"]:
        output.write_text(answer["draft"]["source"], encoding="utf-8")
        answer["path"] = str(output)
    return answer
