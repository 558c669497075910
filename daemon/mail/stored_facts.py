"""How each of the engine's facts is stored as an event.

These names are on users' disks, so they are spelled out here and never change with the code's.
A field that is not listed is not stored: texts and cards stay out of events.
"""

from typing import Any

from ...mesh import facts

_STORED: dict[type[facts.Fact], tuple[str, str]] = {
    facts.Sealed: ("mesh.sealed", "message to bundle size_bytes expires_at urgent"),
    facts.HandedOver: ("mesh.handed_over", "message to relay link"),
    facts.Delivered: ("mesh.delivered", "message to proof"),
    facts.Expired: ("mesh.expired", "message to"),
    facts.Cancelled: ("mesh.cancelled", "message to reason"),
    facts.Unrecognised: ("mesh.unrecognised", "message to"),
    facts.Readdressed: ("mesh.readdressed", "message to new_key"),
    facts.Received: (
        "mesh.received",
        "sender bundle sequence written_at content group urgent relayed link",
    ),
    facts.ContactRequested: ("mesh.contact_requested", "key name"),
    facts.KeyChanged: ("mesh.key_changed", "key"),
    facts.CustodyTaken: ("mesh.custody_taken", "bundle giver size_bytes expires_at"),
    facts.PassedOn: ("mesh.passed_on", "bundle relay"),
    facts.Released: ("mesh.released", "bundle reason"),
    facts.ReceiptPassed: ("mesh.receipt_passed", "bundle"),
}

EVENT_KINDS = [kind for kind, _fields in _STORED.values()]


def event_kind(fact_type: type[facts.Fact]) -> str:
    return _STORED[fact_type][0]


def event_fields(fact: facts.Fact) -> dict[str, Any]:
    """A renamed attribute fails here, instead of changing what is stored."""
    return {name: getattr(fact, name) for name in _STORED[type(fact)][1].split()}
