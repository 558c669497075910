"""What a part lets retention and salvage do with its tables."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

NO_STEP = "NOT IN (SELECT id FROM steps)"
NO_JOB = "NOT IN (SELECT id FROM jobs)"


@dataclass(frozen=True, kw_only=True)
class Expiry:
    """Queries for the streams that are older than a time, by how long the owner keeps them."""

    model_text: Sequence[str] = ()
    activity: Sequence[str] = ()
    mail: Sequence[str] = ()
    strangers_mail: Sequence[str] = ()
    """Erased early if the record is full."""

    mail_steps: Sequence[str] = ()
    """Conditions on `steps`, for those that count as mail. Other steps count as activity."""
    lasting_steps: Sequence[str] = ()
    """The same, for those that never expire."""

    open_jobs: Sequence[str] = ()
    """Queries for the jobs that something still waits for."""
    needed: Sequence[str] = ()
    """Queries for other streams that must stay. They may read the table `open_jobs`."""


@dataclass(frozen=True, kw_only=True)
class Salvage:
    """Each names views."""

    orphans: Mapping[str, str] = field(default_factory=dict)
    """A condition for the rows that refer to something lost. Parents come before children."""
    content: Collection[str] = ()
    """To lose a row of these is to lose mail or work, but no decision of the owner's."""
    essential: Collection[str] = ()
    """Kept when the rest does not fit together."""
    indispensable: Collection[str] = ()
    """Kept when not even the essential fits together."""
    authority: Collection[str] = ()
    """Rows that may have been altered are never believed here, even if essential."""


def sql_list(words: Iterable[str]) -> str:
    return "({})".format(", ".join(f"'{word}'" for word in words))
