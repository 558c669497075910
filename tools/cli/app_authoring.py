"""Writing micro-apps: starting one, checking, testing, previewing and trying it."""

import base64
import json
import re
import sys
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ...providers.contract.errors import Refusal
from ...providers.files import read_text
from .app_screen import interact
from .calls import call_anywhere
from .options import output_option
from .output import json_option, print_json, reports, say, say_lines

if TYPE_CHECKING:
    from ...microapps import App, Outcome, Sandbox

_MAX_FILE_BYTES = 1 << 19  # Above any manifest's limit, and below the socket's.


def named(app: str) -> dict[str, str]:
    """An app's name, with its source if it names a file."""
    path = Path(app)
    if not path.is_file() and path.suffix.lower() not in (".yaml", ".yml", ".json", ".txt"):
        return {"name": app}
    return {"name": app, "source": read_text(path, _MAX_FILE_BYTES, "invalid_manifest")}


def _source(app: str) -> str:
    from ...daemon.apps.library import library
    from ...microapps import meant

    source = named(app).get("source", library().get(meant(app, library()) or ""))
    if source is None:
        mend = "see `waypost app list --library`"
        raise Refusal("unknown_app", f"{app!r} is no file or bundled app; {mend}")
    return source


def _load(app: str) -> "App":
    from ...microapps import load

    return load(_source(app), app)


@click.command()
@click.argument("name")
@click.option("--like", metavar="APP", help="Begin with a copy of this bundled app.")
@reports(lambda made: say(f"Wrote {made['path']}. Next: waypost app try {made['path']}"))
def new(name: str, like: str | None) -> object:
    """Write NAME.yaml, a small working app to make your own."""
    from ...microapps import from_data

    app = from_data({"name": name.removesuffix(".yaml")})
    source = (
        _source(like) if like else files("waypost.microapps").joinpath("starter.yaml").read_text()
    )
    for key, value in [("name", app.manifest.name), ("title", app.title)]:
        source = re.sub(f"(?m)^{key}:.*", f"{key}: {value}", source, count=1)
    path = Path(f"{app.manifest.name}.yaml")
    if path.exists():
        raise Refusal("file_exists", f"{path} is already there; choose another name")
    path.write_text(source, encoding="utf-8")
    return {"path": str(path)}


def as_seen(review: dict[str, Any]) -> dict[str, str]:
    """The hashes by which `app.install` refuses a version that changed during the review."""
    return {"hash": review["hash"], "replaces": (review["replaces"] or {"hash": ""})["hash"]}


def show_review(review: dict[str, Any]) -> None:
    say(f"{review['title']} ({review['name']}) asks to:")
    for line in review["authority"]:
        say(f"  - {line}")
    if review["signer"]:
        say(f"Signed by {review['signer']}.")
    if review["replaces"]:
        say(f"Against the installed version {review['replaces']['version']}:")
        for line in review["changes"]:
            say(f"  {line}")


@click.command()
@click.argument("app")
@reports(show_review)
def check(app: str) -> object:
    """Validate APP, a file or a bundled name, and show the authority it asks for."""
    return call_anywhere("app.review", **named(app))


@click.command()
@click.argument("app")
@json_option
def test(app: str, as_json: bool) -> None:
    """Run the tests in APP's fixtures. Nothing is sent or kept."""
    from ...microapps import run_tests

    results = run_tests(_load(app))
    if as_json:
        print_json([{"name": n, "passed": not why, "problem": why} for n, why in results.items()])
    for name, problem in {} if as_json else results.items():
        say(f"FAILED  {name}: {problem}" if problem else f"passed  {name}")
    if not results:
        raise Refusal("no_tests", f"{app} has no tests; add some under 'fixtures'")
    if failed := sum(map(bool, results.values())):
        raise Refusal("tests_failed", f"{failed} of {len(results)} tests failed; see above")


@click.command()
@click.argument("app")
@click.option(
    "--surface",
    default="terminal",
    show_default=True,
    help="terminal, html, radio (its first page), eink (a PNG), notification or json.",
)
@output_option
@json_option
def preview(app: str, surface: str, output: Path | None, as_json: bool) -> None:
    """Render APP on its sample data, installed or not."""
    surface = "json" if as_json else surface.strip().lower().replace("-", "")
    emit(call_anywhere("app.preview", **named(app), surface=surface), surface, output)


def emit(rendering: str, surface: str, output: Path | None) -> None:
    if surface == "eink":
        if output is None and sys.stdout.isatty():
            raise Refusal("binary_output", "that is a picture; add --output FILE.png")
        data = base64.b64decode(rendering)
    else:
        # A radio page is counted in bytes, so in a pipe it gains no newline.
        bare = surface == "radio" and (output or not sys.stdout.isatty())
        data = (rendering if bare else f"{rendering}\n").encode()
    if output:
        output.write_bytes(data)
    else:
        click.echo(data, nl=False)


@click.command("try")
@click.argument("app")
@click.option("--radio", is_flag=True, help="As a guest would, by texts from the stock app.")
def try_(app: str, radio: bool) -> None:
    """Use APP on its sample data. Nothing is sent or kept."""
    from ...microapps import Sandbox, Submit, Tick

    sandbox = Sandbox(_load(app)).fill()
    sandbox.run(Tick())
    if radio:
        _as_guest(sandbox)
        return

    def submit(form: str, values: dict[str, str]) -> None:
        outcome = sandbox.run(Submit(form, values))
        _show_proposals(outcome)
        for reply in outcome.replies:
            say(reply)

    interact(sandbox.view, submit)


def _as_guest(sandbox: "Sandbox") -> None:
    from ...microapps import Person
    from ...microapps.surfaces import radio

    look = partial(sandbox.view, guest=True)
    turn = radio.begin(look())
    say_lines("\n".join(radio.paginate(turn.say)))
    for text in map(str.strip, sys.stdin):
        heard = radio.converse(sandbox.app, look, turn.dialogue, text, sandbox.data.clock)
        turn = heard or radio.Turn(turn.dialogue, "(That is not for this app. MENU shows it.)")
        if turn.submit:
            try:
                outcome = sandbox.run(turn.submit, Person("Guest", guest=True))
                _show_proposals(outcome)
                turn = radio.answer(turn.dialogue, outcome.replies)
            except Refusal as refusal:
                turn = radio.refused(sandbox.app, turn.dialogue, str(refusal))
        say_lines("\n".join(radio.paginate(turn.say)))


def _show_proposals(outcome: "Outcome") -> None:
    for proposal in outcome.proposals:
        args = " ".join(f"{name}={value!r}" for name, value in proposal.args.items())
        say(f"(It would run {proposal.action} {args})")


@click.command()
@click.argument("app")
@click.option(
    "--to", type=click.Choice(["yaml", "blocks", "english"], case_sensitive=False), required=True
)
@reports(lambda converted: click.echo(converted["source"], nl=False))
def convert(app: str, to: str) -> object:
    """Print APP, a name or a file in any notation, in another. Comments are left out."""
    return call_anywhere("app.convert", **named(app), to=to)


@click.command()
def schema() -> None:
    """Print the manifest's JSON Schema, for editors."""
    from ...microapps.manifest.schema import json_schema

    click.echo(json.dumps(json_schema()))


COMMANDS = (new, check, test, preview, try_, schema, convert)
