"""Instances of agents, and their workspaces."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ...providers.contract.errors import Refusal
from .calls import call, home
from .instance_life import life
from .options import confirm, output_option, words_argument, yes_option
from .output import NodeGroup, ago, print_table, reports, say, say_lines, warn
from .packages import (
    download,
    existing_path,
    grantable,
    lock_option,
    show_run,
    show_values,
    unset_option,
    upload,
    values_argument,
)

_instance = click.argument("instance")
_name = click.option("--name", help="What to call the instance.")
_who = click.option("--who", default="owner", help="A contact, a guest or token:NAME.")
_version = click.option("--version", type=int, help="Of an artifact. [default: the latest]")
_kind = click.option(
    "--kind",
    type=click.Choice(["file", "note", "pin", "artifact", "checkpoint"], case_sensitive=False),
    help="If several entries have that name.",
)


@click.group(cls=NodeGroup, commands=life.commands)
def instance() -> None:
    """Keep agents' instances: one for each person or team.

    INSTANCE is a name, or an id where several people's have that name.
    """


@instance.calls("instance.new AGENT", "Make an instance of AGENT.")
@_name
@_who
@instance.calls("instance.show INSTANCE", "Show its stored inputs, grants, checkpoints and costs.")
@instance.calls("instance.checkpoint INSTANCE", "Keep a copy of its workspace.")
@click.argument("name", default="latest")
@instance.calls(
    "instance.restore INSTANCE", "Go back to a checkpoint. What was written since is erased."
)
@click.argument("name", default="latest")
def _show(found: dict[str, Any]) -> None:
    say(f"{found['name']} ({found['id']}): {found['agent']} {found['version']}, for {found['for']}")
    say(f"Workspace: {found['used_bytes']:,} of {found['cap_bytes']:,} bytes")
    granted = [grant["action"] for grant in found["grants"]]
    for title, words in {
        "Model": [found["model"]] * bool(found["model"]),
        "Granted": granted,
        "Checkpoints": found["checkpoints"],
        "Spent": [f"{round(amount, 1):,.12g} {name}" for name, amount in found["spent"].items()],
    }.items():
        if words:
            say(f"{title}: {', '.join(words)}")
    show_values(found)
    who = found["handle"]
    if found["later"]:
        say(f"{found['later']} is here. To move to it: waypost instance upgrade {who}")
    for action in grantable(found["actions"]):
        if action not in granted:
            say(f"It asks for {action}. To allow it: waypost grant {action} --who agent:{who}")


@instance.calls("instance.list", "List the instances.")
def _show_list(found: list[dict[str, Any]]) -> None:
    columns = ["id", "name", "for", "agent", "version", "used_bytes"]
    rows = [[each[column] for column in columns] for each in found]
    print_table(columns, rows, empty="There are none. Make one: waypost instance new AGENT")


def _cap_bytes(typed: str) -> int:
    from pydantic import ByteSize, TypeAdapter

    from ...daemon.agent.instances.workspace import MAX_CAP_BYTES

    with suppress(ValueError):
        size = int(TypeAdapter(ByteSize).validate_python(typed))
        if typed.strip()[-1].isalpha() and size <= MAX_CAP_BYTES:
            return size
    most = f"{MAX_CAP_BYTES >> 20}MiB"
    raise click.BadParameter(f"{typed!r} should be a size with its unit, up to {most}")


@instance.command("set")
@_instance
@values_argument
@lock_option
@unset_option
@click.option("--model", metavar="REPO", help="As for `model pull`, or `node` for the node's.")
@click.option("--cap", metavar="SIZE", help="Of its workspace, such as 16MiB.")
@reports(_show)
def set_(instance: str, model: str | None, cap: str | None, **params: object) -> object:
    """Store inputs for one instance, or set its model or cap."""
    from .models import pull_with_progress

    cap_bytes = None if cap is None else _cap_bytes(cap)
    call("instance.show", instance=instance)  # Before a long download.
    if model:
        model = (
            "" if model == "node" else str(home().keep_model(pull_with_progress(model)).resolve())
        )
    return call("instance.set", instance=instance, model=model, cap_bytes=cap_bytes, **params)


@instance.calls("run.list INSTANCE", "Show its latest runs.", name="runs")
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
def _show_runs(found: list[dict[str, Any]]) -> None:
    for run in found:
        say(f"{run['id']}, {ago(run['age_s'])}, {run['state']}: {run['request'][:80]}")
        show_run(run)
        if run["state"] == "failed":
            say(run["reason"])
    if not found:
        say("It has not run yet.")


@instance.calls("instance.files INSTANCE", "List all that is in its workspace.")
def _show_entries(entries: list[dict[str, Any]]) -> None:
    rows = [
        (e["kind"], e["version"], e["size_bytes"], ", ".join(e["authors"]), e["name"])
        for e in entries
    ]
    print_table(["kind", "version", "bytes", "from", "name"], rows, empty="It is empty.")


@instance.command()
@_instance
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(True, dir_okay=False, path_type=Path)
)
@click.option("--untrusted", is_flag=True, help="Hold every effect of a run that reads them.")
@reports(_show_entries)
def put(paths: tuple[Path, ...], **params: object) -> object:
    """Copy files into its workspace."""
    if len({path.name for path in paths}) < len(set(paths)):
        raise Refusal("name_taken", "two of those files have one name; rename one")
    entries = [call("instance.put", name=p.name, content=upload(p), **params) for p in paths]
    for entry in entries:
        if not entry["is_text"]:
            mend = "to have it read and searched, save it as that"
            warn(f"Note: {entry['name']} is kept, but is not plain text in UTF-8; {mend}.")
    return entries


def _show_content(entry: dict[str, Any]) -> None:
    if "path" in entry:
        say(f"Wrote {entry['path']}.")
    else:
        text = base64.b64decode(entry["content"]).decode("utf-8-sig", errors="replace")
        say_lines(text.replace("\r\n", "\n").removesuffix("\n"))


@instance.command()
@_instance
@click.argument("name")
@_kind
@_version
@output_option
@reports(_show_content)
def get(output: Path | None, **params: object) -> object:
    """Show one entry, or write it to a file."""
    entry = call("instance.get", **params)
    if output:
        output.write_bytes(base64.b64decode(entry.pop("content")))
        entry["path"] = str(output)
    return entry


@instance.calls("instance.forget INSTANCE NAME", "Erase one entry.")
@_kind
def _show_forgotten(entry: dict[str, Any]) -> None:
    say(f"Erased the {entry['kind']} {entry['name']}.")


@instance.calls("instance.search INSTANCE", "Search its notes and files.")
@words_argument("words")
def _show_passages(found: list[dict[str, Any]]) -> None:
    rows = [(p["name"], ", ".join(p["authors"]), " ".join(p["text"].split())) for p in found]
    print_table(["source", "from", "text"], rows, empty="Nothing has those words.")


@instance.calls(
    "artifact.share INSTANCE NAME WHO",
    "Share one version of an artifact with token:NAME or agent:INSTANCE.",
)
@_version
@click.option("--end", is_flag=True, help="Stop sharing it.")
def _show_shared(entry: dict[str, Any]) -> None:
    readers = ", ".join(entry["shared_with"]) or "nobody"
    shared = f"Version {entry['version']} of {entry['name']} is shared with {readers}."
    say(f"Copied to {entry['name']}." if entry["kind"] == "file" else shared)


@instance.command()
@_instance
@output_option
@reports(lambda done: say(f"Wrote {done['path']}. Its notes and files are in it, in the clear."))
def export(instance: str, output: Path | None) -> object:
    """Write it to a file, with its packages but no grants or keys."""
    done = call("instance.export", instance=instance)
    return download(done, output, f"{done['name']}.instance")


@instance.command("import")
@click.argument("path", type=existing_path)
@_name
@_who
@reports(_show)
def import_(path: Path, **params: object) -> object:
    """Take in an exported instance."""
    return call("instance.import", archive=upload(path), **params)


@instance.command()
@_instance
@yes_option(help="Erase it without a question.")
@reports(lambda gone: say(f"Deleted {gone['name']}."))
def delete(instance: str, yes: bool) -> object:
    """Erase it for good: workspace, checkpoints, runs and grants."""
    confirm(f"Erase {instance} and its workspace for good?", f"to erase {instance}", yes)
    return call("instance.delete", instance=instance)
