"""Asking the agent."""

from typing import Any

import click

from .app_drafting import show_draft
from .calls import call
from .options import text_or_stdin
from .output import reports, say, say_lines, show_step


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
