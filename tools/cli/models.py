"""Fetching the agent's model, or connecting a stronger one."""

from pathlib import Path
from typing import Any

import click

from .calls import call, home
from .options import seconds
from .output import NodeGroup, plain, print_table, reports, say, warn


@click.group(cls=NodeGroup)
def model() -> None:
    """Fetch the agent's model, or connect a stronger one."""


def _show_model(model: dict[str, Any]) -> None:
    say(f"This node now uses {model['name']}. Try: waypost ask TEXT")
    say("The first answer may take minutes, while the model reads the node's actions.")


@model.command()
@click.argument("repo")
@reports(_show_model)
def pull(repo: str) -> object:
    """Fetch REPO into your cache and make it this node's model.

    REPO is a GGUF file or repository, or a Llama-architecture safetensors repository such as
    HuggingFaceTB/SmolLM2-360M-Instruct. If it is interrupted, run it again to carry on.
    """
    home().require_node()
    return call("model.use", path=str(home().keep_model(pull_with_progress(repo)).resolve()))


def _show_connected(server: dict[str, Any]) -> None:
    say(f"Requests of {', '.join(server['who'])} now go to {server['url']}, whenever it answers.")
    say(f"Private data needs a grant, such as: waypost grant mail.read --to model:{server['name']}")
    if server["url"].startswith("http:"):
        say("Over plain HTTP, whoever can watch the network can read them, and the key.")


@model.command()
@click.argument("name")
@click.argument("url")
@click.option("--model", default="default", help="The server's name for it, if it has several.")
@click.option("--key", metavar="NAME", help="Its API key, as stored by `waypost secret NAME`.")
@click.option(
    "--who",
    multiple=True,
    default=["agent"],
    show_default=True,
    help="Whose requests may go there: agent, agent:INSTANCE, token:NAME or a contact.",
)
@click.option("--timeout", default="60s", callback=seconds, show_default=True, help="To answer.")
@reports(_show_connected)
def connect(timeout: float, **params: object) -> object:
    """Prefer an OpenAI-compatible server, such as llama.cpp's, to the local model."""
    return call("model.connect", timeout_s=timeout, **params)


@model.calls("model.disconnect NAME", "Stop using a model server.")
def _show_disconnected(server: dict[str, Any]) -> None:
    say(f"Removed {server['name']}, and the grants that named it.")


@model.calls("model.servers", "List the model servers, and why any last failed.")
def _show_servers(servers: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "url", "for", "problem"],
        [(s["name"], s["url"], ", ".join(s["who"]), s["problem"] or "none seen") for s in servers],
        empty="No model servers. Add one: waypost model connect NAME URL",
    )


def pull_with_progress(source: str) -> Path:
    from rich import progress
    from rich.console import Console

    from ...providers.models.pull import pull

    console = Console(stderr=True)
    stage_column = progress.TextColumn("{task.description}", markup=False)
    _, *columns = progress.Progress.get_default_columns()
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        stage_column, *columns, console=console, disable=not console.is_terminal
    ) as bars:

        def show(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(plain(stage))
                if not console.is_terminal:
                    warn(stage)
            bars.update(tasks[stage], completed=done, total=total)

        return pull(source, show)
