"""Requests to other people's nodes, and looking after another of your own."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ...providers.contract.errors import Refusal
from .calls import call, run_action
from .options import pairs_argument, time_option, words_argument
from .output import reports, say, show_step

_POLL_S = 0.3
_NO_ANSWER_COMING = ("expired", "cancelled", "failed")

_ttl_option = time_option("--ttl", help="How long it may travel.  [default: 24h]")


def _show(request: dict[str, Any]) -> None:
    if request["answer"] is None:
        show_step(request)
        say("The answer will be in: waypost inbox")
        return
    for line in request["answer"]["text"].split("\n"):
        say(f"{request['args']['to']}: {line}")


def _requests(send: Callable[..., Any]) -> Callable[..., None]:
    """For a command that sends a request and returns its step."""

    @click.option("--wait", is_flag=True, help="Wait for the answer.")
    @time_option("--timeout", default="5m", show_default=True, help="For --wait.")
    @reports(_show)
    @wraps(send)
    def command(wait: bool, timeout: float, **options: object) -> object:
        step = send(**options)
        return _answered(step["id"], timeout) if wait else step | {"answer": None}

    return command


def _answered(step_id: str, timeout_s: float) -> object:
    deadline = time.monotonic() + timeout_s
    while not (request := call("peer.answer", id=step_id))["answer"]:
        if request["state"] in _NO_ANSWER_COMING or time.monotonic() >= deadline:
            raise Refusal(
                "timeout",
                f"no answer yet ({request['state']}: {request['reason']}); "
                "if one comes, it will be in `waypost inbox`",
            )
        time.sleep(_POLL_S)
    if (answer := request["answer"])["status"] == "failed":
        raise Refusal("failed", f"{request['args']['to']}: {answer['text']}")
    return request


@click.group()
def peer() -> None:
    """Ask a contact's node, as far as it has granted."""


@peer.command()
@click.argument("name")
@words_argument("text", required=True)
@_ttl_option
@_requests
def ask(name: str, text: str, ttl: float | None) -> object:
    """Ask NAME's agent in plain words."""
    return run_action("peer.ask", to=name, text=text, ttl_s=ttl)


@peer.command("call")
@click.argument("name")
@click.argument("action")
@pairs_argument("args")
@_ttl_option
@_requests
def call_action(name: str, action: str, args: dict[str, str], ttl: float | None) -> object:
    """Call one action, such as: sensor.read sensor=tank."""
    return run_action("peer.call", to=name, action=action, args=args, ttl_s=ttl)


def _add_admin_command(usage: str, summary: str) -> None:
    """`usage` is a verb of `admin.*` and its arguments, the optional ones in brackets."""
    verb, *words = usage.split()
    arguments = [click.Argument([w.strip("[]").lower()], required="[" not in w) for w in words]

    @peer.command(verb, help=summary, params=arguments)
    @_requests
    def administer(name: str, **args: str | None) -> object:
        given = {key: value for key, value in args.items() if value}
        return run_action("peer.admin", to=name, action=f"admin.{verb}", args=given)


_add_admin_command("status NAME", "See how another node of yours is doing.")
_add_admin_command("held NAME [ID]", "See what waits for approval there, or one step in full.")
_add_admin_command("approve NAME ID FINGERPRINT", "Approve a step there, as `peer held` lists it.")
_add_admin_command("grants NAME [WHO]", "List the grants there, or only those of WHO.")
_add_admin_command("revoke NAME ID", "End a grant there.")
