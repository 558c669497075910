"""A copy of one instance on a node of its own, in memory, with no link and no outside provider.

It runs the real loop and gate. Whatever it does is gone when it is closed.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from ....mesh import Identity
from ....mesh.identity import SEED_BYTES
from ....providers.contract.actions import (
    Action,
    ExternalAction,
    LocalAction,
    Outcome,
    Permit,
    State,
)
from ...core import Core
from ...kernel.authority import DAY_S, OWNER, Grant, Tier
from ...kernel.config import Config
from ...kernel.slices import finish
from ...mail.inbox import Letter
from ...mail.service import Mail
from ...sensors import Kind as SensorKind
from ...sensors import Sensor, Source
from ...sensors.registry import Observation
from ...sensors.service import Sensing
from ...shell.host_time import read_host_time
from ..packages.bundle import Bundle
from ..packages.evaluations import Given
from ..packages.package import Package
from ..packages.store import DRAFT, bundled
from ..service import Agent
from .instances import Instance
from .runs import asks_for
from .workspace import STATE, Entry, Kind


@dataclass(frozen=True, slots=True)
class Copy:
    """All that is taken from the real node, in one turn."""

    instance: Instance
    package: Package
    skills: Sequence[Package]
    entries: Sequence[tuple[Entry, bytes]]
    model: Path | None
    outside: Sequence[Action[Any]]

    @classmethod
    def of(cls, core: Core, instance: Instance) -> Self:
        """The instance may be one that is only planned, or at a version that it is not at yet."""
        instances = core[Agent].instances
        places = instances.settings(instance.package), instances.workspace(instance)
        actions = core.executor.catalogue.each_action()
        return cls(
            replace(instance, principal=OWNER.principal),
            instances.package(instance),
            instances.skills(instance),
            [(entry, place.read(entry)) for place in places for entry in place.entries(*STATE)],
            core[Agent].assistant.model_path,
            [each for each in actions if isinstance(each, ExternalAction)],
        )

    @property
    def has_model(self) -> bool:
        return bool(self.model or self.instance.model)

    def open(self, given: Given) -> Core:
        stand_ins = [_StandIn(each, given.results.get(each.name)) for each in self.outside]
        core = Core(":memory:", Config(name="sandbox"), _stranger(), read_host_time, stand_ins)
        with core.turn():
            self._install(core)
            _furnish(core, given)
            for name, text in given.files.items():
                workspace = core[Agent].instances.workspace(self.instance)
                replace(workspace, cap_bytes=1 << 30).keep(Kind.FILE, name, text.encode())
        return core

    def _install(self, core: Core) -> None:
        """It is granted all that it asks for, since the agent is on trial and not its grants."""
        agent = core[Agent]
        for package in self.skills:
            finish(agent.packages.add(Bundle(package), forward=False))
        if self.instance.version == DRAFT:
            finish(agent.packages.save_draft(self.package))
        elif self.package.name not in bundled():
            finish(agent.packages.add(Bundle(self.package), forward=False))
        workspace = agent.instances.workspace(agent.instances.add(self.instance))
        for each, content in self.entries:
            workspace.append(each.kind, each.name, each.version, content, each.labels, each.time)
        asked = agent.runs.asked(self.instance)
        for action in core.executor.catalogue.names():
            if asks_for(asked, action):
                core.grants.give(Grant(self.instance.actor, action, Tier.AUTONOMOUS))
        if self.model:
            agent.assistant.choose_model(self.model)


class _StandIn(LocalAction[Any]):
    """Looks like an outside provider's action to the model, and reaches nobody."""

    def __init__(self, real: Action[Any], result: str | None) -> None:
        traits = "name", "summary", "provider", "effect", "examples", "arguments"
        vars(self).update({trait: getattr(real, trait) for trait in traits})
        self._result = result

    def describe(self, args: Any) -> str:
        return self.summary

    def perform(self, permit: Permit, args: Any) -> Outcome:
        return Outcome(State.COMMITTED, "nothing was done: this is a trial", result=self._result)


def _stranger() -> Identity:
    return Identity(os.urandom(SEED_BYTES))


def _furnish(core: Core, given: Given) -> None:
    names = dict.fromkeys([*given.contacts, *(mail.sender for mail in given.mail)])
    keys = {name: core[Mail].book.add(str(_stranger().card("contact")), name).key for name in names}
    for sequence, mail in enumerate(given.mail):
        letter = Letter("mail", mail.text, keys[mail.sender], sequence)
        core[Mail].inbox.add(letter, core.record.length)
    for name, value in given.sensors.items():
        kind = SensorKind.TEXT if isinstance(value, str) else SensorKind.NUMBER
        sensor = Sensor(name=name, source=Source.PUSH, kind=kind, stale_after_s=DAY_S)
        core[Sensing].sensors.add(sensor)
        core[Sensing].sensors.observe(Observation(sensor, value))
