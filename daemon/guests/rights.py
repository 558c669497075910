"""What guests may do to begin with. These are ordinary grants, which the owner can replace."""

from ..authority import HOUR_S, Actor, Grant, Limit, Resource, Tier
from ..executor import Executor
from ..mail.actions import SendMessage
from ..mail.contacts import GUEST
from ..record import Event
from .roster import Guest, Standing

SOS = "guest.sos"
ANY_GUEST = Actor(GUEST + "*")

# Together they stay under a principal's 60 actions an hour, so mail never uses up a call for help.
_ENROLLED_AN_HOUR = {
    SendMessage.name: {Resource.ACTIONS: 30, Resource.NETWORK: 12_000},
    SOS: {Resource.ACTIONS: 10},
}
_STRANGERS_AN_HOUR = {Resource.ACTIONS: 30, Resource.NETWORK: 4000}


def strangers_grant() -> Grant:
    """Its quota is for all of them together, since keys cost nothing."""
    return _grant(ANY_GUEST, SendMessage.name, _STRANGERS_AN_HOUR)


def follow_standing(executor: Executor, guest: Guest, was_enrolled: bool, event: Event) -> None:
    grants = executor.gate.grants
    if guest.standing is not Standing.ENROLLED:
        for grant in [each for each in grants if each.actor.principal == guest.principal]:
            executor.revoke(grant.id)
    elif not was_enrolled:
        for action, quotas in _ENROLLED_AN_HOUR.items():
            grants.give(_grant(Actor(guest.principal), action, quotas), [event.seq])


def _grant(actor: Actor, action: str, quotas: dict[Resource, int]) -> Grant:
    limits = {resource.value: Limit(amount, HOUR_S) for resource, amount in quotas.items()}
    return Grant(actor, action, Tier.AUTONOMOUS, limits=limits)
