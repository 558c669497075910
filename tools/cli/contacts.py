"""Cards and contacts."""

import sys
from typing import Any

import click

from .calls import call
from .options import members_argument
from .output import NodeGroup, ago, print_table, reports, say, warn
from .qr import qr_options, show_qr
from .routes import POLICIES


@click.group(cls=NodeGroup)
def contact() -> None:
    """Swap cards, and list or change contacts."""


@contact.command()
@qr_options
@reports(lambda own: say(own["card"]))
def card(qr: bool, png: str | None) -> object:
    """Print this node's card, for others to add."""
    own = call("contact.card")
    show_qr(own["card"], qr, png)
    return own


def _show_added(added: dict[str, Any]) -> None:
    say(f"{added['name']} is a contact. They need your card too: `waypost contact card`.")
    say(f"To be sure of each other, compare this code aloud: {added['code']}")


@contact.command()
@click.argument("card", nargs=-1, required=True)
@click.option("--name", help="What to call them here, if not what their card says.")
@click.option("--replace", metavar="NAME", help="The contact whose new key this is.")
@reports(_show_added)
def add(card: tuple[str, ...], name: str | None, replace: str | None) -> object:
    """Trust another node's CARD."""
    if replace:
        warn(f"This revokes {replace}'s old key for good; waiting mail goes to the new one.")
        if sys.stdin.isatty():
            click.confirm("Go on?", abort=True, err=True)
    return call("contact.add", card="".join(card), name=name, replacing=replace)


@contact.calls("contact.list", "List contacts, and those who ask to be.")
def _show_contacts(contacts: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "standing", "heard", "policy", "code"],
        [
            (
                each["name"],
                each["standing"],
                ago(each["heard_s"]),
                each["policy"] or "",
                each["code"],
            )
            for each in contacts
        ],
        empty="No contacts yet. Add one: waypost contact add CARD",
    )
    if any(each["standing"] == "requested" for each in contacts):
        say("Anyone can claim a name: compare the code aloud, then `waypost contact accept NAME`.")


@contact.calls("contact.rename NAME NEW_NAME", "Call a contact by another name.")
def _show_renamed(renamed: dict[str, Any]) -> None:
    say(f"They are now called {renamed['name']}.")


@contact.calls("contact.remove NAME", "Stop trusting a contact.")
def _show_removed(gone: dict[str, Any]) -> None:
    say(f"Removed {gone['name']}. Waiting mail still goes; see `waypost cancel`.")


@contact.calls(
    "contact.accept NAME", "Trust someone who asked to be a contact. Compare codes first."
)
def _show_accepted(new: dict[str, Any]) -> None:
    say(f"{new['name']} is a contact. Their waiting mail can arrive now.")


@contact.calls("contact.decline NAME", "Turn down someone who asked to be a contact.")
def _show_declined(declined: dict[str, Any]) -> None:
    say(f"Declined {declined['name']}.")


@contact.calls("contact.revoke NAME", "Refuse a lost or stolen device's key for good.")
def _show_revoked(revoked: dict[str, Any]) -> None:
    say(f"{revoked['name']} is refused for good, and the mail that waited for it is cancelled.")
    say("Only this node knows: tell your other contacts to revoke it too.")


@contact.command()
@click.argument("name")
@click.argument("policy", type=click.Choice([*POLICIES, "default"], case_sensitive=False))
@reports(lambda to: say(f"New mail to {to['name']} goes by {to['policy'] or 'the default'}."))
def policy(name: str, policy: str) -> object:
    """Say who may carry mail to a contact."""
    return call("contact.policy", name=name, policy=None if policy == "default" else policy)


@click.group(cls=NodeGroup)
def group() -> None:
    """Name several contacts at once."""


@group.calls(
    "group.change NAME", "Add MEMBERS to the group NAME, making it if need be.", name="add"
)
@members_argument("add")
@group.calls("group.change NAME", "Remove MEMBERS from the group NAME.", name="remove")
@members_argument("remove")
def _show_group(group: dict[str, Any]) -> None:
    say(f"{group['name']}: {', '.join(group['members']) or 'no members, so no longer a group'}")


@group.calls("group.list", "List groups and their members.")
def _show_groups(groups: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "members"],
        [(each["name"], ", ".join(each["members"])) for each in groups],
        empty="No groups yet. Make one: waypost group add NAME MEMBER...",
    )
