"""Drills: how mail fares among many nodes, with no daemon and no radio."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...providers.contract.errors import Refusal
from ..drills.plan import ROUTERS, Plan
from .drill_live import live
from .output import json_option, print_json, print_table, say, warn

if TYPE_CHECKING:
    from ..drills.runner import Outcome

_OVERRIDES = {
    "seed": "One seed gives one result.",
    "duration_s": "Seconds to run. Later messages are not sent.",
    "chatter_s": "Mean seconds between each radio's positions; 0 for none.",
    "loss": "Chance that one radio misses one transmission.",
    "region": "Such as EU_868.",
    "preset": "Such as LONG_FAST.",
    "firmware": "2.7 or 2.8.",
}


@click.group(commands=[live])
def drill() -> None:
    """Measure how mail fares, in a simulated mesh or over your own."""


def _read_override(context: click.Context, option: click.Parameter, text: str | None) -> object:
    from ..drills.files import SETTINGS

    key = str(option.name)
    try:
        return None if text is None else SETTINGS[key](key, text)
    except (ValueError, Refusal) as error:
        raise click.BadParameter(str(error)) from None


def _drill_options(command: Callable[..., None]) -> Callable[..., None]:
    for key, meaning in reversed(_OVERRIDES.items()):
        flag = f"--{key.replace('_', '-')}"
        command = click.option(flag, callback=_read_override, help=meaning)(command)
    page = click.Path(dir_okay=False, writable=True, path_type=Path)
    command = click.option("--report", type=page, help="Write an HTML page with plots.")(command)
    return click.argument("source", metavar="FILE|SCENARIO")(json_option(command))


@drill.command()
@click.option("--router", type=click.Choice(ROUTERS, case_sensitive=False), default=ROUTERS[0])
@_drill_options
def run(source: str, router: str, report: Path | None, as_json: bool, **overrides: Any) -> None:
    """Run a drill file or a bundled scenario. Options override what it sets."""
    _play(_plan(source, overrides), [router], report, as_json)


@drill.command()
@_drill_options
def compare(source: str, report: Path | None, as_json: bool, **overrides: Any) -> None:
    """Run a drill with Waypost's router and with each baseline."""
    _play(_plan(source, overrides), ROUTERS, report, as_json)


@drill.command("list")
@json_option
def list_scenarios(as_json: bool) -> None:
    """Show the scenarios that need no file."""
    from ..drills.scenarios import SCENARIOS

    rows = [(name, scenario.__doc__) for name, scenario in SCENARIOS.items()]
    if as_json:
        print_json([{"name": name, "about": about} for name, about in rows])
    else:
        print_table(["name", "about"], rows)
        say("Next: waypost drill compare courier --report courier.html")


def _plan(source: str, overrides: dict[str, Any]) -> Plan:
    from ...profiles.lora import presets, regions
    from ...providers.meshtastic.firmware import parse_version, preset_in_force
    from ..drills import files
    from ..drills.scenarios import SCENARIOS

    given = {key: value for key, value in overrides.items() if value is not None}
    if Path(source).is_file():
        plan = replace(files.load(Path(source)), **given)
    elif scenario := SCENARIOS.get(source.strip().lower()):
        plan = replace(scenario(given.get("seed", 1)), **given)
    else:
        mend = f"give the path of a drill file, or one of {', '.join(SCENARIOS)}"
        raise Refusal("unknown_drill", f"There is no file or scenario {source!r}; {mend}.")
    files.check_firmware(plan)
    version = parse_version(plan.firmware)
    preset = preset_in_force(regions()[plan.region], presets()[plan.preset], version).name
    if preset != plan.preset:
        warn(f"In {plan.region} the firmware runs {plan.preset} as {preset}, and so will this.")
    if isolated := plan.isolated:
        warn(f"Some nodes have mail but meet nobody in the trace: {', '.join(isolated[:10])}.")
    return replace(plan, preset=preset)


def _play(plan: Plan, routers: Sequence[str], page: Path | None, as_json: bool) -> None:
    from ..drills import report

    if page and not page.parent.is_dir():
        raise Refusal("no_folder", f"There is no folder {page.parent} for the report; make it.")
    outcomes = [_run_with_progress(plan, router) for router in routers]
    if as_json:
        scores = [{"router": each.router, **asdict(each.score)} for each in outcomes]
        print_json(scores if len(routers) > 1 else scores[0])
    else:
        say(f"{plan.name}: {report.conditions(plan)}")
        columns = [report.figures(each.score) for each in outcomes]
        rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
        print_table(["", *routers], rows)
    if page:
        page.write_text(report.page(plan, outcomes), encoding="utf-8", errors="replace")
        warn(f"Wrote {page}.")


def _run_with_progress(plan: Plan, router: str) -> Outcome:
    from rich.console import Console
    from rich.progress import Progress

    from ..drills import runner

    if not sys.stderr.isatty():
        return runner.run(plan, router)
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(router, total=1)
        return runner.run(plan, router, lambda share: bar.update(task, completed=share))
