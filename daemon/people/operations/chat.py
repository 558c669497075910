"""The radio's channels."""

from ...core import Core
from ...serve.api.table import Json, PageSize, operation
from ..guests.chat import find_channel
from ..service import People


@operation("chat.read", offline=True)
def read(core: Core, channel: str | None = None, limit: PageSize = None) -> list[Json]:
    """The latest texts on the radio's channels, oldest first. Nobody's name there is verified."""
    lines = core[People].guests.chat.lines(channel)
    if channel and not lines and (names := core[People].guests.texts.channels()):
        find_channel(channel, names)  # A mistyped channel must not pass for a quiet one.
    return lines[-(limit or 0) :]
