"""Scoring a model."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from ...providers.models import DEFAULT_MODEL
from .calls import call_anywhere
from .models import pull_with_progress
from .output import print_table, reports, say

T = TypeVar("T")


def _show(report: dict[str, Any]) -> None:
    say(f"{report['model']} on {report['cases']} case{'s' * (report['cases'] > 1)}")
    rows = [
        (
            name,
            f"{way['right']} ({way['accuracy']:.0%})",
            way["wrong_person"],
            way["errors"],
            f"{way['median_s']:.2f} s",
            f"{way['median_cpu_s']:.2f} s",
        )
        for name, way in report["ways"].items()
    ]
    print_table(["way", "right", "wrong person", "no answer", "median", "median cpu"], rows)
    if report["time_ratio"]:
        say(f"Waypost takes {report['time_ratio']:.2f} of the stock way's time.")


def _names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> list[str]:
    return sorted({name.strip() for names in lists for name in names.split(",")} - {""})


@click.command("eval")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--model",
    "source",
    default=DEFAULT_MODEL,
    show_default=True,
    metavar="SOURCE",
    help="As for `model pull`.",
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Try N cases, spread evenly.")
@click.option(
    "--tools", type=click.Path(path_type=Path), help="Offer these instead of the node's actions."
)
@click.option(
    "--contacts",
    multiple=True,
    callback=_names,
    metavar="A,B",
    help="By default, FILE's recipients.",
)
@click.option("--sensors", multiple=True, callback=_names, metavar="A,B", help="By default, none.")
@click.option("--stock/--no-stock", default=True, help="Whether to run the stock way too.")
@reports(_show)
def eval(
    file: Path,
    source: str,
    limit: int | None,
    tools: Path | None,
    contacts: list[str],
    sensors: list[str],
    stock: bool,
) -> object:
    """Score a model on FILE's requests, beside the stock way. Nothing is sent or done.

    FILE has one JSON object a line: a case of the Berkeley Function Calling Leaderboard, with
    question, function and ground_truth, or a request and its call (null if none is due):

    \b
      {"request": "Tell Ivo hello",
       "expect": {"action": "message.send", "to": "Ivo", "text": "hello"}}

    The file for --tools is a JSON list of {name, description, parameters, examples}, where an
    example is {request, args}.
    """
    from rich.console import Console
    from rich.progress import track

    from ..evaluation import cases, run

    listed = cases.read_cases(file)
    offered = cases.read_tools(tools) if tools else []
    if not tools and any(case.tools is None for case in listed):
        offered = cases.parse_tools(call_anywhere("agent.tools", with_sensors=bool(sensors)))
    entities = {"contact": contacts or cases.recipients(listed), "sensor": sensors}
    in_place = source.endswith(".gguf") and Path(source).is_file()
    model = Path(source) if in_place else pull_with_progress(source)
    ways = run.load_ways(model, stock)
    chosen = cases.spread(listed, limit or len(listed))
    console = Console(stderr=True)
    steps = track(chosen, "Scoring", console=console) if console.is_terminal else _counted(chosen)
    return {"model": model.stem, **run.summarise(list(run.run(steps, ways, offered, entities)))}


def _counted(cases: Sequence[T]) -> Iterator[T]:
    for done, case in enumerate(cases):
        if done % 10 == 0:
            click.echo(f"Scoring case {done + 1} of {len(cases)}", err=True)
        yield case
