"""Erases what has been kept long enough, and moves the oldest events to the archive."""

from collections.abc import Sequence

from ..alerts.service import Alerting
from ..core import Core
from ..kernel.part import Chore, Service, Stage
from ..kernel.record.archive import Archive, archive_folder
from ..mail.service import Mail
from .retention import Retention


class Upkeep(Service):
    def __init__(self, core: Core) -> None:
        record, mail, calls = core.record, core[Mail], core[Alerting].calls
        self.archive = Archive(record, core.identity, archive_folder(record.path))
        self.retention = Retention(
            record, self.archive, core.config.record, mail.post, mail.inbox, calls
        )

    def chores(self) -> Sequence[Chore]:
        retention = self.retention
        return [Chore(Stage.REPORT, retention.advance, retention.wake_at, is_deadline=False)]
