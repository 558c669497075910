"""A client for companion apps. It is public, and needs only the standard library."""

from ...providers.contract.errors import Refusal
from .client import Client
from .shapes import Data, Event, Letter, Step

__all__ = ["Client", "Data", "Event", "Letter", "Refusal", "Step"]
