"""Sensors."""

from pathlib import Path
from typing import Any

import click

from .calls import call
from .options import time_option
from .output import NodeGroup, ago, print_table, reports, say


@click.group(cls=NodeGroup)
def sensor() -> None:
    """Add and read sensors: a radio's, the host's, a file or an MQTT topic."""


def _value(reading: dict[str, Any]) -> str:
    match reading["value"]:
        case None:
            return "no reading"
        case [_, _]:
            return str(reading["place"])
        case str(text):
            return text
        case number:
            return f"{number:.7g} {reading['unit']}".strip()


def _age(reading: dict[str, Any]) -> str:
    is_undated = reading["age_s"] is None and reading["value"] is not None
    return "unknown" if is_undated else ago(reading["age_s"])


def _show_added(added: dict[str, Any]) -> None:
    role = ", as this node's battery" if added["battery"] else ""
    say(f"Added {added['name']}, from {added['origin']}{role}. See it: waypost sensor list")


@sensor.command()
@click.argument("name")
@click.argument("source")
@click.option("--field", default="", help="A radio's reading, or a JSON field such as tank.level.")
@click.option("--topic", default="", help="The MQTT topic.")
@click.option("--where", default="", metavar="FIELD=VALUE", help="Only the payloads that have it.")
@click.option("--text", is_flag=True, help="It gives words, such as open, and not a number.")
@click.option("--unit", default="", help="Shown after the value.")
@click.option("--scale", default=1.0, help="The value is the reading x scale + offset.")
@click.option("--offset", default=0.0, help="See --scale.")
@time_option("--every", "every_s", help="How often a file or the host is read.  [5m]")
@time_option("--stale-after", "stale_after_s", help="When a reading is old.  [3 x --every, or 3h]")
@click.option(
    "--battery",
    metavar="KIND",
    help="It is this node's battery: percent, or volts of li-ion, lifepo4, lead-acid, nimh or lto.",
)
@click.option("--cells", type=int, help="The battery's cells in series.  [1]")
@click.option("--capacity-wh", type=float, help="The battery's size, to estimate the time left.")
@reports(_show_added)
def add(source: str, **options: object) -> object:
    """Name a reading.

    \b
    SOURCE is one of:
      radio           this node's radio, with --field voltage, position...
      '!a1b2c3d4'     another radio, with --field temperature, detection...
      host:battery    or host:temperature
      PATH            a file with one value, or with JSON and --field
      mqtt://HOST     with --topic, and --field if it carries JSON
      push            a companion app gives the readings
    """
    if ":" not in source and ("/" in source or "." in source):
        source = str((Path.home() / source[2:] if source[:2] == "~/" else Path(source)).absolute())
    return call("sensor.add", source=source, **options)


@sensor.calls("sensor.list", "Show each sensor and its latest reading.")
def _show_sensors(sensors: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "value", "read", "state", "source"],
        [
            (
                each["name"] + " (battery)" * bool(each["battery"]),
                _value(each),
                _age(each),
                each["state"],
                ": ".join(filter(None, [each["origin"], each["problem"]])),
            )
            for each in sensors
        ],
        "No sensors yet. See: waypost sensor add --help",
    )


@sensor.calls("sensor.read NAME", "Show the latest reading and its age.")
def _show_reading(reading: dict[str, Any]) -> None:
    age = "" if reading["age_s"] is None else f", {ago(reading['age_s'])}"
    say(f"{reading['name']}: {_value(reading)}{age}" + " (stale)" * (reading["state"] == "stale"))
    if reading["problem"]:
        say(f"Problem: {reading['problem']}")


@sensor.calls("sensor.history NAME", "Show the readings that are kept, oldest first.")
def _show_history(readings: list[dict[str, Any]]) -> None:
    rows = [(_age(each), _value(each)) for each in readings]
    print_table(["read", "value"], rows, "No readings yet.")


@sensor.calls("sensor.remove NAME", "Forget a sensor and its readings.")
def _show_removed(removed: dict[str, Any]) -> None:
    say(f"Removed {removed['name']} and its readings.")
