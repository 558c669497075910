"""Requests to other people's nodes, and looking after another of your own."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from ...providers.contract.errors import Refusal
from .calls import call, run_action
from .options import pairs, seconds
from .output import reports, say, show_step

_POLL_S = 0.3
_NO_ANSWER_COMING = ("expired", "cancelled", "failed")

_ttl_option = click.option(
    "--ttl", callback=seconds, metavar="TIME", help="How long it may travel.  [default: 24h]"
)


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
    @click.option(
        "--timeout",
        default="5m",
        callback=seconds,
        show_default=True,
        metavar="TIME",
        help="For --wait.",
    )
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


def _administer(name: str, verb: str, **args: str | None) -> object:
    given = {key: value for key, value in args.items() if value}
    return run_action("peer.admin", to=name, action=f"admin.{verb}", args=given)


@click.group()
def peer() -> None:
    """Ask a contact's node, as far as it has granted."""


@peer.command()
@click.argument("name")
@click.argument("text", nargs=-1, required=True)
@_ttl_option
@_requests
def ask(name: str, text: tuple[str, ...], ttl: float | None) -> object:
    """Ask NAME's agent in plain words."""
    return run_action("peer.ask", to=name, text=" ".join(text), ttl_s=ttl)


@peer.command("call")
@click.argument("name")
@click.argument("action")
@click.argument("args", nargs=-1, callback=pairs, metavar="[NAME=VALUE]...")
@_ttl_option
@_requests
def call_action(name: str, action: str, args: dict[str, str], ttl: float | None) -> object:
    """Call one action, such as: sensor.read sensor=tank."""
    return run_action("peer.call", to=name, action=action, args=args, ttl_s=ttl)


@peer.command()
@click.argument("name")
@_requests
def status(name: str) -> object:
    """See how another node of yours is doing."""
    return _administer(name, "status")


@peer.command()
@click.argument("name")
@click.argument("id", required=False)
@_requests
def held(name: str, id: str | None) -> object:
    """See what waits for approval there, or one step in full."""
    return _administer(name, "held", id=id)


@peer.command()
@click.argument("name")
@click.argument("id")
@click.argument("fingerprint")
@_requests
def approve(name: str, id: str, fingerprint: str) -> object:
    """Approve a step there, as `peer held` lists it."""
    return _administer(name, "approve", id=id, fingerprint=fingerprint)


@peer.command()
@click.argument("name")
@click.argument("who", required=False)
@_requests
def grants(name: str, who: str | None) -> object:
    """List the grants there, or only those of WHO."""
    return _administer(name, "grants", who=who)


@peer.command()
@click.argument("name")
@click.argument("id")
@_requests
def revoke(name: str, id: str) -> object:
    """End a grant there."""
    return _administer(name, "revoke", id=id)
