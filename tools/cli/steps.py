"""Running one action, and deciding the steps that wait for the owner."""

from typing import Any

import click

from .calls import call
from .options import pairs_argument
from .output import ago, print_table, reports, say, show_step


def _finished(step: dict[str, Any]) -> object:
    return call("step.wait", id=step["id"]) if step["working"] else step


def _show_held(steps: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "asked", "by", "step"],
        [
            (
                step["id"],
                ago(step["age_s"]),
                step["actor"],
                f"{step['summary']}\n({step['reason']})",
            )
            for step in steps
        ],
        empty="Nothing waits for your approval.",
    )
    if any(step["held"] for step in steps):
        say("Next: waypost approve ID, or waypost deny ID")


@click.command()
@reports(_show_held)
def held() -> object:
    """List the steps that wait for your approval."""
    return call("step.held")


@click.command()
@click.argument("id")
@reports(show_step)
def approve(id: str) -> object:
    """Run a held step, exactly as shown, once."""
    return _finished(call("step.approve", id=id))


@click.command()
@click.argument("id")
@reports(lambda step: say(f"Denied: {step['summary']}"))
def deny(id: str) -> object:
    """Reject a held step."""
    return call("step.deny", id=id)


@click.command()
@click.argument("id")
@reports(lambda step: say(f"Undone: {step['summary']}"))
def undo(id: str) -> object:
    """Take back a reversible step, such as a reminder."""
    return call("step.undo", id=id)


@click.command()
@click.argument("id")
@click.argument("verdict", type=click.Choice(["happened", "did-not"], case_sensitive=False))
@reports(show_step)
def resolve(id: str, verdict: str) -> object:
    """Say what became of a step whose outcome is unknown."""
    return call("step.resolve", id=id, happened=verdict == "happened")


def _show_done(done: Any) -> None:
    if isinstance(done, dict):
        show_step(done)
        return
    print_table(
        ["action", "effect", "undo", "does"],
        [
            (
                f"{a['name']} {' '.join(a['arguments']['properties'])}",
                a["effect"],
                a["undo"] or "none",
                a["summary"],
            )
            for a in done
        ],
    )


@click.command()
@click.argument("action", required=False)
@pairs_argument("args")
@reports(_show_done)
def do(action: str | None, args: dict[str, str]) -> object:
    """Run any ACTION yourself, or with none, list them."""
    if not action:
        return call("action.list")
    return _finished(call("step.run", action=action.lower(), args=args))
