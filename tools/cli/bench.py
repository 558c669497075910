"""Benchmarks."""

from dataclasses import asdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from ..bench import BENCHMARKS, NEED_AN_EXTRA, ONLY_WHEN_NAMED, Bench
from .output import print_table, reports


def _target(figure: dict[str, Any]) -> str:
    if figure["met"] is None:
        return ""
    at_most, at_least = figure["at_most"], figure["at_least"]
    bound = f"at least {at_least:.3g}" if at_most is None else f"at most {at_most:.3g}"
    return f"{bound}: {'met' if figure['met'] else 'MISSED'}"


def _name(figure: dict[str, Any]) -> str:
    return f"{figure['name']} ({figure['note']})" if figure["note"] else str(figure["name"])


def _show_figures(figures: list[dict[str, Any]]) -> None:
    print_table(
        ["benchmark", "value", "target", "figure"],
        [(f["benchmark"], f"{f['value']:.4g} {f['unit']}", _target(f), _name(f)) for f in figures],
    )


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*BENCHMARKS, *ONLY_WHEN_NAMED]))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder with the public data sets that docs/figures.md names.",
)
@reports(_show_figures)
def bench(names: tuple[str, ...], data: Path | None) -> object:
    """Measure this machine against Waypost's targets.

    With no names it runs all but drafts, bundled, kills and absence, which takes many minutes.
    """
    import trio

    figures = []
    for name in names or BENCHMARKS:
        if name in NEED_AN_EXTRA and not find_spec(NEED_AN_EXTRA[name]):
            click.echo(f"Skipping {name}, which needs an extra: pip install '.[{name}]'", err=True)
            continue
        click.echo(f"Measuring {name}...", err=True)
        module = import_module(f"..bench.{name}", __package__)
        with TemporaryDirectory(prefix="waypost-bench-") as folder:
            for figure in trio.run(module.measure, Bench(Path(folder), data)):
                figures.append({"benchmark": name, **asdict(figure), "met": figure.met})
    return figures
