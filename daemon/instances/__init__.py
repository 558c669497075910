"""An instance is an agent package at work for one person or team. At rest it is only rows."""

from .instances import INSTANCES, Instance, Instances
from .memory import Indexer
from .runs import RUNS, Brief, Run, Runs, RunState
from .workspace import ENTRIES, PIECES, Entry, Kind, Workspace

INSTANCE_VIEWS = [INSTANCES, ENTRIES, PIECES, RUNS]

__all__ = [
    "INSTANCE_VIEWS",
    "Brief",
    "Entry",
    "Indexer",
    "Instance",
    "Instances",
    "Kind",
    "Run",
    "RunState",
    "Runs",
    "Workspace",
]
