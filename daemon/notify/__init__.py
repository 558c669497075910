"""Reaching the owner, who is rarely at the terminal."""

from .alerts import ALERTS
from .notifier import Notifier
from .outages import OUTAGES
from .owner_radio import OWNER_RADIO

NOTIFY_VIEWS = (ALERTS, OUTAGES, OWNER_RADIO)

__all__ = ["NOTIFY_VIEWS", "Notifier"]
