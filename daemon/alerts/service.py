"""Calls for help, from this node, its contacts and its guests, and the alerts that they raise."""

from collections.abc import Sequence

from ...mesh import facts
from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from ..people.service import People
from .disk_watch import DiskWatch
from .emergency.actions import Acknowledge, CallForHelp, StandDown
from .emergency.call_post import CallPost
from .emergency.calls import Calls
from .emergency.guest_calls import GuestCalls
from .emergency.pleas import Pleas
from .notify.notifier import Notifier


class Alerting(Service):
    def __init__(self, core: Core) -> None:
        self._core, post, people = core, core[Mail].post, core[People]
        self.calls = calls = Calls(core)
        self.call_post = call_post = CallPost(core, calls)
        call_post.signals.listen(call_post.hear_signal)
        call_post.news.listen(call_post.hear_news)
        post.subscribe(facts.Cancelled, call_post.end_if_cancelled)
        post.subscribe(facts.Expired, call_post.end_if_expired)
        self._guest_calls = GuestCalls(core, calls, call_post)
        self.notifier = Notifier(core, calls)
        self._disk_watch = DiskWatch(core, self.notifier.rounds)
        pleas = people.incoming.pleas = Pleas(core, self._guest_calls, self.notifier)
        commands = pleas.commands()
        people.guests.commands.provide(lambda: commands)

    def actions(self) -> Actions:
        core, calls, call_post = self._core, self.calls, self.call_post
        return [
            *(each(core, calls, call_post) for each in (CallForHelp, Acknowledge, StandDown)),
            call_post.signals,
            call_post.news,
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
