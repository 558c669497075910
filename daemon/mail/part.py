from ...mesh import RelayFor
from ..kernel.keeping import NO_STEP, Expiry, Salvage
from ..kernel.part import Part
from ..kernel.record import Record
from .actions import SendMessage
from .airtime import relay_grant
from .app_data import APP_DATA
from .channel import AWAITING_ROOM
from .contacts import CONTACTS, GUEST
from .conversations import CONVERSATIONS
from .groups import GROUPS
from .inbox import INBOX
from .notes import WriteNote
from .post import MESH_ROWS
from .reminders import REMINDERS

PART = Part(
    service="Mail",
    views=[CONTACTS, GROUPS, MESH_ROWS, INBOX, CONVERSATIONS, APP_DATA, REMINDERS],
    first_grants=lambda: [relay_grant(RelayFor.CONTACTS)],
    expiry=Expiry(
        activity=["SELECT id FROM app_data WHERE at < ?"],
        mail=["SELECT id FROM inbox WHERE at < ?"],
        strangers_mail=[
            "SELECT id FROM inbox WHERE at < ? AND NOT verified AND kind != 'emergency'"
        ],
        mail_steps=[f"action = '{SendMessage.name}' AND principal NOT LIKE '{GUEST}%'"],
        lasting_steps=[f"action = '{WriteNote.name}' AND state = 'committed'"],
        needed=["SELECT id FROM reminders", AWAITING_ROOM],
    ),
    salvage=Salvage(
        orphans={
            "reminders": f"id {NO_STEP}",
            "conversations": f"id {NO_STEP} AND id NOT IN (SELECT id FROM inbox)",
            "app_data": "seq NOT IN (SELECT seq FROM events)",
        },
        content=["inbox", "conversations", "mesh_rows", "app_data", "reminders"],
        essential=["contacts", "contact_groups", "inbox", "conversations", "mesh_rows"],
        indispensable=["contacts"],
    ),
)


def count_holdings(record: Record) -> tuple[int, int, int]:
    """Contacts, letters and sealed bundles, in a record that no node has opened."""
    contacts, letters, bundles = record.one(
        """SELECT (SELECT count(*) FROM contacts WHERE standing = 'trusted'),
        (SELECT count(*) FROM inbox),
        (SELECT count(*) FROM mesh_rows WHERE substr(key, 1, 1) = CAST('b' AS BLOB))"""
    )
    return contacts, letters, bundles
