"""Erases what has been kept long enough, and moves the oldest events to the archive."""

from collections.abc import Sequence

from ..core import Core
from ..kernel.part import Chore, Service, Stage
from ..kernel.record.archive import Archive, archive_folder
from .retention import Retention


class Upkeep(Service):
    def __init__(self, core: Core) -> None:
        self.archive = Archive(core.record, core.identity, archive_folder(core.record.path))
        self.retention = Retention(core, self.archive)

    def chores(self) -> Sequence[Chore]:
        retention = self.retention
        return [Chore(Stage.REPORT, retention.advance, retention.wake_at, is_deadline=False)]
