"""What a grant really allows, for those who show it."""

from ....providers.contract.actions import Effect
from ...core import Core
from ...kernel.authority import Grant
from ...mail.airtime import RELAY_ACTION
from ..api.reach import Reach, reach_of

_CHANGING = {"agent.ask", "app.press", "clock.set", "sensor.push"}
_BY_CONTACT = {"mail.inbox", "data.inbox"}


def is_operation(grant: Grant) -> bool:
    """An operation passes no gate, so the tier of its grant means nothing."""
    return reach_of(grant.action) is Reach.ALLOWED


def only_reads(core: Core, grant: Grant) -> bool:
    if is_operation(grant):
        return grant.action not in _CHANGING
    if grant.action == RELAY_ACTION:  # It is no action, and a search for it would start every part.
        return False
    providers = core.executor.catalogue.providers(grant.action).values()
    return {each.effect for each in providers} == {Effect.READ}


def is_bound_to_contacts(grant: Grant) -> bool:
    """Most operations ignore a grant's destinations."""
    is_heeded = grant.action in _BY_CONTACT or not is_operation(grant)
    return is_heeded and grant.destinations is not None
