"""The letters that this hub keeps for guests, and what became of each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import IntEnum, StrEnum

from ....mesh import MAX_TTL_S
from ...kernel.authority import DAY_S, OWNER
from ...kernel.record import Event, Record, View, from_row

_READABLE_S = 7 * DAY_S


class Sort(IntEnum):
    """In the order in which a guest gets them."""

    URGENT = 0
    MAIL = 1
    STRANGERS_MAIL = 2
    NOTICE = 3
    """What became of a message that this guest sent."""


class Ending(StrEnum):
    HANDED = "handed"
    LAPSED = "lapsed"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True, slots=True, kw_only=True)
class GuestLetter:
    id: str
    """For mail, the step that sent it, on the hub where it began."""
    guest: str
    sort: Sort
    author: str
    text: str
    payer: str
    written_at: float
    expires_at: float
    origin: str | None = None
    """The hub where it began, unless that is this one."""
    may_share: bool = True
    is_shared: bool = False


MAILBOX = View(
    "guest_mail",
    """id TEXT, guest TEXT, sort INTEGER, author TEXT, text BLOB, payer TEXT, written_at REAL,
    expires_at REAL, origin TEXT, may_share INTEGER, is_shared INTEGER, ending TEXT, by TEXT,
    forget_at REAL, PRIMARY KEY (id, guest)""",
    indexes=["(guest, ending)", "(expires_at) WHERE ending IS NULL", "(forget_at)"],
    stream="id",
)
MAILBOX.run_on(
    "guest_mail.held",
    """INSERT INTO guest_mail VALUES (:stream, :guest, :sort, :author, :text, :payer, :written_at,
    :expires_at, :origin, :may_share, :is_shared, NULL, NULL, NULL)""",
)
MAILBOX.run_on(
    "guest_mail.shared",
    "UPDATE guest_mail SET is_shared = TRUE WHERE (id, guest) = (:stream, :guest)",
)
# Another hub's report can arrive before the letter. This row then keeps that letter out.
MAILBOX.run_on(
    "guest_mail.ended",
    f"""INSERT INTO guest_mail (id, guest, ending, by, forget_at)
    VALUES (:stream, :guest, :ending, :by, :at + {MAX_TTL_S})
    ON CONFLICT DO UPDATE SET ending = :ending, by = :by,
        forget_at = iif(text IS NULL, forget_at, :at + {_READABLE_S})""",
)
MAILBOX.run_on("guest_mail.forgotten", "DELETE FROM guest_mail WHERE forget_at <= :at")


class Mailbox:
    def __init__(self, record: Record) -> None:
        self._record = record

    def knows(self, letter_id: str, guest: str) -> bool:
        """Also true for a step's id, since another hub's letter must not add to its events."""
        query = """SELECT 1 FROM guest_mail WHERE (id, guest) = (?1, ?2)
            UNION ALL SELECT 1 FROM steps WHERE id = ?1"""
        return self._record.one(query, letter_id, guest) is not None

    def waiting(self, condition: str = "TRUE", *values: object) -> list[GuestLetter]:
        return self._select(f"ending IS NULL AND {condition} ORDER BY sort, written_at", *values)

    def find_waiting(self, letter_id: str, guest: str) -> GuestLetter | None:
        return next(iter(self.waiting("(id, guest) = (?, ?)", letter_id, guest)), None)

    def count_waiting(self, condition: str = "TRUE", *values: object) -> int:
        query = f"SELECT count(*) FROM guest_mail WHERE ending IS NULL AND {condition}"
        return int(self._record.one(query, *values)[0])

    def handed(self, guest: str) -> list[GuestLetter]:
        """Mail of the last week, newest first."""
        query = "guest = ? AND ending = ? AND sort != ? AND forget_at > ? ORDER BY written_at DESC"
        return self._select(query, guest, Ending.HANDED, Sort.NOTICE, self._record.clock.now())

    def next_expiry(self) -> float | None:
        query = "SELECT min(expires_at) FROM guest_mail WHERE ending IS NULL"
        at: float | None = self._record.one(query)[0]
        return at

    def hold(self, letter: GuestLetter, cause: int) -> None:
        data = asdict(letter)
        stream, blobs = data.pop("id"), {"text": data.pop("text").encode()}
        self._record.append(
            stream, "guest_mail.held", letter.guest, data, causes=[cause], blobs=blobs
        )

    def mark_shared(self, letter: GuestLetter) -> Event:
        return self._record.append(
            letter.id, "guest_mail.shared", letter.guest, {"guest": letter.guest}
        )

    def end(
        self, letter_id: str, guest: str, ending: Ending, by: str | None = None, *causes: int
    ) -> Event:
        """`by` is the other hub that says so."""
        self._forget_old()
        data = {"guest": guest, "ending": ending.value, "by": by}
        return self._record.append(letter_id, "guest_mail.ended", guest, data, causes=causes)

    def _forget_old(self) -> None:
        """Only beside a write that happens anyway, so that old mail keeps no hub awake."""
        query, now = "SELECT text FROM guest_mail WHERE forget_at <= ?", self._record.clock.now()
        if old := list(self._record.rows(query, now)):
            erases = [text for (text,) in old if text]
            self._record.append(
                "guest_mail", "guest_mail.forgotten", OWNER.principal, erases=erases
            )

    def _select(self, condition: str, *values: object) -> list[GuestLetter]:
        rows = self._record.rows(
            "SELECT *, (SELECT content FROM blobs WHERE blobs.id = text) AS content"
            f" FROM guest_mail WHERE {condition}",
            *values,
        )
        return [
            from_row(GuestLetter, row, sort=Sort(row["sort"]), text=row["content"].decode())
            for row in rows
        ]


def endings(history: Sequence[Event]) -> dict[str, Event | None]:
    """For each guest of a message. `handed` outranks any other ending, however late it comes."""
    found: dict[str, Event | None] = {}
    for event in history:
        if event.kind == "guest_mail.held":
            found[event.data["guest"]] = None
        elif event.kind == "guest_mail.ended" and event.data["guest"] in found:
            known = found[event.data["guest"]]
            if known is None or known.data["ending"] != Ending.HANDED:
                found[event.data["guest"]] = event
    return found
