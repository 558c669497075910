"""Following a request to another node. `step.run` sends one, as `peer.ask` or `peer.call`."""

from ..core import Core
from ..peers.answers import in_words
from .steps import show_step
from .table import Json, operation


@operation("peer.answer")
def answer(core: Core, id: str) -> Json:
    """A request to a contact's node, with its latest answer or null. The text is the contact's."""
    step = core.executor.steps.get(id)
    latest = core.peers.asked.answer(step.id)
    shown = latest and {
        "status": latest.status,
        "failure": latest.failure or None,
        "text": in_words(latest),
    }
    return show_step(core, step) | {"reason": core.outbox.reason(step), "answer": shown}
