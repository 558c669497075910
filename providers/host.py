"""What kind of machine this is, what runs the daemon on it, and how a child yields to it."""

import os
from contextlib import suppress
from pathlib import Path


def on_termux() -> bool:
    return "TERMUX_VERSION" in os.environ or "com.termux" in os.environ.get("PREFIX", "")


def under_systemd() -> bool:
    return "NOTIFY_SOCKET" in os.environ


def give_way() -> None:
    """For a child of the daemon: mail comes first, for the processor and when memory runs out."""
    os.nice(10)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
