from ...mesh import RelayFor
from ..kernel.keeping import NO_STEP, Expiry, Salvage
from ..kernel.part import Part
from ..kernel.record import Record
from .actions import SendMessage
from .airtime import relay_grant
from .app_data import APP_DATA
from .contacts import CONTACTS, GUEST
from .conversations import CONVERSATIONS
from .groups import GROUPS
from .inbox import INBOX, NO_LETTER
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
        needed=["SELECT id FROM reminders"],
    ),
    salvage=Salvage(
        orphans={
            "reminders": f"id {NO_STEP}",
            "conversations": f"id {NO_STEP} AND id {NO_LETTER}",
            "app_data": "seq NOT IN (SELECT seq FROM events)",
        },
        content=["inbox", "conversations", "mesh_rows", "app_data", "reminders"],
        essential=["contacts", "contact_groups", "inbox", "conversations", "mesh_rows"],
        indispensable=["contacts"],
    ),
    sentences={
        "contact.set": "the contact {name} is {standing}",
        "group.set": "the group {name} changed",
        "data.received": "{sender} sent data of the type {type}",
        "reminder.set": "the reminder was set",
        "reminder.due": "the reminder came due",
        "reminder.dropped": "the reminder was dropped",
        "inbox.added": "it went into the inbox",
        "mesh.sealed": "sealed for {to} ({size_bytes} bytes)",
        "mesh.handed_over": "{relay} stored a sealed copy and took custody",
        "mesh.delivered": "{to}'s receipt arrived, and its proof fits",
        "mesh.expired": "its lifetime ended with no receipt from {to}",
        "mesh.cancelled": "withdrawn from {to} ({reason})",
        "mesh.unrecognised": "{to} lacks this node's card, so it was sent to them",
        "mesh.readdressed": "addressed anew to the new key of {new_key}",
        "mesh.received": "mail from {sender} was opened and stored",
        "mesh.custody_taken": "took custody of {size_bytes} sealed bytes from {giver}",
        "mesh.passed_on": "{relay} took a copy",
        "mesh.released": "dropped the copy: {reason}",
        "mesh.receipt_passed": "passed the receipt back",
    },
)


def count_holdings(record: Record) -> tuple[int, int, int]:
    """Contacts, letters and sealed bundles, in a record that no node has opened."""
    contacts, letters, bundles = record.one(
        """SELECT (SELECT count(*) FROM contacts WHERE standing = 'trusted'),
        (SELECT count(*) FROM inbox),
        (SELECT count(*) FROM mesh_rows WHERE substr(key, 1, 1) = CAST('b' AS BLOB))"""
    )
    return contacts, letters, bundles
