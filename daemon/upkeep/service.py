"""Erases what has been kept long enough, and moves the oldest events to the archive."""

from collections.abc import Sequence

from ..core import Core
from ..kernel.part import Chore, Service, Stage
from ..kernel.record.archive import Archive
from .erasures import Erasures
from .retention import Retention


class Upkeep(Service):
    def __init__(self, core: Core) -> None:
        self.archive = Archive(core.record, core.identity)
        self.retention = Retention(core, self.archive)
        self.erasures = Erasures(core.record, self.archive, self.retention.finished)

    def chores(self) -> Sequence[Chore]:
        return [
            Chore(Stage.REPORT, each.advance, each.wake_at, is_deadline=False)
            for each in (self.retention, self.erasures)
        ]
