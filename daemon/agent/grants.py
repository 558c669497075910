"""Who the assistant is to the gate, and what a new node lets it do."""

from ..kernel.authority import OWNER, Actor, Grant, Tier

AGENT = "agent:assistant"
ASSISTANT = Actor(OWNER.principal, via=AGENT)

_READS = ["mail.read", "mail.search", "reminder.list", "note.find", "sensor.read", "status.read"]
_STARTING_TIERS = {
    Tier.OBSERVE: _READS,
    Tier.REVERSIBLE: ["reminder.create", "note.write"],
    Tier.CONFIRMED: ["message.send", "message.cancel", "reminder.cancel"],
}


def starting_grants() -> list[Grant]:
    return [
        Grant(ASSISTANT, name, tier) for tier, names in _STARTING_TIERS.items() for name in names
    ]
