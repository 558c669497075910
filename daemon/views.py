"""Every view of the record. One that is not listed here has no table, and hears no event."""

from .actions.reminders import REMINDERS
from .actions.tool_servers import TOOL_SERVERS
from .agents.assistant import MODEL, THOUGHTS
from .agents.model_servers import MODEL_SERVERS
from .agents.procedures import PROCEDURES
from .agents.wakes import WAKES, WOKEN
from .apps.host import APP_VIEWS
from .authority.budgets import BUDGETS
from .authority.gaps import RECOVERIES
from .authority.grants import GRANTS
from .authority.ledger import SPENDING
from .authority.switches import SWITCHES
from .callers.clients import CLIENTS
from .callers.repeats import ANSWERS
from .emergency.signals import SIGNALS
from .energy import PAUSES
from .executor.errands import ERRANDS
from .executor.jobs import JOBS
from .executor.steps import STEPS
from .guests.service import GUEST_VIEWS
from .instances import INSTANCE_VIEWS
from .mail.app_data import APP_DATA
from .mail.contacts import CONTACTS
from .mail.conversations import CONVERSATIONS
from .mail.groups import GROUPS
from .mail.inbox import INBOX
from .mail.post import MESH_ROWS
from .notify import NOTIFY_VIEWS
from .packages.shelf import PACKAGES, SIGNERS
from .peers.asked import ASKED
from .peers.requests import REQUESTS
from .sensors import SENSORS
from .sessions import SESSIONS
from .team import TEAM_VIEWS

VIEWS = [
    # Authority
    GRANTS,
    SPENDING,
    BUDGETS,
    SWITCHES,
    RECOVERIES,
    CLIENTS,
    ANSWERS,
    # The executor
    STEPS,
    ERRANDS,
    JOBS,
    # Sensors and energy
    SENSORS,
    PAUSES,
    # Mail
    CONTACTS,
    GROUPS,
    MESH_ROWS,
    INBOX,
    CONVERSATIONS,
    APP_DATA,
    REMINDERS,
    SIGNALS,
    # Other people and their nodes
    *TEAM_VIEWS,
    *GUEST_VIEWS,
    ASKED,
    REQUESTS,
    # Agents
    MODEL,
    THOUGHTS,
    MODEL_SERVERS,
    TOOL_SERVERS,
    PROCEDURES,
    PACKAGES,
    SIGNERS,
    *INSTANCE_VIEWS,
    SESSIONS,
    WAKES,
    WOKEN,
    # Apps and alerts
    *APP_VIEWS,
    *NOTIFY_VIEWS,
]
