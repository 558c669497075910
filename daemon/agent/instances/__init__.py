"""An instance is an agent package at work for one person or team. At rest it is only rows."""

from .instances import Instance, Instances
from .memory import Indexer
from .runs import Brief, Run, Runs, RunState
from .workspace import Entry, Kind, Workspace

__all__ = [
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
