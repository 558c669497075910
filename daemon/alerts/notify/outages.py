"""One alert when a link stays down, and one when it is back, however often the node restarts."""

from collections.abc import Iterator, Mapping

from ....providers.contract.links import LinkState, Up
from ...kernel.authority import OWNER
from ...kernel.record import Event, Record, View
from ...kernel.words.durations import format_duration

# A radio restarts, and Wi-Fi returns, well within this.
DEAD_AFTER_S = 300.0

OUTAGES = View("outages", "link TEXT PRIMARY KEY")
OUTAGES.run_on("link.lost", "INSERT INTO outages VALUES (:link)")
OUTAGES.run_on("link.regained", "DELETE FROM outages WHERE link = :link")


class Outages:
    def __init__(self, record: Record, links: Mapping[str, LinkState]) -> None:
        self._record = record
        self._watched = [*links]
        self._links = links
        self._dead_at: dict[str, float] = {}
        self.lost = {link for (link,) in record.rows("SELECT link FROM outages")}

    def wake_at(self) -> float | None:
        return min(self._dead_at.values(), default=None)

    def news(self) -> Iterator[tuple[str, str, Event]]:
        """Each link that has just been given up or regained, with the words for it."""
        later = (now := self._record.clock.now()) + DEAD_AFTER_S
        for link in self._watched:
            state = self._links[link]
            if isinstance(state, Up):
                self._dead_at.pop(link, None)
                if link in self.lost:
                    self.lost.remove(link)
                    yield link, f"The link {link} is up again.", self._note("link.regained", link)
            elif link not in self.lost and now >= self._dead_at.setdefault(link, later):
                del self._dead_at[link]
                self.lost.add(link)
                span = format_duration(DEAD_AFTER_S)
                words = f"The link {link} has been out for {span}: {state.reason}"
                yield link, words, self._note("link.lost", link)

    def _note(self, kind: str, link: str) -> Event:
        return self._record.append("links", kind, OWNER.principal, {"link": link})
