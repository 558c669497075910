"""The one table of operations. Every way into the node is a thin view of it."""

import importlib
import pkgutil

from .calling import dispatch, perform
from .table import OPERATIONS, Runtime, find

__all__ = ["OPERATIONS", "Runtime", "dispatch", "find", "perform"]

# Each module here adds its operations to the table as it is imported.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f".{_module.name}", __name__)
