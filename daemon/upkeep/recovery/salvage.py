"""What a node makes of the remains of its record, and what it says of them."""

from contextlib import closing

from ...core import all_views
from ...kernel.authority.gaps import Loss
from ...kernel.home import Home
from ...kernel.record import Record
from ...kernel.record.damage import Witness
from ...kernel.record.salvage import Plan, Remains, salvage
from ...kernel.secret_store import read_identity
from ...shell.host_time import read_host_time
from .swap import News

_NO_STEP = "NOT IN (SELECT id FROM steps)"
_NO_INSTANCE = "NOT IN (SELECT id FROM instances)"
_NO_JOB = "NOT IN (SELECT id FROM jobs)"
_LACKS = "NOT EXISTS (SELECT 1 FROM events WHERE stream = steps.id AND kind = '{}')".format

# Parents come before their children.
_ORPHANS = {
    "steps": f"""held_until NOTNULL AND {_LACKS("step.proposed")}
        OR id IN (SELECT id FROM errands) AND {_LACKS("step.started")}""",
    "errands": f"id {_NO_STEP}",
    "reminders": f"id {_NO_STEP}",
    "team_copies": f"step {_NO_STEP}",
    "conversations": f"""id {_NO_STEP} AND id NOT IN (SELECT id FROM inbox)""",
    "app_data": "seq NOT IN (SELECT seq FROM events)",
    "alerts": f"""about LIKE 'step:%' AND substr(about, 6) {_NO_STEP}
        OR rank = 'call' AND about NOT IN (SELECT id FROM emergency_signals)
        OR EXISTS (SELECT 1 FROM json_each('["' || replace(steps, ' ', '","') || '"]')
            WHERE value != '' AND value {_NO_STEP})""",
    "peer_requests": f"phase IN ('entered', 'running') AND job {_NO_JOB}",
    "runs": f"id {_NO_JOB} OR instance {_NO_INSTANCE}",
    "wakes": f"instance {_NO_INSTANCE} OR progress ISNULL",
    "woken": "run NOT IN (SELECT id FROM runs)",
    "sessions": f"instance {_NO_INSTANCE} OR job {_NO_JOB}",
    "pieces": "entry NOT IN (SELECT id FROM entries)",
}
# To lose a row of these is to lose mail, but no decision of the owner's.
_MAIL = {"inbox", "steps", "conversations", "mesh_rows", "app_data", "guest_mail", "kept_answers"}
_MAIL |= {"errands", "reminders", "alerts", "jobs", "runs", "woken", "emergency_signals"}
_ESSENTIAL = {"contacts", "contact_groups", "grants"}
_ESSENTIAL |= {"inbox", "steps", "conversations", "mesh_rows"}


def _all_but(kept: set[str]) -> dict[str, str]:
    return {view.name: "TRUE" for view in all_views() if view.name not in kept}


ATTEMPTS = (
    Plan(_ORPHANS, may_copy=True, vital=_ESSENTIAL - {"grants"}),
    Plan(_ORPHANS),
    Plan(_ORPHANS | _all_but(_ESSENTIAL)),
    Plan(_all_but({"contacts"})),
)
"""If what is kept does not fit together, the next attempt keeps less."""


def salvage_into(new: Home, home: Home, fault: str, plan: Plan) -> News:
    new.write(new.record, b"")
    written, identity = Witness(home.head).length, read_identity(home)
    remains = salvage(home.record, new.record, written, all_views(), plan, identity, read_host_time)
    loss = _loss(remains)
    text = f"This node's record was damaged: {fault}. It keeps its identity, and {_held(new, loss)}"
    return News("damage", loss, text)


def _loss(remains: Remains) -> Loss:
    if not (remains.is_exact and _MAIL.issuperset(remains.thinned)):
        return Loss.PAST
    return Loss.CONTENT if remains.thinned else Loss.NOTHING


def _held(new: Home, loss: Loss) -> str:
    if loss is Loss.NOTHING:
        return "all its contacts, mail and custody."
    with closing(Record(new.record, all_views(), read_host_time)) as record:
        contacts, letters, bundles = record.one(
            """SELECT (SELECT count(*) FROM contacts WHERE standing = 'trusted'),
            (SELECT count(*) FROM inbox),
            (SELECT count(*) FROM mesh_rows WHERE substr(key, 1, 1) = CAST('b' AS BLOB))"""
        )
    return (
        f"what could be read: {contacts} contact(s), {letters} letter(s) and {bundles} sealed "
        "message(s) on their way. Others may be lost; `waypost restore` can bring back a backup."
    )
