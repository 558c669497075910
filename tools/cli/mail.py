"""Sending, reading and following mail."""

import json
import sys
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import click

from ...daemon.kernel.words.durations import format_duration
from .calls import call, home, run_action
from .completion import addressees
from .options import text_or_stdin, yes_option
from .output import ago, json_option, print_json, print_table, reports, say, show_step, warn
from .routes import policy_option, ttl_option

_LARGE_BYTES = 500
_PAGE = 500

_limit_option = click.option("--limit", type=click.IntRange(1), help="Only the latest N.")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("name", shell_complete=addressees)
@click.argument("text", required=False, callback=text_or_stdin)
@ttl_option
@policy_option
@click.option("--dry-run", is_flag=True, help="Only show what it would cost.")
@yes_option(help="Send a long text without a question.")
@json_option
def send(
    name: str, text: str, ttl: float, policy: str | None, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Send TEXT to NAME, a contact, guest or group. It waits for them if need be."""
    args = {"to": name, "text": text, "ttl_s": ttl, "policy": policy}
    if dry_run:
        quote = call("mail.quote", args=args)
        print_json(quote) if as_json else say(_cost(quote))
        return
    if len(text.encode(errors="replace")) > _LARGE_BYTES:
        warn(_cost(call("mail.quote", args=args)))
        if sys.stdin.isatty() and not yes:
            click.confirm("Send it?", abort=True, err=True)
    (print_json if as_json else show_step)(run_action("message.send", **args))


def _cost(quote: dict[str, Any]) -> str:
    airtime = f", at least {quote['airtime_s']:.1f} s of airtime" if quote["airtime_s"] else ""
    return f"This takes {quote['size_bytes']} sealed bytes in {quote['frames']} frame(s){airtime}."


@click.command()
@click.argument("id")
@reports(lambda step: say("Cancelled. A copy that is already out may still arrive."))
def cancel(id: str) -> object:
    """Withdraw a message that has not arrived."""
    return run_action("message.cancel", id=id)


@click.command()
@click.argument("when")
@click.argument("text", required=False, callback=text_or_stdin)
@reports(show_step)
def remind(when: str, text: str) -> object:
    """Put TEXT in your inbox at a time, such as "Friday 9 am"."""
    return run_action("reminder.create", when=when, text=text)


def _show_inbox(letters: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "from", "written", "arrived", "text"],
        [(m["id"], _author(m), _written(m), ago(m["age_s"]), m["text"]) for m in letters],
        empty="The inbox is empty.",
    )


def _author(letter: dict[str, Any]) -> str:
    return f"{letter['from']} to {letter['group']}" if letter["group"] else str(letter["from"])


def _written(letter: dict[str, Any]) -> str:
    """By the sender's clock, so the year is shown whenever it is not the one of arrival."""
    if letter["written_at"] is None:
        return "unknown" if letter["kind"] != "reminder" else ""
    written = datetime.fromtimestamp(letter["written_at"]).astimezone()
    same_year = written.year == datetime.fromtimestamp(letter["received_at"]).year
    return f"{written:%d %b %H:%M %Z}" if same_year else f"{written:%d %b %Y %H:%M %Z}"


@click.command()
@_limit_option
@click.option("--follow", "-f", is_flag=True, help="Keep printing mail as it arrives, a line each.")
@json_option
def inbox(limit: int | None, follow: bool, as_json: bool) -> None:
    """List what has arrived, oldest first."""
    if not follow:
        (print_json if as_json else _show_inbox)(_listed("mail.inbox", limit))
        return
    for letter in _letters_as_they_come(limit):
        received = datetime.fromtimestamp(letter["received_at"]).astimezone()
        arrived = f"arrived {received:%d %b %H:%M %Z}"
        when = arrived if letter["written_at"] is None else f"written {_written(letter)}"
        line = f"{letter['id']}  {when}  {_author(letter)}: {letter['text']}"
        click.echo(json.dumps(letter)) if as_json else say(line)


def _listed(box: str, limit: int | None) -> list[dict[str, Any]]:
    """Read a page at a time, since the radio waits for each call."""
    listed: list[dict[str, Any]] = []
    while wanted := min(_PAGE, limit - len(listed)) if limit else _PAGE:
        page = call(box, limit=wanted, before=listed[0]["id"] if listed else None)
        listed[:0] = page
        if len(page) < wanted:
            break
    return listed


def _letters_as_they_come(limit: int | None) -> Iterator[dict[str, Any]]:
    """It outlasts a restart of the daemon, and misses nothing that came meanwhile."""
    from ..companion import Client

    node, place = Client(home().path), call("hello")
    listed = {letter["id"]: letter for letter in _listed("mail.inbox", limit)}
    yield from listed.values()
    for event in node.notices(place["seq"], ["inbox.added"], place["era"]):
        if event["stream"] not in listed:
            yield event["letter"]


def _show_outbox(messages: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "to", "sent", "state", "message"],
        [
            (m["id"], m["to"], ago(m["age_s"]), m["state"], f"{m['text']}\n({m['reason']})")
            for m in messages
        ],
        empty="Nothing sent yet. Try: waypost send NAME TEXT",
    )


@click.command()
@_limit_option
@reports(_show_outbox)
def outbox(limit: int | None) -> object:
    """List what you sent, and how each message stands."""
    return _listed("mail.outbox", limit)


def _show_trace(trace: dict[str, Any]) -> None:
    if "summary" in trace:
        say(trace["summary"])
        say(f"{'held' if trace['held'] else trace['state']}: {trace['reason']}")
        for recipient in trace["recipients"]:
            if "tries" in recipient:
                _show_waiting(recipient, alone=len(trace["recipients"]) == 1)
        say("")
    if trace["partial"]:
        say(f"Only the latest are shown; for more: waypost record search {trace['id']}")
    print_table(["when", "what"], [(ago(each["age_s"]), each["text"]) for each in trace["events"]])


def _show_waiting(recipient: dict[str, Any], alone: bool) -> None:
    if not alone:
        say(f"{recipient['name']}: {recipient['reason']}")
    retry_s = recipient["next_retry_s"]
    say(f"  Held by     {', '.join(['this node', *recipient['holders']])}")
    say(f"  Tries       {recipient['tries']}")
    if retry_s is not None:
        say(f"  Next try    in {format_duration(retry_s)}, or sooner if a radio is heard")
    say(f"  Expires     in {format_duration(recipient['expires_in_s'])}")


@click.command()
@click.argument("id")
@reports(_show_trace)
def trace(id: str) -> object:
    """Show why a message has not arrived, or how it did."""
    return call("trace", id=id)
