"""Teams: one code makes several hubs each other's contacts. docs/teams.md gives the formats."""

from .admission import Admission
from .coordinator import Coordinator
from .team import Team

__all__ = ["Admission", "Coordinator", "Team"]
