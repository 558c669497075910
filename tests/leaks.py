"""Tells a leak from what is only slow to close."""

from pathlib import Path

import trio


def open_files(pid="self"):
    return len([*Path(f"/proc/{pid}/fd").iterdir()])


def threads(pid):
    return len([*Path(f"/proc/{pid}/task").iterdir()])


async def falls_to(most, count, *args, within_s=60):
    """A closing socket or an idle worker thread lingers a while, but what leaked never goes."""
    with trio.move_on_after(within_s):
        while count(*args) > most:
            await trio.sleep(0.05)
        return
    raise AssertionError(f"{count.__name__} stay at {count(*args)}, over {most}")
