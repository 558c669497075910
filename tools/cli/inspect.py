"""`waypost inspect`."""

import sys

import click

from ...providers.contract.errors import Refusal
from .calls import call, home
from .output import json_option, print_json


@click.command()
@json_option
def inspect(as_json: bool) -> None:
    """Watch links, queues, budgets, approvals and frames, live."""
    from dataclasses import asdict

    from ..inspector.panels import Snapshot

    snapshot = Snapshot.take(lambda method, params: call(method, **params))
    if as_json:
        print_json(asdict(snapshot))
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Refusal("no_terminal", "the inspector needs a terminal; use ssh -t, or --json")
    from ..inspector.app import Inspector

    Inspector(home()).run()
