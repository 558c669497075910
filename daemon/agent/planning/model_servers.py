"""Stronger models on other machines, and which of them the gate lets a prompt go to."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from ....providers.contract.actions import Labels
from ....providers.contract.errors import Refusal
from ...kernel.authority import OWNER, Actor, Grant, Request, Tier, Verdict
from ...kernel.executor import Executor
from ...kernel.record import Record

CONSULT = "model.consult"
"""The grant that lets an agent's requests go to a server."""
MAX_SERVERS = 8


@dataclass(frozen=True, slots=True)
class ModelServer:
    name: str
    url: str
    model: str
    key: str | None
    """The name of a stored secret."""
    timeout_s: float

    @property
    def party(self) -> str:
        return f"model:{self.name}"


class ModelServers:
    def __init__(self, record: Record, executor: Executor) -> None:
        self._record = record
        self._executor = executor
        self._gate = executor.gate

    def __iter__(self) -> Iterator[ModelServer]:
        """In the order in which they are tried."""
        rows = self._record.rows("SELECT * FROM model_servers ORDER BY rowid")
        return iter([ModelServer(**row) for row in rows])

    def connect(self, server: ModelServer, actors: Sequence[Actor]) -> None:
        """Replaces any of that name. If the URL changes, grants to send it private data end."""
        urls = {each.name: each.url for each in self}
        if server.name not in urls and len(urls) >= MAX_SERVERS:
            raise Refusal("too_many", f"a node has at most {MAX_SERVERS} model servers; remove one")
        if urls.get(server.name) != server.url:
            self._executor.revoke_naming(server.party)
        for grant in self.grants(server):
            self._executor.revoke(grant.id)
        event = self._record.append("model", "model.connected", OWNER.principal, asdict(server))
        for actor in dict.fromkeys(actors):
            grant = Grant(actor, CONSULT, Tier.OBSERVE, destinations=[server.party])
            self._gate.grants.give(grant, [event.seq])

    def disconnect(self, name: str) -> None:
        if (server := next((each for each in self if each.name == name), None)) is None:
            mend = "see `waypost model servers`"
            raise Refusal("unknown_name", f"no model server is called {name!r}; {mend}")
        self._executor.revoke_naming(server.party)
        self._record.append("model", "model.disconnected", OWNER.principal, {"name": name})

    def grants(self, server: ModelServer) -> list[Grant]:
        named = (grant for grant in self._gate.grants if server.party in (grant.destinations or ()))
        return [grant for grant in named if grant.action == CONSULT]

    def open_to(self, actor: Actor, job_id: str, labels: Labels) -> list[ModelServer]:
        """Those that may see a prompt with these labels. Each verdict is recorded first."""
        allowed = []
        for server in self if self._gate.offers(actor, CONSULT) else ():
            request = Request(
                actor=actor,
                action=CONSULT,
                provider=server.party,
                reads_only=True,
                destinations=[server.party],
                labels=Labels(private=labels.private),  # Nobody's text can steer where it goes.
            )
            decision = self._gate.decide(request)
            is_open = decision.verdict is Verdict.RUN
            kind = "model.opened" if is_open else "model.withheld"
            data = {"name": server.name, "rule": decision.rule}
            self._record.append(job_id, kind, actor.principal, data)
            if is_open:
                allowed.append(server)
        return allowed
