"""Finding faults."""

from typing import Any

import click

from ...providers.contract.errors import Refusal
from .calls import call, home
from .output import json_option, print_json, print_table


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check radio, channel, region, relay mode, clock, disk and model."""
    checks = _checks()
    if as_json:
        print_json(checks)
    else:
        print_table(
            ["check", "state", "finding"], [(c["topic"], c["state"], c["text"]) for c in checks]
        )
    if faults := dict.fromkeys(check["topic"] for check in checks if check["state"] == "fault"):
        raise Refusal(
            "faults_found", f"faults in: {', '.join(faults)}; each finding says how to mend it"
        )


def _checks() -> list[dict[str, Any]]:
    try:
        disk_fault = call("status")["disk_fault"]
    except Refusal as refusal:
        if refusal.code == "storage_failed":
            return [{"topic": "daemon", "state": "fault", "text": str(refusal)}]
        if refusal.code != "no_daemon":
            raise
        checks = _of_node(links=False)
        text = home().write_fault() or f"{refusal}, then check its links"
        return [{"topic": "daemon", "state": "fault", "text": text}, *checks]
    if disk_fault:
        return [{"topic": "daemon", "state": "fault", "text": disk_fault}, *_of_node(links=True)]
    return [{"topic": "daemon", "state": "ok", "text": "running"}, *_of_node(links=True)]


def _of_node(links: bool) -> list[dict[str, Any]]:
    try:
        return list(call("doctor", links=links))
    except Refusal as refusal:
        if refusal.code != "record_damaged":
            raise
        return [{"topic": "disk", "state": "fault", "text": str(refusal)}]
