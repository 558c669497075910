"""Two people who write to each other and approve things, and who ask again when unanswered."""

import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import trio

from ....daemon.kernel.record import Event
from ....daemon.serve.api.calling import KEY
from ....daemon.serve.node import open_core
from ....providers.contract.errors import Refusal
from ...companion import Client
from ...stage import Daemon
from .audit import Decision, Evidence, Kind, Promise

_SILENCES = {"no_answer", "no_daemon", "starting"}
# A reminder's time passed while its node was down, or a step is decided or gone: the audit judges.
_REFUSED_IN_GOOD_FAITH = {"unclear_time", "stale_data", "not_held", "unknown_id"}
_REMINDER_IN = timedelta(seconds=10)
_ASK_AGAIN_S = 0.05
_FINAL = {"delivered", "committed", "rejected", "failed", "expired", "cancelled"}


@dataclass(slots=True)
class Request:
    node: Daemon
    kind: Kind
    text: str
    decision: Decision
    step: str = ""
    calling: trio.Event = field(default_factory=trio.Event)
    """Set as its last call goes out."""
    answered: trio.Event = field(default_factory=trio.Event)


class Traffic:
    def __init__(self, ana: Daemon, relay: Daemon, ben: Daemon, pump_log: Path) -> None:
        self._other = {ana: ben, ben: ana}
        self._relay = relay
        self._pump_log = pump_log
        self._tokens: dict[Daemon, str] = {}
        self._requests: list[Request] = []
        self.cut_off = 0
        """Calls that a daemon died on before it answered."""

    async def prepare(self, pump_at: Daemon) -> None:
        """Gives each end a companion app, whose every step is held."""
        self._pump_log.touch()
        command = [sys.executable, "-IS", Path(__file__).with_name("pump.py"), self._pump_log]
        server = await pump_at.call("mcp.add", name="pump", command=[*map(str, command)])
        await pump_at.call("mcp.accept", name="pump", hash=server["hash"])
        for node in self._other:
            self._tokens[node] = (await node.call("token.new", name="app"))["token"]
            for kind in Kind:
                if kind is not Kind.PUMP or node is pump_at:
                    await node.call("grant.give", action=kind, who="token:app")
            await node.call("limit.set", scope="others", resource="actions", amount=None)
            await node.call("authority.halt")

    async def ask(self, request: Request) -> None:
        try:
            await self._propose(request)
            if request.decision is not Decision.NOT_NEEDED:
                await self._decide(request)
        except Refusal as refusal:
            if refusal.code not in _REFUSED_IN_GOOD_FAITH:
                raise
        request.calling.set()
        request.answered.set()

    def has_pumped(self, request: Request) -> bool:
        return request.text in self._pump_log.read_text().splitlines()

    async def is_settled(self) -> bool:
        """Whether nothing is left that the daemons would do by themselves."""
        promises, effects = await self._promises(), await self._effects()
        return all(
            effects[each.text]
            if each.kind is Kind.REMINDER and each.state == "committed"
            else each.in_doubt or each.state is None or each.state in _FINAL
            for each in promises
        )

    async def evidence(self) -> Evidence:
        """Ends the daemons, to read their records."""
        promises, effects = await self._promises(), await self._effects()
        daemons, complaints = [*self._other, self._relay], []
        for daemon in daemons:
            try:
                await daemon.call("record.verify")
            except Refusal as refusal:
                complaints.append(str(refusal))
            await daemon.kill()
        sent = [event for node in self._other for event in _events(node)]
        relayed = {event.stream for event in sent if event.kind == "mesh.handed_over"}
        sealed = (each for each in sent if each.kind == "mesh.sealed" and each.stream in relayed)
        taken = (each for each in _events(self._relay) if each.kind == "mesh.custody_taken")
        return Evidence(
            promises=promises,
            effects=effects,
            handed_over=frozenset(event.data["bundle"] for event in sealed),
            taken=frozenset(event.data["bundle"] for event in taken),
            complaints=complaints,
            logs="".join(daemon.log.read_text() for daemon in daemons),
        )

    def _args(self, request: Request) -> dict[str, str]:
        match request.kind:
            case Kind.MESSAGE:
                return {"text": request.text, "to": self._other[request.node].name}
            case Kind.REMINDER:
                return {
                    "text": request.text,
                    "when": (datetime.now(UTC) + _REMINDER_IN).isoformat(),
                }
            case Kind.PUMP:
                return {"text": request.text}

    async def _propose(self, request: Request) -> None:
        is_held = request.decision is not Decision.NOT_NEEDED
        token = self._tokens[request.node] if is_held else None
        params = {"action": request.kind, "args": self._args(request), KEY: request.text.split()[0]}
        call = partial(Client(request.node.home.path, token).call, "step.run", **params)
        if not is_held:
            request.calling.set()
        step = await self._insist(lambda: trio.to_thread.run_sync(call))
        assert step["held"] == is_held, step
        request.step = step["id"]
        self._requests.append(request)

    async def _decide(self, request: Request) -> None:
        """With no idempotency key: a decision must work once by itself."""
        method = "step.approve" if request.decision is Decision.APPROVED else "step.deny"
        request.calling.set()
        await self._insist(lambda: request.node.call(method, id=request.step))
        if request.kind is Kind.PUMP:
            with suppress(Refusal):
                await request.node.call("step.wait", id=request.step)

    async def _insist(self, call: Callable[[], Awaitable[Any]]) -> Any:
        while True:
            try:
                return await call()
            except Refusal as refusal:
                if refusal.code not in _SILENCES:
                    raise
                self.cut_off += refusal.code == "no_answer"
            await trio.sleep(_ASK_AGAIN_S)

    async def _promises(self) -> list[Promise]:
        promises = []
        for request in self._requests:
            try:
                step = await request.node.call("trace", id=request.step)
            except Refusal:
                step = {"state": None, "in_doubt": False, "failure": None}
            is_late = request.kind is Kind.REMINDER and step["failure"] == "stale_data"
            decision = Decision.DENIED if is_late else request.decision
            promises.append(
                Promise(request.kind, request.text, decision, step["state"], step["in_doubt"])
            )
        return promises

    async def _effects(self) -> Counter[str]:
        effects = Counter(self._pump_log.read_text().splitlines())
        for node in self._other:
            letters = await node.call("mail.inbox")
            effects.update(each["text"] for each in letters if each["kind"] != "alert")
        return effects


def _events(daemon: Daemon) -> list[Event]:
    with closing(open_core(daemon.home, offline=True)) as core:
        return core.record.since(0, None)
