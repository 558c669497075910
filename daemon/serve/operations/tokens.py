"""Tokens for companion apps, links that pair devices, and what each is allowed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from ....providers.contract.actions import Action, Effect
from ....providers.contract.errors import Refusal
from ...agent.grants import AGENT
from ...core import Core
from ...kernel.authority import Actor, Grant, Tier
from ...kernel.authority.reserved import barred
from ...kernel.callers.clients import LINK_LIFETIME_S, Client, Kind, Rights
from ...kernel.words.ids import new_id
from ...mail.app_data import tidy_type
from ...mail.reading import ReadMail, SearchMail
from ...mail.service import Mail
from ...sensors.definition import sensor_key
from ..api.reach import REACHES, Reach, reach_of
from ..api.table import Json, Runtime, operation
from .rights import is_bound_to_contacts

AS_OWNER = "owner"
PAIRING_PATH = "/console/pair/"

_FIELDS: dict[str, Callable[[str], str]] = {
    "data.send": tidy_type,
    "data.inbox": tidy_type,
    "sensor.push": sensor_key,
}
_SOMEONE = Actor("token:")

Names = tuple[str, ...]


@operation("token.new", offline=True)
def new(core: Core, name: str, allow: Names = (), to: Names = ()) -> Json:
    """Make a companion app's token, shown this once. `to` limits it to those contacts."""
    client, secret = core.clients.admit(Kind.TOKEN, name, _rights(core, allow, to))
    return {"token": secret} | show_client(core, client)


@operation("token.allow", offline=True)
def change(core: Core, name: str, allow: Names = (), to: Names = ()) -> Json:
    """Replace all that a token or device is allowed."""
    before = core.clients.named(name)
    client = core.clients.allow(before, _rights(core, allow, to))
    if before.as_owner and not client.as_owner:  # Its sessions would go on acting as the owner.
        _close_sessions(core, client)
    return show_client(core, client)


@operation("token.list", offline=True)
def clients(core: Core) -> list[Json]:
    """Each token and paired device, and what it is allowed."""
    return [show_client(core, client) for client in core.clients]


@operation("token.revoke", offline=True)
def revoke(core: Core, name: str) -> Json:
    """Shut out a token or device at once, stop its waiting work, and erase its sessions."""
    shown = show_client(core, client := core.clients.named(name))
    core.clients.revoke(client)
    _close_sessions(core, client)
    return shown


def _close_sessions(core: Core, client: Client) -> None:
    if core.has_started("agent"):  # It always has, on a node that holds a session.
        from ...agent.service import Agent

        core[Agent].sessions.close_all(client.principal)


@operation("token.rights", offline=True)
def rights(core: Core) -> list[str]:
    """All that `allow` takes: `owner`, operations and actions."""
    operations = (name for name, reach in REACHES.items() if reach is Reach.ALLOWED)
    actions = (name for name in core.executor.catalogue.names() if not barred(_SOMEONE, name))
    return [AS_OWNER, *sorted({*operations, *actions})]


@operation("console.link")
async def link(
    runtime: Runtime, name: str | None = None, allow: Names = (AS_OWNER,), to: Names = ()
) -> Json:
    """A link that pairs one browser, once, within ten minutes."""
    if not (urls := runtime.site.urls()):
        raise Refusal("no_console", runtime.site.reason)
    code = await runtime.turns.call(
        lambda core: core.clients.invite(name, _rights(core, allow, to))
    )
    url, *others = (f"{each}{PAIRING_PATH}{code}" for each in urls)
    return {"url": url, "other_urls": others, "expires_in_s": LINK_LIFETIME_S}


def show_client(core: Core, client: Client) -> Json:
    grants = [grant for grant in core.clients.grants(client) if not grant.actor.via]
    allowed = [g.action + (f"={','.join(g.fields)}" if g.fields else "") for g in grants]
    bound = [*filter(is_bound_to_contacts, grants)]
    keys = dict.fromkeys(key for grant in bound for key in grant.destinations or ())
    return {
        "name": client.name,
        "kind": client.kind,
        "principal": client.principal,
        "allow": [AS_OWNER] if client.as_owner else allowed,
        "to": [*map(core[Mail].book.contacts.label, keys)],
        "to_binds": [grant.action for grant in bound],
        "age_s": core.clock.now() - client.created_at,
    }


def _rights(core: Core, allow: Sequence[str], to: Sequence[str]) -> Rights:
    wanted = _parse(core, allow)
    if AS_OWNER in wanted:
        if to or len(wanted) > 1:
            raise Refusal("invalid_params", "`owner` has no limits; name each right with --allow")
        return Rights(as_owner=True)
    if to and (whole := wanted.keys() & {ReadMail.name, SearchMail.name}):
        raise Refusal("invalid_params", f"{min(whole)} reads everyone's mail; allow mail.inbox")
    keys = [key for name in to for key in core[Mail].book.resolve(name).keys] or None
    return Rights(grants=list(_grants(core, wanted, keys)))


def _parse(core: Core, allow: Sequence[str]) -> dict[str, list[str]]:
    """Each word is `RIGHT`, `RIGHT,RIGHT` or `RIGHT=FIELD,FIELD`."""
    wanted: dict[str, list[str]] = {}
    for word in allow:
        names, has_fields, typed = word.partition("=")
        fields = [each.strip() for each in typed.split(",") if each.strip()]
        if has_fields and not fields:
            raise Refusal("invalid_params", f"say what follows the = in {word!r}")
        for field in fields[1:]:
            if reach_of(field) is Reach.ALLOWED or ("." in field and _action(core, field)):
                mend = "give it an --allow of its own"
                raise Refusal("invalid_params", f"{field} is a right, but follows an =; {mend}")
        for name in names.lower().replace(",", " ").split():
            if not (name == AS_OWNER or reach_of(name) is Reach.ALLOWED or _action(core, name)):
                close = get_close_matches(name, rights(core), 1)
                near = "".join(f"try {each}, or " for each in close)
                raise Refusal(
                    "unknown_right", f"{name!r} cannot be allowed; {near}see `waypost token rights`"
                )
            wanted.setdefault(name, []).extend(_fields(name, fields))
    return wanted


def _fields(right: str, typed: Sequence[str]) -> list[str]:
    if typed and right not in _FIELDS:
        raise Refusal("invalid_params", f"{right} cannot be narrowed with =; use --to")
    return [_FIELDS[right](each) for each in typed]


def _grants(core: Core, wanted: dict[str, list[str]], keys: list[str] | None) -> Iterator[Grant]:
    """What the agent plans for a client waits for the owner, unless it can be undone."""
    for name, fields in wanted.items():
        grant = Grant(_SOMEONE, name, Tier.OBSERVE, destinations=keys, fields=fields or None)
        action = _action(core, name)
        if action and action.effect is Effect.READ:
            # On a read, destinations would allow what was read to be sent to them.
            grant = replace(grant, destinations=None)
        elif action:
            grant = replace(grant, tier=Tier.AUTONOMOUS)
        yield grant
        if action:
            tier = min(grant.tier, Tier.CONFIRMED)
            yield replace(grant, id=new_id(), actor=replace(_SOMEONE, via=AGENT), tier=tier)


def _action(core: Core, name: str) -> Action[Any] | None:
    """Optional parts are not started to look for an action with an operation's name."""
    catalogue = core.executor.catalogue
    is_only_operation = reach_of(name) is Reach.ALLOWED and not catalogue.is_registered(name)
    if is_only_operation or barred(_SOMEONE, name):
        return None
    return next(iter(catalogue.providers(name).values()), None)
