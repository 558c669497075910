"""What companion apps receive and measure."""

from typing import Annotated

from pydantic import Field

from ....providers.contract.errors import Refusal
from ...core import Core
from ...kernel.authority.gaps import current_era, rewound
from ...kernel.record import Event
from ...sensors import Observation, Source
from ...sensors.definition import sensor_key
from ...sensors.service import Sensing
from ...serve.api.callers import Caller
from ...serve.api.table import Json, SequenceNumber, operation
from ..app_data import tidy_type
from ..service import Mail

# Each may hold 16 KiB.
_MAX_PAGE = 100


@operation("data.inbox", offline=True)
def received(
    core: Core,
    caller: Caller,
    type: str,
    after: SequenceNumber = 0,
    limit: Annotated[int, Field(gt=0, le=_MAX_PAGE)] = _MAX_PAGE,
    era: SequenceNumber | None = None,
) -> Json:
    """What `data.send` brought of one content type, oldest first. Go on from `seq` while `more`."""
    if not caller.covers(core, "data.inbox", type := tidy_type(type)):
        raise caller.lacks(f"data.inbox={type}", type)
    after = rewound(core.record, after, era)
    events = core[Mail].app_data.since(type, after, limit)
    return {
        "items": [
            core[Mail].app_data.show(each) for each in events if may_read(core, caller, each)
        ],
        "seq": events[-1].seq if events else after,
        "era": current_era(core.record),
        "more": len(events) == limit,
    }


def may_read(core: Core, caller: Caller, event: Event) -> bool:
    return caller.covers(core, "data.inbox", event.data["type"], event.data["sender"])


@operation("sensor.push")
def push(core: Core, caller: Caller, name: str, value: float | str) -> Json:
    """Give a reading to a sensor whose source is `push`."""
    if not caller.covers(core, "sensor.push", key := sensor_key(name)):
        raise caller.lacks(f"sensor.push={key}", f"the sensor {key}")
    sensor = next((each for each in core[Sensing].sensors if each.key == key), None)
    if sensor is None or sensor.source is not Source.PUSH:
        raise Refusal(
            "unknown_sensor",
            f"no sensor {key} takes readings; add it: waypost sensor add NAME push",
        )
    sensor.value_of(value)  # So that the caller hears what is wrong with it.
    core[Sensing].sensors.observe(Observation(sensor, value))
    return core[Sensing].sensors.read(name)
