"""Takes each proposal through the gate, runs it once, and keeps its receipt."""

from .executor import Executor
from .steps import Step, Steps

__all__ = ["Executor", "Step", "Steps"]
