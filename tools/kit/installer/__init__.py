"""The `install.pyz` of a kit. It runs on a hub's bare Python, so it imports only the standard
library, and it reaches each version of Waypost only through that version's public commands."""

from contextlib import suppress


class Failure(Exception):
    """Its message names the cause and the mend."""


def say(text: str) -> None:
    with suppress(OSError):  # The work goes on after a login has dropped.
        print(text, flush=True)


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].removeprefix("waypost: ") or "it gave no reason"
