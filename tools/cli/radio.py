"""Radios: real ones, and virtual ones that let anyone try Waypost with no hardware."""

import json
from itertools import permutations
from typing import Any

import click

from .output import json_option, print_table, say, warn
from .radio_scan import scan
from .radio_setup import setup


@click.group(commands=[scan, setup])
def radio() -> None:
    """Find and set up a radio, or start virtual ones."""


@radio.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1)
@click.option(
    "--port",
    type=click.IntRange(0, 65000),
    default=14403,
    help="The first radio's port, which the others follow. 0 picks free ones.",
)
@click.option("--apart", is_flag=True, help="Start them out of each other's range.")
@click.option(
    "--strangers/--no-strangers",
    default=True,
    help="Put other people's radios around each, or leave the channel empty.",
)
@click.option("--region", default="US", show_default=True, metavar="NAME")
@click.option("--preset", default="SHORT_TURBO", show_default=True, metavar="NAME")
@click.option("--firmware", default="2.7", show_default=True, metavar="2.7|2.8")
@click.option("--loss", type=click.FloatRange(0, 1), default=0.0, help="Chance to miss a packet.")
@click.option(
    "--chatter-s",
    type=click.IntRange(0, 86400),
    default=30,
    help="Mean seconds between each radio's positions; 0 for none.",
)
@json_option
def virtual(names: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Serve virtual radios on loopback until interrupted: ana, ben and cy, or those NAMES.

    Lines on standard input move them: `meet ana ben`, `part ana ben`, `off ana`, `on ana`,
    `loss 0.2`, `show`, `quit`. With --json, each line of output is the whole state.
    """
    import trio

    from ...providers.meshtastic.lora_plan import preset_spelt, region_spelt
    from ..radios.playground import COMMANDS, Playground, open_playground

    for option, spelt in ("region", region_spelt), ("preset", preset_spelt):
        choice = spelt(options[option])
        options[option] = choice.name if choice else options[option].strip().upper()

    def show(playground: Playground) -> None:
        if as_json:
            click.echo(json.dumps(playground.state()))
            return
        rows = [
            (each["name"], each["url"], (", ".join(each["hears"]) or "-") if each["on"] else "off")
            for each in playground.state()
        ]
        print_table(["radio", "url", "hears"], rows)

    async def play() -> None:
        async with open_playground(names or ("ana", "ben", "cy"), **options) as playground:
            if surprise := _surprise(options["region"], options["preset"], options["firmware"]):
                warn(surprise)
            show(playground)
            if not as_json:
                if options["strangers"]:
                    say("Each also hears strangers of its own, unless you give --no-strangers.")
                _suggest(playground.state())
                say(f"Type here to move the radios: {COMMANDS}")
            await playground.obey_stdin(show, warn)

    trio.run(play)


def _surprise(region: str, preset: str, firmware: str) -> str | None:
    """A warning if, like real radios, these would accept the settings but run others."""
    from ...profiles.lora import presets, regions
    from ...providers.meshtastic.lora_config import LoRa, modem_fault, region_fault, tuning_of
    from ..radios.settings import Settings

    if region not in regions():
        return None
    settings = Settings().changed(region=region, preset=preset, firmware=firmware)
    asked, version = presets()[settings.preset], settings.version
    lora = LoRa(
        region=LoRa.RegionCode.ValueType(regions()[region].number),
        use_preset=True,
        modem_preset=LoRa.ModemPreset.ValueType(asked.number),
    )
    if fault := region_fault(lora, version, "") or modem_fault(lora, version, ""):
        return fault
    if (tuning := tuning_of(lora, version, "")).preset != asked:
        return f"{asked.name} is wider than the band of {region}, so the radios run {tuning}."
    return None


def _suggest(radios: list[dict[str, Any]]) -> None:
    names = [each["name"] for each in radios[:3]]
    lines = [f"{each['name']} init --name {each['name']} --radio {each['url']}" for each in radios]
    lines += [f"{each['name']} run &" for each in radios]
    if len(names) > 1:
        lines += [
            f'{name} contact add "$(waypost --home {other} contact card)"'
            for name, other in permutations(names, 2)
        ]
        lines += [f'{names[0]} send {names[1]} "The north gate is open"', f"{names[1]} inbox"]
    click.echo("\nNext, in another terminal and an empty folder:")
    for line in lines:
        say(f"  waypost --home {line}")
    click.echo()
