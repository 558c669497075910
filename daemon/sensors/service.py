"""Readings, and the energy budget that follows the battery's."""

from collections.abc import Sequence

from ...providers.contract.links import LinkEvent, Measured
from ...providers.contract.texts import Introduced
from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from .energy import Energy
from .reading import ReadSensor, ReadSensors
from .registry import Sensors


class Sensing(Service):
    def __init__(self, core: Core) -> None:
        self.sensors = Sensors(core.record, core.executor.catalogue, core.host_time().boot_id)
        self.energy = Energy(core.record, core.ledger, self.sensors, core.config.energy)

    def actions(self) -> Actions:
        return [ReadSensor(self.sensors), ReadSensors(self.sensors)]

    def chores(self) -> Sequence[Chore]:
        return [Chore(Stage.DUE, self.energy.advance, self.energy.wake_at, is_deadline=False)]

    def hear(self, link: str, event: LinkEvent) -> None:
        if isinstance(event, Measured):
            self.sensors.hear(event)
        elif isinstance(event, Introduced):
            self.sensors.pin_keys(event.radios)
