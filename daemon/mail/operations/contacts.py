"""Cards and contacts."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from ....mesh import Card, CardError, LinkKind, comparison_code
from ....providers.contract.errors import Refusal
from ....providers.contract.links import Up
from ...core import Core
from ...kernel.config import TypedPolicy
from ...kernel.words.addresses import Address
from ...kernel.words.names import name_key
from ...people.service import People
from ...serve.api.table import Json, operation
from ..contacts import Contact, Standing
from ..groups import Group
from ..service import Mail


def _show(core: Core, contact: Contact) -> Json:
    trusted = contact.standing is Standing.TRUSTED
    return {
        "name": core[Mail].book.contacts.label(contact.key) if trusted else contact.tagged_name,
        "key": contact.key,
        "standing": contact.standing,
        "policy": contact.policy,
        "code": comparison_code(contact.key, core.identity.key),
    }


def _change(core: Core, typed: str, among: Standing = Standing.TRUSTED, **changes: Any) -> Json:
    book = core[Mail].book
    return _show(core, book.save(replace(book.contacts.resolve(typed, among), **changes)))


@operation("contact.card", offline=True)
def card(core: Core) -> Json:
    """This node's card, with its radio's number as a hint if one is attached."""
    up = (link for link in core.links.values() if isinstance(link, Up))
    radios = (link.medium.address for link in up if link.kind is LinkKind.RADIO)
    own = core.identity.card(core.config.name, next(radios, None))
    return {"card": str(own), "name": own.name, "key": own.key}


@operation("contact.link", offline=True)
def link(core: Core, console: Annotated[str, Field(max_length=200)]) -> Json:
    """This node's card as a link into another's console at that address, and as a QR picture."""
    import segno

    scheme = "https" if console.strip().lower().startswith("https:") else "http"
    address = Address.parse(console.split("//")[-1].split("/")[0])
    own = card(core)
    # In the fragment, which a browser sends to no server.
    url = f"{scheme}://{address}/console/#/add/{own['card']}"
    return own | {"url": url, "qr": segno.make_qr(url).svg_data_uri(light="#fff")}


@operation("contact.read", offline=True)
def read(core: Core, card: str) -> Json:
    """The name that a card claims, and the code to compare. Nothing is trusted by this."""
    try:
        parsed = Card.parse(card)
    except CardError as error:
        raise Refusal("invalid_card", str(error)) from None
    return {"name": parsed.name, "code": comparison_code(parsed.key, core.identity.key)}


@operation("contact.add", offline=True)
def add(core: Core, card: str, name: str | None = None, replacing: str | None = None) -> Json:
    """Trust a card. With `replacing`, it is that contact's new key, and the old one is revoked."""
    return _show(core, core[Mail].book.add(card, name, replacing))


@operation("contact.list", offline=True)
def contacts(core: Core) -> list[Json]:
    """Contacts, requests and revoked keys, with when each was last heard."""
    by_age = sorted(core[Mail].post.engine.neighbours(), key=lambda each: each.heard_at)
    heard = {n.key: {"heard_s": core.clock.now() - n.heard_at, "hops": n.hops} for n in by_age}
    return [
        _show(core, contact) | heard.get(contact.key, {"heard_s": None, "hops": None})
        for contact in sorted(core[Mail].book.contacts, key=lambda contact: contact.name.casefold())
        if contact.standing is not Standing.REMOVED
    ]


@operation("contact.rename", offline=True)
def rename(core: Core, name: str, new_name: str) -> Json:
    """Call a contact by another name, on this node only."""
    return _change(core, name, name=new_name)


@operation("contact.remove", offline=True)
def remove(core: Core, name: str) -> Json:
    """Stop trusting a contact. Their card can be added again."""
    return _change(core, name, standing=Standing.REMOVED)


@operation("contact.accept", offline=True)
def accept(core: Core, name: str) -> Json:
    """Trust the card of someone who asked. Their waiting mail then arrives."""
    return _change(core, name, Standing.REQUESTED, standing=Standing.TRUSTED)


@operation("contact.decline", offline=True)
def decline(core: Core, name: str) -> Json:
    """Turn down someone who asked. That key is not shown again."""
    return _change(core, name, Standing.REQUESTED, standing=Standing.REMOVED)


@operation("contact.revoke", offline=True)
def revoke(core: Core, name: str) -> Json:
    """Refuse a lost device's key for good, and cancel the mail that waits for it."""
    contacts = core[Mail].book.contacts
    is_removed = contacts.meant(name, Standing.REMOVED) and not contacts.meant(name)
    among = Standing.REMOVED if is_removed else Standing.TRUSTED
    return _change(core, name, among, standing=Standing.REVOKED)


@operation("contact.policy", offline=True)
def set_policy(core: Core, name: str, policy: TypedPolicy | None) -> Json:
    """Say who may carry mail to a contact; null follows the node's policy."""
    return _change(core, name, policy=policy)


def _show_group(core: Core, group: Group) -> Json:
    keys = [member.key for member in core[Mail].book.still_trusted(group.keys)]
    members = [*keys, *core[Mail].book.guests_in(group.name)]
    return {"name": group.name, "members": [*map(core[Mail].book.contacts.label, members)]}


@operation("group.list", offline=True)
def groups(core: Core) -> list[Json]:
    """Each group with its members."""
    of_guests = [
        Group(name, ()) for each in core[People].guests.roster.enrolled() for name in each.groups
    ]
    by_name = {name_key(group.name): group for group in (*of_guests, *core[Mail].book.groups.all())}
    return [_show_group(core, group) for _, group in sorted(by_name.items())]


@operation("group.change", offline=True)
def change_group(
    core: Core,
    name: str,
    add: tuple[str, ...] = (),
    remove: tuple[str, ...] = (),
    new: bool = False,
) -> Json:
    """Add and remove members. The first member makes a group, and it ends with the last.

    With `new`, a group that exists is refused.
    """
    if new:
        core[Mail].book.require_no_group(name)
    return _show_group(core, core[Mail].book.change_group(name, add, remove))
