"""Building an offline kit."""

import re
from pathlib import Path
from typing import Any

import click

from .models import pull_with_progress
from .output import reports, say

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path, resolve_path=True)


def _python(_ctx: object, _option: object, text: str) -> str:
    if not (match := re.fullmatch(r"(3\.(?:1[1-9]|[2-9]\d))(\.\d+)?", text)):
        raise click.BadParameter("give 3.11 or later, as `python3 --version` says on the hub")
    return match[1]


def _show(kit: dict[str, Any]) -> None:
    say(f"Built {kit['name']} for Python {kit['python']} on {kit['machine']}, in {kit['folder']}.")
    model, size_mib = kit["model"] or "no model", kit["size_bytes"] >> 20
    say(f"It has {kit['wheels']} wheels and {model}: {size_mib} MiB.")
    say("Next, in that folder on the hub: sudo python3 install.pyz")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path, resolve_path=True))
@click.option("--python", required=True, callback=_python, metavar="3.X", help="The hub's version.")
@click.option(
    "--machine",
    type=click.Choice(["aarch64", "x86_64"]),
    default="aarch64",
    show_default=True,
    help="What `uname -m` says on the hub.",
)
@click.option(
    "--model", metavar="REPO", help="Add the agent, and this model as `model pull` would."
)
@click.option("--mcp", is_flag=True, help="Add the mcp extra.")
@click.option("--wheels", type=_FOLDER, multiple=True, help="A folder of wheels that you compiled.")
@click.option("--source", type=_FOLDER, default=".", help="Waypost's folder.  [default: this one]")
@reports(_show)
def kit(
    folder: Path,
    python: str,
    machine: str,
    model: str | None,
    mcp: bool,
    wheels: tuple[Path, ...],
    source: Path,
) -> object:
    """Build a kit that installs or upgrades a hub with no network."""
    from ..kit import build
    from ..kit.installer.contents import Target

    build.check(folder, source)
    extras = [extra for extra, wanted in (("llm", model), ("mcp", mcp)) if wanted]
    weights = pull_with_progress(model) if model else None
    built = build.build(folder, source, Target(machine, python), extras, wheels, weights)
    return {
        "name": built.name,
        "folder": str(folder),
        "machine": machine,
        "python": python,
        "wheels": len(built.wheels),
        "model": weights and weights.name,
        "size_bytes": sum((folder / name).stat().st_size for name in built.hashes),
    }
