"""Plans saved by name, whose steps later pass the same gate with no model."""

from ..record import View

PROCEDURES = View("procedures", "name TEXT PRIMARY KEY, plan BLOB")
