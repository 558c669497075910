"""Tells events in plain words."""

from typing import Any

from ...core import Core, all_parts
from ...kernel.record import Event
from ...mail.service import Mail

MAX_HISTORY = 500
_KEY_FIELDS = ("to", "sender", "relay", "giver", "new_key", "guest")
_SENTENCES = {kind: words for part in all_parts() for kind, words in part.sentences.items()}


def kinds_saying(word: str) -> list[str]:
    return [kind for kind, sentence in _SENTENCES.items() if word in sentence.split()]


class Narrator:
    def __init__(self, core: Core) -> None:
        self._record, self._contacts = core.record, core[Mail].book.contacts

    def history(self, stream: str) -> list[dict[str, Any]]:
        """A stream's latest events, after whatever caused the first of them."""
        events = self._record.stream(stream, MAX_HISTORY)
        causes = self._record.events(events[0].causes if events else ())
        return [self.tell(event) for event in causes + events]

    def has_more(self, stream: str) -> bool:
        query = "SELECT 1 FROM events WHERE stream = ? LIMIT 1 OFFSET ?"
        return bool(self._record.one(query, stream, MAX_HISTORY))

    def tell(self, event: Event) -> dict[str, Any]:
        words = {**event.data, "asker": event.data.get("via") or event.principal}
        if event.kind == "job.changed":
            query = "SELECT content FROM blobs WHERE id = ?"  # None, or it may have been erased.
            reason = self._record.one(query, event.blobs.get("reason"))
            words["reason"] = reason[0].decode() if reason else ""
        words |= {
            name: self._contacts.label(words[name])
            for name in _KEY_FIELDS
            if isinstance(words.get(name), str)
        }
        return {
            "seq": event.seq,
            "stream": event.stream,
            "kind": event.kind,
            "principal": event.principal,
            "causes": event.causes,
            "time": event.wall,
            "age_s": self._record.clock.now() - event.at,
            "text": _SENTENCES.get(event.kind, event.kind).format_map(words),
        }
