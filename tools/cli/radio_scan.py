"""Finding radios."""

from typing import Any

import click

from .output import plain, print_table, reports


def _show(radios: list[dict[str, Any]]) -> None:
    rows = [(radio["url"], plain(radio["name"])) for radio in radios]
    empty = (
        "No radio found. Use a cable that carries data, or disconnect the phone that holds its "
        "Bluetooth. A radio on Wi-Fi is tcp://HOST:4403."
    )
    print_table(("url", "name"), rows, empty)


@click.command()
@click.option("--usb/--no-usb", default=True, help="List USB serial ports, without opening them.")
@click.option("--ble/--no-ble", default=True, help="Listen for radios on Bluetooth.")
@click.option(
    "--seconds", type=click.FloatRange(0, 120), default=5.0, help="How long to listen (default 5)."
)
@reports(_show)
def scan(usb: bool, ble: bool, seconds: float) -> object:
    """Find radios on USB and Bluetooth, and print their URLs."""
    from ...providers.meshtastic.urls import refuse_under_termux

    refuse_under_termux()
    return (_on_usb() if usb else []) + (_on_bluetooth(seconds) if ble else [])


def _on_usb() -> list[dict[str, str]]:
    from ...providers.meshtastic.serial_port import usb_ports

    return [{"url": f"serial://{path}", "name": name} for path, name in usb_ports()]


def _on_bluetooth(duration_s: float) -> list[dict[str, str]]:
    import trio

    from ...providers.meshtastic import ble

    try:
        found = trio.run(ble.scan, duration_s)
    except ConnectionError as error:
        click.echo(f"waypost: Bluetooth was not searched: {plain(error)}.", err=True)
        return []
    return [{"url": f"ble://{address}", "name": name} for address, name in found]
