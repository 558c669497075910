"""A plan: the steps for one request, in order, each waiting for the one before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import cbor2

from ....providers.contract.actions import UNLABELLED, Labels
from ..words.ids import new_id

MAX_STEPS = 8
RESULT_OF = "$result"
"""An argument `{"$result": 0}` stands for what the first step finds."""


@dataclass(frozen=True, slots=True)
class PlannedStep:
    action: str
    args: Mapping[str, Any]
    id: str = field(default_factory=new_id)

    @property
    def inputs(self) -> dict[str, int]:
        """The arguments that an earlier step supplies, with its index."""
        return {
            name: value[RESULT_OF]
            for name, value in self.args.items()
            if isinstance(value, dict) and isinstance(value.get(RESULT_OF), int)
        }

    @property
    def shown_args(self) -> dict[str, Any]:
        later = {name: f"<result of step {index + 1}>" for name, index in self.inputs.items()}
        return {**self.args, **later}


@dataclass(frozen=True, slots=True)
class Plan:
    objective: str
    steps: Sequence[PlannedStep] = ()
    planner: str = "owner"
    model: str | None = None
    is_unfinished: bool = False
    """Whether the model has yet to be asked for its steps, or for more of them."""
    labels: Labels = UNLABELLED
    """Of what the model was shown besides the results of these steps."""

    @property
    def has_room(self) -> bool:
        """Whether one more call from the model fits. A call may be two steps."""
        return len(self.steps) < MAX_STEPS - 1

    def __bytes__(self) -> bytes:
        stored = {
            "objective": self.objective,
            "steps": [{"action": s.action, "args": s.args, "id": s.id} for s in self.steps],
            "planner": self.planner,
            "model": self.model,
            "is_unfinished": self.is_unfinished,
            "labels": self.labels.to_data(),
        }
        return cbor2.dumps(stored)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        data = cbor2.loads(stored)
        steps = [PlannedStep(**step) for step in data["steps"]]
        return cls(**data | {"steps": steps, "labels": Labels.from_data(data["labels"])})
