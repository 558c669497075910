"""Reviewing, installing and using micro-apps."""

import sys
import time
from pathlib import Path
from typing import Any, BinaryIO

import click

from ...providers.contract.errors import Refusal
from .app_authoring import COMMANDS, as_seen, emit, named, show_review
from .app_drafting import draft
from .app_screen import interact
from .calls import call, call_anywhere
from .options import confirm, output_option, pairs_argument, yes_option
from .output import (
    NodeGroup,
    json_option,
    print_json,
    print_table,
    reports,
    say,
    say_lines,
    show_step,
)

_grant_option = yes_option(help="Grant what it asks without a question.")
_records_option = click.option("--records", metavar="NAME", help="Which, if it keeps several.")


@click.group(cls=NodeGroup, commands=[*COMMANDS, draft])
def app() -> None:
    """Review, install and use micro-apps."""


def _show_apps(apps: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "title", "description"],
        [(each["name"], each["title"], each["description"]) for each in apps],
        empty="No app is installed. See: waypost app list --library",
    )
    for each in apps:
        _show_problems(each)


def _show_problems(app: dict[str, Any]) -> None:
    for problem in app.get("problems", ()):
        say(f"! {app['name']}: {problem}")
    if app.get("outdated"):
        say(f"! {app['name']}: the library has a newer version: waypost app upgrade {app['name']}")


@app.command("list")
@click.option("--library", is_flag=True, help="The apps that ship with Waypost.")
@reports(_show_apps)
def list_(library: bool) -> object:
    """List the installed apps, and any problems that they have."""
    return call_anywhere("app.library") if library else call("app.list")


def _accept(review: dict[str, Any], yes: bool, as_json: bool) -> None:
    """Returns once its authority is accepted, now or at an earlier review."""
    if not as_json:
        show_review(review)
    if review["needs_review"]:
        confirm("Grant this?", "to grant what it asks", yes)


def _show_installed(app: dict[str, Any]) -> None:
    say(
        f"Version {app['version']} is installed, and granted for {app['grant_days']} days. "
        f"Next: waypost app open {app['name']}"
    )


@app.command()
@click.argument("app")
@pairs_argument("inputs", metavar="[INPUT=VALUE]...")
@_grant_option
@json_option
def install(app: str, inputs: dict[str, str], yes: bool, as_json: bool) -> None:
    """Install or upgrade APP under a grant of exactly the authority shown.

    APP is a file, a bundled or installed app's name, or an offer's id.
    """
    given = {**named(app), "inputs": inputs}
    _accept(review := call("app.review", **given), yes, as_json)
    (print_json if as_json else _show_installed)(call("app.install", **given, **as_seen(review)))


app.add_command(install, "upgrade")


@app.command()
@click.argument("name")
@click.option("--discard", is_flag=True, help="Drop data that the earlier version cannot hold.")
@_grant_option
@json_option
def rollback(name: str, discard: bool, yes: bool, as_json: bool) -> None:
    """Go back to the version before the last upgrade."""
    _accept(call("app.rollback", name=name, dry_run=True), yes, as_json)
    (print_json if as_json else _show_installed)(call("app.rollback", name=name, discard=discard))


@app.command()
@click.argument("name")
@click.option("--surface", default="terminal", show_default=True, help="As for `app preview`.")
@output_option
@json_option
def view(name: str, surface: str, output: Path | None, as_json: bool) -> None:
    """Show an installed app."""
    surface = "json" if as_json else surface.strip().lower().replace("-", "")
    emit(call("app.view", name=name, surface=surface), surface, output)


@app.command()
@click.argument("name")
@reports(show_step)
def notify(name: str) -> object:
    """Send yourself an installed app's view as a notification."""
    return call("app.notify", name=name)


@app.calls("app.press NAME BUTTON", "Press one of an installed app's buttons.")
@pairs_argument("values", metavar="[FIELD=VALUE]...")
def _show_result(result: dict[str, Any]) -> None:
    for step in result["steps"]:
        show_step(step)
    is_recorded = result["changed"] and not result["problems"]
    for line in [*(result["replies"] or ["Recorded."] * bool(is_recorded)), *result["problems"]]:
        say(line)


@app.command("open")
@click.argument("name")
def open_(name: str) -> None:
    """Use an installed app in the terminal."""
    from ...microapps.surfaces.text import from_json

    interact(
        lambda: from_json(call("app.view", name=name, surface="json")),
        lambda form, values: _show_result(call("app.press", name=name, button=form, values=values)),
    )


@app.command("import")
@click.argument("name")
@click.argument("file", type=click.File("rb"))
@_records_option
@reports(lambda done: _show_result(done | {"replies": [f"Imported {done['rows']} rows."]}))
def import_(name: str, file: BinaryIO, records: str | None) -> object:
    """Add every row of a CSV file to an app's records, or none."""
    from ...microapps.spreadsheet import MAX_CSV_CHARS, too_large

    if len(data := file.read(MAX_CSV_CHARS + 1)) > MAX_CSV_CHARS:
        raise too_large()
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise Refusal("invalid_csv", 'that is not UTF-8 text; save it as "CSV UTF-8"') from None
    return call("app.import", name=name, csv=text, records=records)


@app.command()
@click.argument("name")
@_records_option
@click.option("--manifest", is_flag=True, help="The app itself as YAML, without inputs or data.")
@output_option
def export(name: str, records: str | None, manifest: bool, output: Path | None) -> None:
    """Write an app's records as CSV."""
    text = (
        call("app.source", name=name)
        if manifest
        else call("app.export", name=name, records=records)
    )
    if output:  # Without a byte order mark, Excel misreads every accent.
        output.write_bytes(text.encode("utf-8" if manifest else "utf-8-sig"))
    elif sys.stdout.isatty():
        say_lines(text.replace("\r\n", "\n").rstrip("\n"))
    else:
        click.echo(text.encode(), nl=False)


@app.command()
@click.argument("app")
@click.argument("to")
@reports(show_step)
def share(app: str, to: str) -> object:
    """Offer APP to a contact or group: signed, and without its inputs, records or fixtures."""
    return call("app.share", **named(app), to=to)


@app.calls(
    "app.offers",
    "List the apps that contacts have offered. None of them runs until you install it.",
)
def _show_offers(offers: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "app", "from", "signed by"],
        [
            (o["id"], o["name"], o["from"], o["signer"] + " (REVOKED)" * o["revoked"])
            for o in offers
        ],
        empty="No app has been offered.",
    )
    if offers:
        say("Review one: waypost app install ID. Throw it away: waypost app decline ID")


@app.calls("app.decline ID", "Throw an offer away.")
def _show_declined(app: dict[str, Any]) -> None:
    say(f"Declined {app['name']}.")


@app.calls(
    "app.resend NAME", "Send all of an app's shared records again, for a node that joined late."
)
def _show_resent(app: dict[str, Any]) -> None:
    say(f"The shared records of {app['name']} are queued again.")
    _show_problems(app)


@app.calls("app.history NAME", "Show the receipt of each stage that an app has passed.")
def _show_history(receipts: list[dict[str, Any]]) -> None:
    print_table(
        ["when", "hash", "stage"],
        [
            (
                time.strftime("%Y-%m-%d %H:%M", time.localtime(each["time"])),
                each.get("hash", "")[:12],
                "\n  ".join([each["stage"].replace("_", " "), *each.get("changes", ())]),
            )
            for each in receipts
        ],
    )


@app.command()
@click.argument("name")
@yes_option(help="Erase its records without a question.")
@reports(lambda removed: say(f"Removed {removed['name']} and its grants."))
def remove(name: str, yes: bool) -> object:
    """Remove an app and its grants, and erase its records."""
    from ...microapps.wording import meant

    counts = {each["name"]: sum(each["records"].values()) for each in call("app.list")}
    if count := counts.get(meant(name, counts)):
        confirm(f"Erase its {count} records?", f"to erase its {count} records", yes)
    return call("app.remove", name=name)
