"""Holds a link to the node's limit on hops."""

from ...mesh import Crowd, Medium
from ..kernel.authority import Budgets, Cap


class HopCapped:
    def __init__(self, medium: Medium, budgets: Budgets) -> None:
        self._medium = medium
        self._budgets = budgets
        self.address = medium.address
        self.max_frame_bytes = medium.max_frame_bytes
        self.duty_cycle = medium.duty_cycle

    @property
    def max_hops(self) -> int:
        return int(min(self._medium.max_hops, self._budgets.cap(Cap.HOPS)))

    @property
    def max_answer_hops(self) -> int:
        return int(min(self._medium.max_answer_hops, self._budgets.cap(Cap.HOPS)))

    def airtime_s(self, frame_bytes: int, to: int | None, hop_limit: int = 0) -> float:
        return self._medium.airtime_s(frame_bytes, to, hop_limit)

    def transmissions(
        self, frame_bytes: int, to: int | None, hop_limit: int, crowd: Crowd
    ) -> float:
        return self._medium.transmissions(frame_bytes, to, hop_limit, crowd)
