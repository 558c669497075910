"""What kind of machine this is."""

import os


def on_termux() -> bool:
    return "TERMUX_VERSION" in os.environ
