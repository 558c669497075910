from ...mesh import RelayFor
from ..kernel.part import Part
from .airtime import relay_grant
from .app_data import APP_DATA
from .contacts import CONTACTS
from .conversations import CONVERSATIONS
from .groups import GROUPS
from .inbox import INBOX
from .post import MESH_ROWS
from .reminders import REMINDERS

PART = Part(
    service="Mail",
    views=[CONTACTS, GROUPS, MESH_ROWS, INBOX, CONVERSATIONS, APP_DATA, REMINDERS],
    first_grants=lambda: [relay_grant(RelayFor.CONTACTS)],
)
