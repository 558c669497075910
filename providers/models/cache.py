import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """Shared by all of the user's nodes, and safe to delete."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "waypost" / name
