"""Airtime and energy."""

from typing import Any

import click

from ...daemon.kernel.words.durations import format_duration
from .calls import call
from .output import print_table, reports, say


def battery_line(battery: dict[str, Any]) -> str:
    if battery["percent"] is None:
        return f"unknown: {battery['reason']}"
    left_s = battery["time_left_s"]
    outlook = "" if left_s is None else f", about {format_duration(left_s)} left without charging"
    return f"{battery['percent']:.0f} % ({battery['sensor']}){outlook}"


def _airtime_row(account: dict[str, Any]) -> list[str]:
    refills_s = account["refills_in_s"]
    refills = "" if refills_s is None else f"refills from {format_duration(refills_s)} on"
    return [
        account["account"] + (f" (in {account['part_of']})" if account["part_of"] else ""),
        f"{account['used_s']:.1f} s",
        f"{account['limit_s']:g} s in {format_duration(account['per_s'])}",
        f"{account['left_s']:.0f} s",
        account["reason"] or refills,
    ]


def _energy_row(work: dict[str, Any]) -> list[str]:
    resumes_s, floor = work["resumes_in_s"], work["pause_below_percent"]
    resumes = "" if resumes_s is None else f"; it resumes in {format_duration(resumes_s)}"
    return [
        work["work"],
        f"{work['used_j']:.1f} J",
        "none" if work["limit_j"] is None else f"{work['limit_j']:g} J a day",
        f"{floor:g} %" if floor else "never",
        work["paused"] + resumes if work["paused"] else "running",
    ]


def _show_budget(budget: dict[str, Any]) -> None:
    print_table(["airtime", "used", "limit", "left", "note"], map(_airtime_row, budget["airtime"]))
    for each in budget["channels"]:
        say(
            f"{each['link']}: others fill {each['others_percent']:.0f} % of the channel. "
            f"The radio sent for {each['sent_s']:.0f} s this hour; "
            f"its duty cycle is {each['duty_percent']:g} %."
        )
    mesh = budget["whole_mesh"]
    say(
        f"In the last day this node cost the whole mesh about "
        f"{mesh['sent_s'] + mesh['repeats_s']:.1f} s, of which an estimated "
        f"{mesh['repeats_s']:.1f} s is other radios repeating its mail."
    )
    say("")
    print_table(
        ["energy", "used", "limit", "pauses below", "state"], map(_energy_row, budget["energy"])
    )
    profile = budget["profile"]
    say(
        f"Estimated for the last day, on {profile['host']} with {profile['board']}. Idling takes "
        f"{profile['idle_w']:.2g} W more, or {profile['idle_w'] * 86400:,.0f} J a day."
    )
    say(f"Battery: {battery_line(budget['battery'])}")


@click.command()
@reports(_show_budget)
def budget() -> object:
    """Show airtime and energy: use, limits and time left."""
    return call("budget")
