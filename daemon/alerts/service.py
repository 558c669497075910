"""Calls for help, from this node, its contacts and its guests, and the alerts that they raise."""

from collections.abc import Sequence

from ...mesh import Position
from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from ..people.service import People
from ..sensors.service import Sensing
from .disk_watch import DiskWatch
from .emergency.actions import Acknowledge, CallForHelp, StandDown
from .emergency.call_post import CallPost
from .emergency.calls import Calls
from .emergency.guest_calls import GuestCalls
from .emergency.pleas import Pleas
from .notify import Notifier


class Alerting(Service):
    def __init__(self, core: Core) -> None:
        record, config, executor, ledger = core.record, core.config, core.executor, core.ledger
        self._sensing, self._mail = core[Sensing], core[Mail]
        book, post, inbox = self._mail.book, self._mail.post, self._mail.inbox
        guests = core[People].guests
        self.calls = calls = Calls(record, post, inbox)
        self.call_post = CallPost(record, calls, book, post, inbox, guests.hubs.keys)
        self._guest_calls = GuestCalls(config.name, calls, book, post, inbox, guests)
        self.notifier = Notifier(
            record, config, executor, ledger, book, inbox, calls, guests, core.links
        )
        self._disk_watch = DiskWatch(core, self.notifier.rounds)
        can_alert = self.notifier.rounds.reaches_person
        Pleas(record, config.name, executor, ledger, self._guest_calls, guests, can_alert)
        guests.owner_takes = self.notifier.takes

    def actions(self) -> Actions:
        book, post = self._mail.book, self._mail.post
        return [
            CallForHelp(self.calls, book, post, self._whereabouts),
            Acknowledge(self.calls, book, post, self.call_post),
            StandDown(self.calls, book, post, self.call_post),
            self._guest_calls,
            *self.notifier.actions,
        ]

    def chores(self) -> Sequence[Chore]:
        return [
            Chore(Stage.OPEN, self._disk_watch.advance, is_for_calls=True),
            Chore(Stage.REPORT, self.notifier.advance, self.notifier.wake_at, is_for_calls=True),
        ]

    def add_needed(self, streams: set[str]) -> None:
        streams.update(call.id for call in self.calls.live())
        streams.update(self.notifier.needed())
        streams.update(self.calls.of_same_incidents(streams))

    def _whereabouts(self) -> tuple[Position | None, int | None]:
        percent = self._sensing.energy.battery().percent
        return self._sensing.sensors.position(), None if percent is None else round(percent)
