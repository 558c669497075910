"""`waypost drill live`."""

from typing import Any

import click

from ..drills.live import Trial, run_live
from .calls import home
from .options import seconds
from .output import reports, say, warn
from .routes import policy_option


def _show_trial(trial: Trial) -> None:
    if trial.latency_s is None:
        result = f"no receipt: {trial.reason}"
    else:
        hops = "unknown" if trial.hops is None else trial.hops
        result = f"receipt after {trial.latency_s:.1f} s; hops {hops}, custodians {trial.relays}"
    warn(f"{trial.id}  {trial.airtime_s:.2f} s of airtime, {result}")


def _show_summary(summary: dict[str, Any]) -> None:
    say(f"{summary['delivered']} of {summary['sent']} delivered, with proof.")
    if summary["delivered"]:
        median_s, worst_s = summary["latency_p50_s"], summary["latency_max_s"]
        say(f"Round trip: median {median_s:.1f} s, worst {worst_s:.1f} s.")
    say(f"This node spent {summary['airtime_s']:.1f} s of airtime; others' is not counted.")


@click.command()
@click.argument("name")
@click.option("--count", default=3, type=click.IntRange(1, 100), show_default=True)
@click.option("--wait", default="2m", callback=seconds, show_default=True, help="For each receipt.")
@policy_option
@reports(_show_summary)
def live(name: str, count: int, wait: float, policy: str | None) -> object:
    """Send NAME marked test mail over this node's real links, and measure it."""
    return run_live(home(), name, count, wait, policy, _show_trial)
