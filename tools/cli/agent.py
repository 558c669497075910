"""Asking the agent, and fetching its model."""

from pathlib import Path
from typing import Any

import click

from .app_drafting import show_draft
from .calls import call, home
from .options import text_or_stdin
from .output import plain, reports, say, say_lines, show_step


def show_answer(answer: dict[str, Any]) -> None:
    if answer.get("draft"):
        show_draft(answer)
        return
    reached = [step for step in answer["steps"] if step["state"] != "planned"]
    if answer["status"] in ("done", "held") and not answer["failure"]:
        for step in reached:
            _show_reached(step)
        if later := len(answer["steps"]) - len(reached):
            say(f"{later} more to follow: waypost job show {answer['job']}")
        return
    say_lines(answer["reply"])
    if answer["status"] == "proposed":
        say(f"Only a proposal, so nothing was done. The plan: waypost job show {answer['job']}")


def _show_reached(step: dict[str, Any]) -> None:
    if step["result"] is not None:
        say_lines(step["result"])
    elif step["state"] == "committed" and step.get("undo"):
        say(step["summary"])
        say(f"Done. To take it back: waypost undo {step['id']}")
    else:
        show_step(step)


@click.command()
@click.argument("text", nargs=-1, callback=text_or_stdin)
@click.option("--dry-run", is_flag=True, help="Only show what it would do.")
@reports(show_answer)
def ask(text: str, dry_run: bool) -> object:
    """Ask in plain words. The model proposes; you approve."""
    return call("agent.ask", text=text, dry_run=dry_run)


@click.group()
def model() -> None:
    """Fetch the agent's model."""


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
                    click.echo(plain(stage), err=True)
            bars.update(tasks[stage], completed=done, total=total)

        return pull(source, show)
