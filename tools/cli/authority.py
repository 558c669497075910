"""Deciding held steps, and seeing and ending grants."""

from typing import Any

import click

from ...daemon.durations import format_duration
from .calls import call
from .output import ago, print_table, reports, say, show_step


def _show_held(steps: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "asked", "by", "step"],
        [(step["id"], ago(step["age_s"]), step["actor"], step["summary"]) for step in steps],
        empty="Nothing waits for your approval.",
    )
    if steps:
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
    return call("step.approve", id=id)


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


def _scope(grant: dict[str, Any]) -> str:
    parts = [
        f"{limit['amount']:g} {resource} in {format_duration(limit['per_s'])}"
        for resource, limit in grant["limits"].items()
    ]
    if grant["destinations"]:
        parts.append(f"to {', '.join(grant['destinations'])}")
    if grant["fields"]:
        parts.append(f"fields {', '.join(grant['fields'])}")
    if (left_s := grant["expires_in_s"]) is not None:
        parts.append(f"for {format_duration(left_s)}" if left_s > 0 else "expired")
    return "; ".join(parts)


def _show_grants(grants: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "who", "action", "tier", "scope"],
        [
            (each["id"], each["actor"], each["action"], each["tier"], _scope(each))
            for each in grants
        ],
        empty="Nobody but you may do anything.",
    )


@click.command()
@reports(_show_grants)
def grants() -> object:
    """List what the agent, apps and peers may do."""
    return call("grant.list")


@click.command()
@click.argument("id")
@reports(lambda grant: say(f"Revoked: {grant['action']} for {grant['actor']}."))
def revoke(id: str) -> object:
    """End a grant."""
    return call("grant.revoke", id=id)
