"""Teams: one code makes several hubs each other's contacts. docs/teams.md gives the formats."""
