"""How long each class of thing is kept, and how the record stays within its size cap."""

import json
import logging
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import cbor2

from ...providers.contract.actions import Labels
from ...providers.contract.errors import Refusal
from ...providers.notifiers import SHOW
from ..alerts.notify.action import LETTER_KIND
from ..core import Core, all_parts
from ..kernel.authority import DAY_S, HOUR_S, OWNER
from ..kernel.keeping import Expiry
from ..kernel.record import Event
from ..kernel.record.archive import Archive
from ..kernel.record.repair import drop_drafts
from ..kernel.slices import Slices, batches
from ..mail.inbox import Letter
from ..mail.service import Mail

_MB = 1_000_000
_FIRST_LOOK_S = 60.0
_BETWEEN_SLICES_S = 0.2
_BATCH = 500
# The latest events are never archived: one for each so many bytes of the cap, or about an eighth.
_CAP_BYTES_FOR_A_RECENT_EVENT = 2000
_TELL_EVERY_S = 30 * DAY_S
_SIZE = "record:size"

log = logging.getLogger(__name__)


class _Queries:
    """The queries of every part's `Expiry`, joined by class."""

    def __init__(self) -> None:
        def of(named: Callable[[Expiry], Sequence[str]]) -> list[str]:
            return [query for part in all_parts() for query in named(part.expiry)]

        is_mail = f"started AND ({' OR '.join(of(lambda each: each.mail_steps))})"
        is_lasting = " OR ".join(of(lambda each: each.lasting_steps))
        self.is_activity = f"NOT ({is_mail}) AND NOT ({is_lasting})"
        steps = "SELECT id FROM steps WHERE created_at < ? AND"
        self.model_text = [
            *of(lambda each: each.model_text),
            f"{steps} job NOTNULL AND {self.is_activity}",
        ]
        self.activity = [f"{steps} {self.is_activity}", *of(lambda each: each.activity)]
        self.mail = [*of(lambda each: each.mail), f"{steps} {is_mail}"]
        self.strangers_mail = of(lambda each: each.strangers_mail)
        open_jobs = " UNION ".join(of(lambda each: each.open_jobs))
        self.needed = (
            f"WITH open_jobs AS ({open_jobs}) {' UNION '.join(of(lambda each: each.needed))}"
        )


class Retention:
    """It looks once an hour, in a turn that happens anyway, and then works a slice to a turn."""

    def __init__(self, core: Core, archive: Archive) -> None:
        self._record = record = core.record
        self._limits = limits = core.config.record
        self._services = core.services
        self._post, self._inbox = core[Mail].post, core[Mail].inbox
        self._archive = archive
        self._queries = _Queries()
        self.max_bytes = int(limits.max_mb * _MB)
        self.max_archive_bytes = int(limits.archive_mb * _MB)
        self._look_at = record.clock.now() + _FIRST_LOOK_S
        self._work: Slices[None] | None = None
        self._archive_fault: str | None = None
        record.on_close.append(self._stop)

    def wake_at(self) -> float | None:
        return self._look_at if self._work else None

    def advance(self) -> None:
        if (now := self._record.clock.now()) >= self._look_at:
            drop_drafts(self._record)
            self._work = self._work or self._look()
            try:
                next(self._work)
                self._look_at = now + _BETWEEN_SLICES_S
            except StopIteration:
                self._work, self._look_at = None, now + HOUR_S

    def finished(self, streams: Iterable[str], limit: int | None = None) -> list[str]:
        """Those that can be forgotten, since nothing waits for them."""
        needed = {each for (each,) in self._record.rows(self._queries.needed)}
        for service in self._services():
            service.add_needed(needed)
        progress, now = self._post.engine.progress, self._post.now
        return [*islice((s for s in streams if s not in needed and not progress(now, s)), limit)]

    def quoting(self, messages: Sequence[str]) -> Slices[set[str]]:
        """Jobs and steps that sent this mail, or may have read or shown any of it."""
        rows, among = self._record.rows, "IN (SELECT value FROM json_each(?))"
        is_activity = self._queries.is_activity
        authors, jobs, steps = set[str](), set[str](), set[str]()
        for batch in batches(messages):
            authors |= self._inbox.authors(batch)
            sending = f"SELECT job FROM steps WHERE id {among} AND job NOTNULL"
            jobs.update(job for (job,) in rows(sending, json.dumps(batch)))
            steps.update(self._originals(batch))
            yield None
        steps.update(each for (each,) in rows("SELECT id FROM steps WHERE action = ?", SHOW))
        for author in map(cbor2.dumps, authors - {OWNER.principal}):
            planned = "SELECT jobs.id FROM jobs JOIN blobs ON blobs.id = plan"
            jobs.update(each for (each,) in rows(f"{planned} WHERE instr(content, ?)", author))
            read = f"(instr(labels, ?1) OR instr(result_labels, ?1)) AND {is_activity}"
            for step, job in rows(f"SELECT id, job FROM steps WHERE {read}", author):
                steps.add(step)
                jobs.update([job] if job else ())
            yield None
        of_jobs = f"SELECT id FROM steps WHERE job {among} AND {is_activity}"
        return jobs | steps | {each for (each,) in rows(of_jobs, json.dumps([*jobs]))}

    def is_outgrown(self) -> bool:
        return self._record.size_bytes() > self.max_bytes and bool(self._record.stream(_SIZE, 1))

    def outgrown_words(self) -> str:
        past = f"The record is past its cap of {self._limits.max_mb:g} MB"
        if self._archive_fault:
            return f"{past}, and {self._archive_fault}."
        return (
            f"{past}, with only mail and what is in use left. "
            "Delete conversations, or change max_mb or mail_days in config.toml."
        )

    def _originals(self, messages: Sequence[str]) -> list[str]:
        """The steps that put these letters in the inbox, as a reminder's or a guest's does."""
        record = self._record
        query = """SELECT * FROM events
            WHERE stream IN (SELECT value FROM json_each(?)) AND kind = 'inbox.added'"""
        added = map(Event.from_row, record.rows(query, json.dumps(messages)))
        # An agent's report has no step as its cause, only whichever event was the latest.
        causes = record.events(seq for e in added if e.data["kind"] != "agent" for seq in e.causes)
        is_step = "SELECT 1 FROM steps WHERE id = ?"
        return [each.stream for each in causes if record.one(is_step, each.stream)]

    def _look(self) -> Slices[None]:
        while self._erase_expired() or (yield from self._make_room()):
            yield None

    def _stop(self) -> None:
        """A snapshot that is under way holds a connection of its own."""
        if self._work:
            self._work.close()

    def _erase_expired(self) -> bool:
        limits = self._limits
        model_days = min(limits.model_days, limits.activity_days, limits.mail_days)
        return (
            self._erase(self._queries.model_text, model_days)
            or self._erase(self._queries.activity, limits.activity_days)
            or self._erase(self._queries.mail, limits.mail_days)
        )

    def _make_room(self) -> Slices[bool]:
        if self._record.size_bytes() <= self.max_bytes:
            return False
        recent = self.max_bytes // _CAP_BYTES_FOR_A_RECENT_EVENT
        has_old_events = self._record.length - self._archive.last >= recent + recent // 2
        if has_old_events and (yield from self._move_to_archive(recent // 2)):
            return True
        queries = self._queries
        if self._erase([*queries.model_text, *queries.activity, *queries.strangers_mail], days=1):
            return True
        told = self._record.stream(_SIZE, 1)
        if not told or told[0].at < self._record.clock.now() - _TELL_EVERY_S:
            event = self._record.append(_SIZE, "record.outgrown", "node")
            self._inbox.add(Letter(LETTER_KIND, self.outgrown_words()), event.seq, Labels())
        return False

    def _move_to_archive(self, count: int) -> Slices[bool]:
        try:
            yield from self._archive.move(count, self.max_archive_bytes)
        except (OSError, Refusal) as error:  # The events stay where they are, and mail must go on.
            self._archive_fault = f"its archive cannot be written: {error}"
            log.warning("%s", self._archive_fault)
            return False
        self._archive_fault = None
        self._record.append("record", "record.archived", "node", {"until": self._archive.last})
        return True

    def _erase(self, queries: Sequence[str], days: float) -> bool:
        """One batch, from the first query that has any."""
        clock = self._record.clock
        before = clock.now() - clock.doubt_s - days * DAY_S
        for query in queries if before > 0 else ():
            if not self._record.one(query, before):
                continue
            old = (each for (each,) in self._record.rows(query, before))
            if batch := self.finished(old, _BATCH):
                old.close()
                self._record.forget("node", batch)
                return True
        return False
