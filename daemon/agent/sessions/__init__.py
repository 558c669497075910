"""A session is one client's conversation with an instance, in the terms of AAP."""

from .actions import CallClient
from .sessions import Sessions
from .store import Session

__all__ = ["CallClient", "Session", "Sessions"]
