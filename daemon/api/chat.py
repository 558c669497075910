"""The radio's channels."""

from ..core import Core
from .table import Json, PageSize, operation


@operation("chat.read", offline=True)
def read(core: Core, channel: str | None = None, limit: PageSize = None) -> list[Json]:
    """The latest texts on the radio's channels, oldest first. Nobody's name there is verified."""
    return core.guests.chat.lines(channel)[-(limit or 0) :]
