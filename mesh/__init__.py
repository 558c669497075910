"""The Agent Mesh protocol, sans-IO: identity, bundles, custody, routing and airtime."""

from . import facts
from .distress import Distress, DistressKind
from .engine import Engine
from .identity import Card, CardError, Identity, comparison_code
from .medium import Crowd, Heard, Medium, Packet, Sign
from .position import Position
from .reports import Holding, Load, Neighbour, Progress, Quote, Route, Wait
from .state.journal import Rows, rows_in
from .state.limits import Recent
from .values import (
    EMERGENCY_ACCOUNT,
    ERA_SPAN,
    FIRST_ALERT,
    MAX_BODY_BYTES,
    MAX_TTL_S,
    MESH_ACCOUNT,
    RELAY_ACCOUNT,
    Allowance,
    Allowances,
    Content,
    LinkKind,
    Outgoing,
    Output,
    Policy,
    RelayFor,
    Router,
    SendError,
    Settings,
    Transmission,
)

__all__ = [
    "EMERGENCY_ACCOUNT",
    "ERA_SPAN",
    "FIRST_ALERT",
    "MAX_BODY_BYTES",
    "MAX_TTL_S",
    "MESH_ACCOUNT",
    "RELAY_ACCOUNT",
    "Allowance",
    "Allowances",
    "Card",
    "CardError",
    "Content",
    "Crowd",
    "Distress",
    "DistressKind",
    "Engine",
    "Heard",
    "Holding",
    "Identity",
    "LinkKind",
    "Load",
    "Medium",
    "Neighbour",
    "Outgoing",
    "Output",
    "Packet",
    "Policy",
    "Position",
    "Progress",
    "Quote",
    "Recent",
    "RelayFor",
    "Route",
    "Router",
    "Rows",
    "SendError",
    "Settings",
    "Sign",
    "Transmission",
    "Wait",
    "comparison_code",
    "facts",
    "rows_in",
]
