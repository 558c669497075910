"""`status.read`: how the node is doing, in few enough words for one frame."""

from collections.abc import Sequence
from typing import ClassVar

from ...providers.contract.actions import Effect, LocalAction, Outcome, Permit, State
from ...providers.contract.links import Up
from ...providers.contract.models import Example
from ..core import Core
from ..kernel.executor.reading import Nothing
from ..sensors.service import Sensing
from .post import Post


class ReadStatus(LocalAction[Nothing]):
    name = "status.read"
    summary = "Report how this node and its radio are doing"
    provider = "node"
    effect = Effect.READ
    arguments = Nothing
    examples: ClassVar[Sequence[Example]] = (
        Example("Show the status", {}),
        Example("is the radio working?", {}),
        Example("How is the node doing?", {}),
        Example("how much airtime is left", {}),
        Example("Is the link up or down?", {}),
        Example("how is the battery holding up", {}),
    )

    def __init__(self, core: Core, post: Post) -> None:
        self._links, self._executor = core.links, core.executor
        self._post, self._energy = post, core[Sensing].energy

    def describe(self, args: Nothing) -> str:
        return "Read this node's status"

    def perform(self, permit: Permit, args: Nothing) -> Outcome:
        up = sum(isinstance(link, Up) for link in self._links.values())
        load, percent = self._post.engine.load(), self._energy.battery().percent
        held, switches = self._executor.steps.held(), self._executor.gate.switches.on
        result = "".join(f"{switch} is on, " for switch in sorted(switches)) + (
            f"{up} of {len(self._links)} links up, {load.own_bundles} messages waiting, "
            f"{load.relayed_bundles} carried for others, {len(held)} to approve, "
            f"battery {'unknown' if percent is None else f'{percent:.0f}%'}"
        )
        return Outcome(State.COMMITTED, "read", result=result)
