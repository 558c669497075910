"""Reaching the owner, who is rarely at the terminal."""

from .notifier import Notifier

__all__ = ["Notifier"]
