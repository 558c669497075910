"""What a node must assume once it has lost part of its past, by a restore or to a damaged disk.

It cannot know what it did in the time that it lost, so whatever may date from then is doubted.
"""

from dataclasses import dataclass
from enum import StrEnum

from ....mesh import MAX_TTL_S
from ....providers.contract.actions import UNLABELLED, Labels
from ..record import Event, Record, View
from .grants import OWNER
from .reserved import MAYBE_REPEATED

DOUBT = Labels(frozenset([MAYBE_REPEATED]))
"""The gate holds any effect that follows from data with this label."""

_RECOVERED = "record.recovered"
_STREAM = "recovery"
_DATED = "record.gap_dated"
# Setting the clock back by less than this is no sign that its date was wrong.
_SLACK_S = 3600.0


class Loss(StrEnum):
    NOTHING = "nothing"
    """At most some history: the node stands exactly as it did."""
    CONTENT = "content"
    """Texts or sealed bundles, while all that was decided and done is known."""
    PAST = "past"


@dataclass(frozen=True, slots=True)
class Recovery:
    seq: int
    at: float
    era: int
    """It is new after each loss, so that no number from the lost time is used again."""
    cause: str
    loss: str
    kept: str
    """The folder in the home that has the files which were replaced."""
    account: bytes
    """The blob that tells the owner of it."""
    until: float
    """The date by which the gap had ended: a guess, until the clock is trusted."""
    until_at: float
    is_dated: bool


RECOVERIES = View(
    "recoveries",
    """seq INTEGER PRIMARY KEY, at REAL, era INTEGER, cause TEXT, loss TEXT, kept TEXT,
    account BLOB, until REAL, until_at REAL, is_dated INTEGER""",
    stream=f"'{_STREAM}'",
)
RECOVERIES.run_on(
    _RECOVERED,
    """INSERT INTO recoveries
    VALUES (:seq, :at, :era, :cause, :loss, :kept, :account, :wall, :at, FALSE)""",
)
RECOVERIES.run_on(
    _DATED, "UPDATE recoveries SET until = :wall, until_at = :at, is_dated = TRUE WHERE seq = :gap"
)


def note_recovery(
    record: Record, era: int, cause: str, loss: Loss, kept: str, account: str
) -> Event:
    data = {"era": era, "cause": cause, "loss": loss.value, "kept": kept}
    blobs = {"account": account.encode()}
    return record.append(_STREAM, _RECOVERED, OWNER.principal, data, blobs=blobs)


def latest_recovery(record: Record) -> Recovery | None:
    return _latest(record, "TRUE")


def latest_gap(record: Record) -> Recovery | None:
    return _latest(record, f"loss != '{Loss.NOTHING}'")


def current_era(record: Record) -> int:
    return gap.era if (gap := latest_gap(record)) else 0


def date_gap(record: Record) -> None:
    """Gives the latest gap its end date, once the clock is trusted or has been set back."""
    clock = record.clock
    gap = latest_gap(record) if clock.trusted else None
    if gap and not (gap.is_dated and gap.until < clock.wall() + _SLACK_S):
        record.append(_STREAM, _DATED, OWNER.principal, {"gap": gap.seq}, causes=[gap.seq])


def precedes_gap(record: Record, date: float) -> bool:
    """Whether what was due then may have been done in the time that was lost."""
    return (gap := latest_gap(record)) is not None and date <= gap.until


def doubt_about(record: Record, written_at: float | None) -> Labels:
    """`DOUBT` if a contact's bundle may be a repeat of one received in the time that was lost.

    Its writer's date can be believed: a false one could gain them nothing but a repeat of
    what they asked for. With no date to go by, the doubt lasts as long as a bundle can.
    """
    if (gap := latest_gap(record)) is None:
        return UNLABELLED
    if written_at is not None and gap.is_dated:
        may_repeat = written_at <= gap.until
    else:
        may_repeat = record.clock.now() < gap.until_at + MAX_TTL_S
    return DOUBT if may_repeat else UNLABELLED


def rewound(record: Record, after: int, era: int | None) -> int:
    """Where a reader must resume, if it had read up to `after` in that era."""
    if era is None or era == current_era(record):
        return after
    # An era that this record never had began at one of its gaps, and nothing says which.
    (gap,) = record.one(
        """SELECT min(seq) FROM recoveries
        WHERE era > coalesce((SELECT era FROM recoveries WHERE era = ?), 0)""",
        era,
    )
    return min(after, int(gap or 1) - 1)


def _latest(record: Record, condition: str) -> Recovery | None:
    query = f"SELECT * FROM recoveries WHERE {condition} ORDER BY seq DESC LIMIT 1"
    row = record.has_rows(RECOVERIES) and record.one(query)
    return Recovery(*row) if row else None
