"""What guests may do to begin with. These are ordinary grants, which the owner can replace."""

from ...kernel.authority import HOUR_S, Actor, Grant, Limit, Resource, Tier
from ...kernel.executor import Executor
from ...kernel.record import Event
from ...mail.actions import SendMessage
from ...mail.contacts import GUEST
from .roster import Guest, Standing

ANY_GUEST = Actor(GUEST + "*")

_ENROLLED_AN_HOUR = {Resource.ACTIONS: 30, Resource.NETWORK: 12_000}
_STRANGERS_AN_HOUR = {Resource.ACTIONS: 30, Resource.NETWORK: 4000}


def strangers_grant() -> Grant:
    """Its quota is for all of them together, since keys cost nothing."""
    return _mail_grant(ANY_GUEST, _STRANGERS_AN_HOUR)


def follow_standing(executor: Executor, guest: Guest, was_enrolled: bool, event: Event) -> None:
    grants = executor.gate.grants
    if guest.standing is not Standing.ENROLLED:
        for grant in [each for each in grants if each.actor.principal == guest.principal]:
            executor.revoke(grant.id)
    elif not was_enrolled:
        grants.give(_mail_grant(Actor(guest.principal), _ENROLLED_AN_HOUR), [event.seq])


def _mail_grant(actor: Actor, quotas: dict[Resource, int]) -> Grant:
    limits = {resource.value: Limit(amount, HOUR_S) for resource, amount in quotas.items()}
    return Grant(actor, SendMessage.name, Tier.AUTONOMOUS, limits=limits)
