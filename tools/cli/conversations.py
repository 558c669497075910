"""Mail by whom it is with."""

from typing import Any

import click

from .calls import call
from .completion import addressees
from .options import confirm, yes_option
from .output import NodeGroup, ago, json_option, print_json, print_table, say


@click.group(cls=NodeGroup)
def conversation() -> None:
    """List or delete all the mail with a person or group."""


@conversation.calls("conversation.list", "List conversations, the latest first.")
def _show_list(found: list[dict[str, Any]]) -> None:
    print_table(
        ["with", "kind", "latest", "text"],
        [(e["name"], e["kind"], ago(e["latest"]["age_s"]), e["latest"]["text"]) for e in found],
        empty="There is no mail.",
    )


@conversation.command()
@click.argument("name", shell_complete=addressees)
@yes_option(help="Delete without a question.")
@json_option
def delete(name: str, yes: bool, as_json: bool) -> None:
    """Erase the mail to and from NAME from this node's disk, for good."""
    found = call("conversation.delete", name=name, dry_run=True)
    what = "{deleted} message(s) with {name}".format_map(found)
    confirm(f"Erase {what} for good?", f"to erase {what}", yes)
    done = call("conversation.delete", name=name)
    if as_json:
        print_json(done)
        return
    say("Erased {deleted} message(s) with {name}.".format_map(done))
    if done["kept"]:
        say(f"Kept, as they are still under way: {', '.join(done['kept'])}.")
        say("Cancel, answer or stand down those, and delete again.")
    if done["copies"]:
        say(f"Old records in the node's home may still hold them: {', '.join(done['copies'])}.")
        say("Remove those once you need nothing from them.")
