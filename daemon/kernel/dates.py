"""What follows when the node's idea of the date changes, by a person's word or its host's."""

from collections.abc import Callable

from .authority import Grants
from .record import Record
from .record.datings import SAME_WITHIN_S


class Dates:
    def __init__(self, record: Record, grants: Grants) -> None:
        self._clock = record.clock
        self._grants = grants
        self.on_going_back: list[Callable[[], None]] = []
        """Each undoes what it did, or planned, by a date that was too late."""
        self._dating = self._clock.dating
        latest = record.events([record.length])
        self._epoch = latest[0].wall - latest[0].at if latest else self._epoch_now()
        """The latest that the node has gone by, since it last had a trusted date."""

    def advance(self) -> None:
        """Call it in every turn, before anything goes by the date."""
        if self._clock.dating is not self._dating:
            self._dating = self._clock.dating
            self._grants.follow_date()
        epoch = self._epoch_now()
        if self._clock.trusted and epoch < self._epoch - SAME_WITHIN_S:
            for undo in self.on_going_back:
                undo()
        self._epoch = epoch if self._clock.trusted else max(epoch, self._epoch)

    def _epoch_now(self) -> float:
        return self._clock.wall() - self._clock.now()
