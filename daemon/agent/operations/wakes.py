"""What wakes an instance while nobody is there."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.config import known_time_zone
from ...kernel.record.clock import EARLIEST_BELIEVABLE_WALL
from ...sensors.definition import Kind
from ...sensors.service import Sensing
from ...serve.api.table import Json, operation
from ...serve.operations.actors import principal_of
from ..instances.occasions import NewMail, Occasion, Schedule, SensorChange
from ..instances.wakes import Order, Wake
from ..service import Agent
from .instances import names_of


def _show(core: Core, wake: Wake) -> Json:
    on, run = wake.order.on, core[Agent].runs.find(wake.run or "")
    senders = names_of(core, on.senders) if isinstance(on, NewMail) else []
    zone = ZoneInfo(on.timezone) if isinstance(on, Schedule) else None
    return wake.order.model_dump(mode="json") | {
        "id": wake.id,
        "when": f"{on} from {', '.join(senders)}" if senders else str(on),
        "next": datetime.fromtimestamp(wake.due, zone).isoformat() if zone and wake.due else None,
        "last_run": run and {"id": run.id, "state": core[Agent].runs.state(run)},
        "problem": wake.problem,
    }


def _zoned(core: Core, on: Schedule) -> Schedule:
    from tzlocal import get_localzone_name

    if core.clock.wall() < EARLIEST_BELIEVABLE_WALL:
        raise Refusal("unclear_time", "this node does not know the date; see `waypost clock`")
    try:
        zone = on.timezone.strip() or core.config.timezone or get_localzone_name() or "UTC"
        return on.model_copy(update={"timezone": known_time_zone(zone)})
    except (ValueError, LookupError):
        mend = "give a --timezone that this host knows, such as Europe/Berlin"
        raise Refusal("unclear_time", f"the time zone is unknown; {mend}") from None


def _fitted(core: Core, on: SensorChange) -> SensorChange:
    sensor = core[Sensing].sensors.get(on.sensor)
    name, kind = sensor.name, sensor.kind
    terms = {*on.model_dump(include={"above", "below", "equals", "by"}, exclude_none=True)}
    fitting = {Kind.NUMBER: [{"above", "below"}, {"by"}], Kind.TEXT: [{"equals"}]}.get(kind, [])
    if not any(terms <= each for each in fitting):
        mend = "a number takes --above and --below, or --by; a text takes --equals"
        raise Refusal("invalid_params", f"{name} gives a {kind}; {mend}")
    return on.model_copy(update={"sensor": name})


@operation("wake.add", offline=True)
def add(
    core: Core,
    instance: str,
    on: Occasion,
    text: str = "",
    input: dict[str, Any] | None = None,
    tell: bool = False,
) -> Json:
    """Have an instance run on a schedule, for each letter, or when a sensor changes."""
    match on:
        case Schedule():
            on = _zoned(core, on)
        case NewMail():
            on = NewMail(senders=tuple(principal_of(core, who) for who in on.senders))
        case SensorChange():
            on = _fitted(core, on)
    order = Order(on=on, text=text.strip(), input=input or {}, tell=tell)
    return _show(core, core[Agent].wakes.add(core[Agent].instances.get(instance), order))


@operation("wake.list", offline=True)
def wakes(core: Core, instance: str) -> list[Json]:
    """What wakes an instance, when next, and how it last went."""
    return [_show(core, each) for each in core[Agent].wakes.of(core[Agent].instances.get(instance))]


@operation("wake.remove", offline=True)
def remove(core: Core, instance: str, id: str) -> Json:
    """End one wake. A run that it has begun goes on."""
    for wake in core[Agent].wakes.of(core[Agent].instances.get(instance)):
        if wake.id == id.strip().lower():
            core[Agent].wakes.remove(wake)
            return _show(core, wake)
    raise Refusal("unknown_id", f"it has no wake {id!r}; see `waypost instance wakes {instance}`")
