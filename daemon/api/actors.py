"""Whom the owner means by a `who` that they typed."""

from ...providers.contract.errors import Refusal
from ..agents.assistant import AGENT
from ..authority import OWNER, Actor
from ..core import Core
from ..guests.rights import ANY_GUEST
from ..mail.contacts import GUEST


def find_actors(core: Core, who: str) -> list[Actor]:
    """`agent`, `agent:INSTANCE`, `app:NAME`, or a person, who also gets the agent's help."""
    if who.strip().lower() in ("agent", "assistant", AGENT):
        return [Actor(OWNER.principal, AGENT)]
    if who.startswith("agent:"):
        actor = core.instances.get(who.removeprefix("agent:")).actor
        return [actor] if actor.principal == OWNER.principal else [actor, Actor(actor.principal)]
    if who.startswith(("token:", "device:")):
        return [Actor(core.clients.named(who).principal)]
    if who.startswith("app:"):
        return [core.apps.get(who.removeprefix("app:")).actor]
    if who.strip().lower() in ("any guest", ANY_GUEST.principal):
        return [ANY_GUEST, Actor(ANY_GUEST.principal, AGENT)]
    person = core.book.person(who)
    principal = person if person.startswith(GUEST) else f"peer:{person}"
    return [Actor(principal), Actor(principal, AGENT)]


def principal_of(core: Core, who: str) -> str:
    """`owner`, `token:NAME`, a contact or a guest."""
    if who.strip().lower() == OWNER.principal:
        return OWNER.principal
    actor = find_actors(core, who)[0]
    if actor.via or actor.principal.endswith("*"):
        raise Refusal("invalid_params", f"{who!r} is not one person; name a contact or token:NAME")
    return actor.principal
