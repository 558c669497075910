from functools import partial
from typing import TYPE_CHECKING

from ...mesh import Content
from ..core import Core
from ..kernel.authority.reserved import ASK_AGENT
from ..kernel.keeping import NO_JOB, Expiry, Salvage
from ..kernel.part import Part
from ..mail.service import Mail
from ..people.guests.commands import Command, Reply, Visit
from ..people.service import People
from .views import ASKED, IS_OPEN, REQUESTS

if TYPE_CHECKING:
    from .service import Peers


def _connect(core: Core) -> None:
    core[Mail].post.receive(Content.CALL, lambda fact, event: _peers(core).receive(fact, event))
    ask = Command("ask", partial(_ask, core), "TEXT", listed=partial(_may_ask, core))
    core[People].guests.commands.provide(lambda: [ask])


def _may_ask(core: Core, visit: Visit) -> bool:
    return core.gate.offers(visit.actor, ASK_AGENT)


def _ask(core: Core, visit: Visit) -> Reply:
    if not _may_ask(core, visit):
        return "This hub's agent is not open to you. Send help for what is."
    return _peers(core).guest_questions.ask(visit)


def _peers(core: Core) -> "Peers":
    from .service import Peers

    return core[Peers]


PART = Part(
    service="Peers",
    views=[ASKED, REQUESTS],
    is_optional=True,
    connect=_connect,
    expiry=Expiry(open_jobs=[f"SELECT job FROM peer_requests WHERE {IS_OPEN}"]),
    salvage=Salvage(orphans={"peer_requests": f"phase IN ('entered', 'running') AND job {NO_JOB}"}),
)
