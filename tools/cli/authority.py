"""Grants, limits and the halt switch."""

import re
from contextlib import suppress
from typing import Any

import click

from ...daemon.kernel.words.durations import format_duration
from ...providers.contract.errors import Refusal
from .calls import call
from .options import pairs_argument, pairs_option, seconds, time_option
from .output import print_table, reports, say

_LONGEST_WINDOW_S = 86400

_who_option = click.option(
    "--who",
    default="agent",
    show_default=True,
    help="agent, agent:INSTANCE, app:NAME, a contact, a guest or 'any guest'.",
)


def _quota(resource: str, text: str) -> dict[str, object]:
    """`20`, `20/day` or `20/6h`. An amount may also be typed as `2h`, `16MiB` or `5,000`."""
    amount, _, span = text.partition("/")
    quota: dict[str, object] = {"amount": amount}
    if span:
        quota["per_s"] = per_s = seconds(None, None, span if span[0].isdigit() else f"1{span}")
        if per_s and per_s > _LONGEST_WINDOW_S:
            raise Refusal("invalid_params", f"{text}: a window is at most a day; give N/day")
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", amount):
        return quota | {"amount": amount.replace(",", "")}
    if resource.lower().endswith(("_s", "airtime")) and amount[-1:].isalpha():
        return quota | {"amount": seconds(None, None, amount)}
    if resource.lower().endswith("_bytes"):
        from pydantic import ByteSize, TypeAdapter

        with suppress(ValueError):  # The node says what is wrong with it.
            return quota | {"amount": int(TypeAdapter(ByteSize).validate_python(amount))}
    return quota


def _scope(grant: dict[str, Any]) -> str:
    parts = [
        f"{limit['amount']:g} {resource} in {format_duration(limit['per_s'])}"
        for resource, limit in grant["limits"].items()
    ]
    if grant["destinations"]:
        parts.append(f"to {', '.join(grant['destinations'])}")
    if grant["fields"]:
        parts.append(f"fields {', '.join(grant['fields'])}")
    if grant["providers"]:
        parts.append(f"through {', '.join(grant['providers'])}")
    if (grant["starts_in_s"] or 0) > 0:
        parts.append(f"starting in {format_duration(grant['starts_in_s'])}")
    if (left_s := grant["expires_in_s"]) is not None:
        parts.append(f"ending in {format_duration(left_s)}" if left_s > 0 else "expired")
    return "; ".join(parts)


def _tier(grant: dict[str, Any]) -> object:
    """An operation that writes has no tier, and showing 0 would say that it only reads."""
    return "acts" if grant["is_operation"] and not grant["only_reads"] else grant["tier"]


def _show_grants(grants: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "who", "action", "tier", "scope"],
        [(each["id"], each["actor"], each["action"], _tier(each), _scope(each)) for each in grants],
        empty="Nobody but you may do anything.",
    )


@click.command()
@reports(_show_grants)
def grants() -> object:
    """List what the agent, apps and peers may do."""
    return call("grant.list")


def _show_revoked(grant: dict[str, Any]) -> None:
    say(f"Revoked: {grant['action']} for {grant['actor']}.")
    if grant["beside"]:
        say("These still stand:")
        _show_grants(grant["beside"])


def _show_given(grants: list[dict[str, Any]]) -> None:
    _show_grants(grants)
    for name in grants[0]["unknown_sensors"]:
        say(f"No sensor is called {name!r} yet; see `waypost sensor list`.")
    if earlier := [each for grant in grants for each in grant["beside"]]:
        say("")
        say("Grants add up, so these still apply too (--replace would have ended them):")
        _show_grants(earlier)


@click.command()
@click.argument("id")
@reports(_show_revoked)
def revoke(id: str) -> object:
    """End a grant, and stop the work queued under it."""
    return call("grant.revoke", id=id)


@click.command()
@click.argument("action")
@_who_option
@click.option(
    "--tier", type=click.IntRange(0, 4), help="[default: 0 for a read, 4 for admin.*, or else 3]"
)
@click.option(
    "--to", multiple=True, metavar="NAME", help="Only to them; for a read, where it may go."
)
@click.option("--field", "fields", multiple=True, help="Only this field or sensor.")
@click.option("--provider", "providers", multiple=True, help="Only through this provider.")
@time_option("--in", "starts_in_s", help="Start after this long.")
@time_option("--for", "for_s", help="[at tier 4, default: 30d]")
@pairs_option(
    "--limit", "limits", metavar="RESOURCE=N/TIME", help="[at tier 4, default: actions=20/day]"
)
@click.option("--replace", is_flag=True, help="End their other grants for ACTION.")
@reports(_show_given)
def grant(limits: dict[str, str], **scope: object) -> object:
    """Let the agent, an app or a contact use ACTION.

    \b
    waypost grant message.send --tier 4 --to Maya --for 7d --limit actions=5/hour
    waypost grant sensor.read --who Maya --field tank
    """
    quotas = {name.lower(): _quota(name, text) for name, text in limits.items()}
    return call("grant.give", limits=quotas, **scope)


_VERDICTS = {
    "run": "It would run",
    "hold": "It would be held",
    "propose": "It could only be proposed",
    "deny": "It would be denied",
}


def _show_explanation(found: dict[str, Any]) -> None:
    say(f"{found['actor']}: {found['summary']}")
    say(f"{_VERDICTS[found['verdict']]}: {found['rule']}.")
    if found["provider_choice"]:
        say(f"Provider: {found['provider_choice']}.")


@click.command()
@click.argument("action")
@pairs_argument("args")
@_who_option
@reports(_show_explanation)
def explain(action: str, args: dict[str, str], who: str) -> object:
    """Show what the gate would say to a call, and by which rule.

    For example: waypost explain message.send to=Maya text=hello
    """
    return call("grant.explain", action=action, args=args, who=who)


def _show_halt(switch: dict[str, bool]) -> None:
    if switch["halted"]:
        say("Halted: no agent, app or peer does anything without your approval.")
        say("Sealed mail, relaying and reminders go on. To end it: waypost halt --lift")
    else:
        say("Grants apply again. Steps that were held meanwhile still wait: waypost held")


@click.command()
@click.option("--lift", is_flag=True, help="Let grants apply again.")
@reports(_show_halt)
def halt(lift: bool) -> object:
    """Halt all autonomy at once."""
    return call("authority.halt", halted=not lift)


def _limit_row(limit: dict[str, Any]) -> tuple[str, ...]:
    used = "" if limit["used"] is None else f"{round(limit['used'], 2):.10g}"
    window = f" in {format_duration(limit['per_s'])}" if limit["per_s"] else ""
    return limit["scope"], limit["resource"], used, f"{limit['amount']:.10g}{window}"


def _show_limits(limits: list[dict[str, Any]]) -> None:
    print_table(["scope", "resource", "used", "limit"], map(_limit_row, limits))


@click.command()
@click.argument("words", nargs=-1, metavar="[SCOPE RESOURCE AMOUNT[/TIME]]")
@reports(_show_limits)
def limit(words: tuple[str, ...]) -> object:
    """List the budgets of agents, apps and peers, or set one.

    SCOPE is node, owner (all that acts for you), others (each peer), job (each job),
    agent:INSTANCE, a contact or a job's id. AMOUNT may be `none`, which lifts it.

    \b
    waypost limit Maya tokens 5000/day
    waypost limit node storage_bytes 4MiB/day
    waypost limit job lifetime_s 2h
    """
    if not words:
        return call("limit.list")
    if len(words) != 3:
        raise click.UsageError("give a scope, a resource and an amount, or nothing")
    scope, resource, amount = words
    quota = {"amount": None} if amount.lower() == "none" else _quota(resource, amount)
    return call("limit.set", scope=scope, resource=resource.lower(), **quota)
