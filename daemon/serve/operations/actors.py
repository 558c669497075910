"""Whom the owner means by a `who` that they typed."""

from ....providers.contract.errors import Refusal
from ...agent.grants import AGENT
from ...agent.service import Agent
from ...apps.service import Apps
from ...core import Core
from ...kernel.authority import OWNER, Actor
from ...mail.contacts import GUEST
from ...mail.service import Mail
from ...people.guests.rights import ANY_GUEST


def find_actors(core: Core, who: str) -> list[Actor]:
    """`agent`, `agent:INSTANCE`, `app:NAME`, or a person, who also gets the agent's help."""
    if who.strip().lower() in ("agent", "assistant", AGENT):
        return [Actor(OWNER.principal, AGENT)]
    if who.startswith("agent:"):
        actor = core[Agent].instances.get(who.removeprefix("agent:")).actor
        return [actor] if actor.principal == OWNER.principal else [actor, Actor(actor.principal)]
    if who.startswith(("token:", "device:")):
        return [Actor(core.clients.named(who).principal)]
    if who.startswith("app:"):
        return [core[Apps].get(who.removeprefix("app:")).actor]
    if who.strip().lower() in ("any guest", ANY_GUEST.principal):
        return [ANY_GUEST, Actor(ANY_GUEST.principal, AGENT)]
    person = core[Mail].book.person(who)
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
