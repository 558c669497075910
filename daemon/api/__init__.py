"""The one table of operations. Every way into the node is a thin view of it."""

from . import agent, apps, contacts, emergency, mail, node, steps  # noqa: F401  They fill the table.
from .table import OPERATIONS, Runtime, dispatch, find

__all__ = ["OPERATIONS", "Runtime", "dispatch", "find"]
