"""The radio's channels."""

from ..core import Core
from ..guests.chat import find_channel
from .table import Json, PageSize, operation


@operation("chat.read", offline=True)
def read(core: Core, channel: str | None = None, limit: PageSize = None) -> list[Json]:
    """The latest texts on the radio's channels, oldest first. Nobody's name there is verified."""
    lines = core.guests.chat.lines(channel)
    if channel and not lines and (names := core.texts.channels()):
        find_channel(channel, names)  # A mistyped channel must not pass for a quiet one.
    return lines[-(limit or 0) :]
