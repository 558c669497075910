"""Following a request to another node. `step.run` sends one, as `peer.ask` or `peer.call`."""

from ...core import Core
from ...mail.service import Mail
from ...serve.api.table import Json, operation
from ...serve.operations.steps import show_step
from ..answers import in_words
from ..service import Peers


@operation("peer.answer")
def answer(core: Core, id: str) -> Json:
    """A request to a contact's node, with its latest answer or null. The text is the contact's."""
    step = core.executor.steps.get(id)
    latest = core[Peers].exchange.asked.answer(step.id)
    shown = latest and {
        "status": latest.status,
        "failure": latest.failure or None,
        "text": in_words(latest),
    }
    return show_step(core, step) | {"reason": core[Mail].outbox.reason(step), "answer": shown}
