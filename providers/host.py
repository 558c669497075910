"""What kind of machine this is, and what runs the daemon on it."""

import os


def on_termux() -> bool:
    return "TERMUX_VERSION" in os.environ or "com.termux" in os.environ.get("PREFIX", "")


def under_systemd() -> bool:
    return "NOTIFY_SOCKET" in os.environ
