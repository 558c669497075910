"""The one table of operations. Every way into the node is a thin view of it."""

from .calling import dispatch, perform
from .table import OPERATIONS, Runtime, find

__all__ = ["OPERATIONS", "Runtime", "dispatch", "find", "perform"]
