"""Takes each proposal through the gate, runs it once, and keeps its receipt."""

from .catalogue import Catalogue, Proposal
from .errands import Errand, Errands
from .executor import Executor
from .jobs import Job, Jobs, JobState
from .plans import Plan, PlannedStep
from .steps import Origin, Step, Steps

__all__ = [
    "Catalogue",
    "Errand",
    "Errands",
    "Executor",
    "Job",
    "JobState",
    "Jobs",
    "Origin",
    "Plan",
    "PlannedStep",
    "Proposal",
    "Step",
    "Steps",
]
