"""Teams: one code makes several hubs each other's contacts. docs/teams.md gives the formats."""

from .admission import ADMISSIONS, Admission
from .coordinator import COPIES, Coordinator
from .team import MEMBERSHIP, Team

TEAM_VIEWS = (MEMBERSHIP, COPIES, ADMISSIONS)

__all__ = ["TEAM_VIEWS", "Admission", "Coordinator", "Team"]
