"""Reading mail, and following one message."""

from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import Field

from ...mesh import Outgoing, RelayFor, Wait
from ...providers.contract.actions import State
from ...providers.contract.errors import Failure
from ...providers.contract.links import Blocked, Up
from ..authority import OWNER
from ..config import SecondsAnHour
from ..core import Core
from ..executor import Step
from ..mail.airtime import AIRTIME, DEFAULT_RELAY_AIRTIME_S, RELAY_ACTION, relay_grant
from ..team.tuning import mismatches
from .callers import Caller
from .steps import not_yours, own_step, show_receipt, show_step
from .table import Json, PageSize, operation
from .trace import Narrator


@operation("mail.inbox", offline=True)
def inbox(
    core: Core, caller: Caller, limit: PageSize = None, before: str | None = None
) -> list[Json]:
    """What has arrived, oldest first; with `limit`, only the latest `before` an id."""
    senders = caller.correspondents(core, "mail.inbox")
    if before is not None and not core.inbox.letter(before, senders):
        raise not_yours(before)
    return core.inbox.letters(caller.page(limit), before, senders)


@operation("mail.outbox")
def outbox(
    core: Core, caller: Caller, limit: PageSize = None, before: str | None = None
) -> list[Json]:
    """What the caller sent and how it stands, paged like `mail.inbox`. The owner sees all."""
    before = before and own_step(core, caller, before).id
    sender = None if caller.as_owner else caller.principal
    return core.outbox.messages(caller.page(limit), before, sender)


@operation("trace")
def trace(core: Core, caller: Caller, id: str) -> Json:
    """The latest 500 events of one message, step or bundle, who holds it, and the next retry."""
    stream = id.strip().lower() if caller.as_owner else own_step(core, caller, id).id
    narrator = Narrator(core.record, core.book.contacts)
    told = {"events": narrator.history(stream), "partial": narrator.has_more(stream)}
    if told["events"] and not core.executor.steps.find(stream):
        return {"id": stream} | told
    step = core.executor.steps.get(stream)
    live = {
        "reason": core.outbox.reason(step) + _channel_doubt(core, step),
        "recipients": core.outbox.recipients(step),
    }
    failure = _why_not_there(core, step) or step.failure
    receipt = show_receipt(core, step)
    return show_step(core, step) | live | {"failure": failure, "receipt": receipt} | told


def _channel_doubt(core: Core, step: Step) -> str:
    waits = {each.reason for each in core.post.progress(step.id)}
    if waits and (found := next(mismatches(core.team.roster, core.links), None)):
        return f"; {found}"
    has_radio = any(isinstance(link, Up) and link.tuning for link in core.links.values())
    if Wait.NO_ANSWER in waits and has_radio:
        return (
            "; their daemon is off, or the channel is mismatched: compare `waypost doctor` on both"
        )
    return ""


def _why_not_there(core: Core, step: Step) -> Failure | None:
    waits = {each.reason for each in core.post.progress(step.id)}
    is_blocked = any(isinstance(link, Blocked) for link in core.links.values())
    if Wait.DUTY_CYCLE in waits or (Wait.NO_LINK in waits and is_blocked):
        return Failure.REGION_DENIAL
    for wait, failure in ((Wait.NO_LINK, Failure.ROUTE_UNAVAILABLE), (Wait.BUDGET, Failure.QUOTA)):
        if wait in waits:
            return failure
    if waits - {Wait.SENDING}:
        return Failure.DELAYED
    return Failure.EXPIRED if step.state is State.EXPIRED else None


@operation("mail.quote")
def quote(core: Core, args: dict[str, Any]) -> Json:
    """What `message.send` with these arguments would cost at the least. Nothing is sent."""
    return asdict(core.post.engine.quote(_outgoing(core, args)))


def _outgoing(core: Core, args: dict[str, Any]) -> Outgoing:
    message = core.executor.catalogue.consider(OWNER, core.sending.name, args).binding.args
    return core.sending.outgoing("", OWNER.principal, message)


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
    return {"relay_for": clients, "airtime_s": core.airtime.relaying()[1].amount}


@operation("mail.routes")
def routes(core: Core, args: dict[str, Any]) -> Json:
    """The ways that `message.send` with these arguments could leave, best first."""
    message, label = _outgoing(core, args), core.book.contacts.label
    return {
        "policies": {label(key): message.policy_for(key) for key in message.to},
        "routes": [
            asdict(route) | {"to": label(key), "relay": route.relay and label(route.relay)}
            for key in message.to
            for route in core.post.engine.routes(core.clock.now(), replace(message, to=(key,)))
        ],
    }


@operation("link.airtime")
def airtime(core: Core, since: Annotated[int, Field(gt=0)]) -> Json:
    """The seconds that this node's links have transmitted since an event of the last day."""
    [event] = core.record.since(min(since, core.record.length) - 1, limit=1)
    window_s = core.clock.now() - event.at + 1e-3
    spent = (core.ledger.recent(AIRTIME, f"link:{url}", window_s) for url in core.links)
    return {"airtime_s": sum(seconds for spending in spent for _at, seconds in spending)}
