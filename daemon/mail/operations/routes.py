"""What mail would cost, how it could travel, and whose this node carries."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import Field

from ....mesh import Outgoing, RelayFor
from ...core import Core
from ...kernel.authority import OWNER
from ...kernel.config import SecondsAnHour
from ...serve.api.table import Json, operation
from ..airtime import AIRTIME, DEFAULT_RELAY_AIRTIME_S, RELAY_ACTION, relay_grant
from ..service import Mail


@operation("mail.quote")
def quote(core: Core, args: dict[str, Any]) -> Json:
    """What `message.send` with these arguments would cost at the least. Nothing is sent."""
    return asdict(core[Mail].post.engine.quote(_outgoing(core, args)))


@operation("mail.routes")
def routes(core: Core, args: dict[str, Any]) -> Json:
    """The ways that `message.send` with these arguments could leave, best first."""
    message, label = _outgoing(core, args), core[Mail].book.contacts.label
    return {
        "policies": {label(key): message.policy_for(key) for key in message.to},
        "routes": [
            asdict(route) | {"to": label(key), "relay": route.relay and label(route.relay)}
            for key in message.to
            for route in core[Mail].post.engine.routes(
                core.clock.now(), replace(message, to=(key,))
            )
        ],
    }


def _outgoing(core: Core, args: dict[str, Any]) -> Outgoing:
    message = core.executor.catalogue.consider(OWNER, core[Mail].sending.name, args).binding.args
    return core[Mail].sending.outgoing("", OWNER.principal, message)


@operation("relay.set", offline=True)
def set_relay(
    core: Core, clients: RelayFor, airtime_s: SecondsAnHour = DEFAULT_RELAY_AIRTIME_S
) -> Json:
    """Replace the standing grant under which this node carries others' mail."""
    for grant in [grant for grant in core.grants if grant.action == RELAY_ACTION]:
        core.grants.revoke(grant.id)
    if clients is not RelayFor.NOBODY:
        core.grants.give(relay_grant(clients, airtime_s))
    core.apply_grants()
    return {"relay_for": clients, "airtime_s": core[Mail].airtime.relaying()[1].amount}


@operation("link.airtime")
def airtime(core: Core, since: Annotated[int, Field(gt=0)]) -> Json:
    """The seconds that this node's links have transmitted since an event of the last day."""
    [event] = core.record.since(min(since, core.record.length) - 1, limit=1)
    window_s = core.clock.now() - event.at + 1e-3
    spent = (core.ledger.recent(AIRTIME, f"link:{url}", window_s) for url in core.links)
    return {"airtime_s": sum(seconds for spending in spent for _at, seconds in spending)}
