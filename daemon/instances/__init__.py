"""An instance is an agent package at work for one person or team. At rest it is only rows."""

from .instances import INSTANCES, Instance, Instances
from .runs import RUNS, Brief, Run, Runs, RunState
from .workspace import ENTRIES, Entry, Kind, Workspace

INSTANCE_VIEWS = [INSTANCES, ENTRIES, RUNS]

__all__ = [
    "INSTANCE_VIEWS",
    "Brief",
    "Entry",
    "Instance",
    "Instances",
    "Kind",
    "Run",
    "RunState",
    "Runs",
    "Workspace",
]
