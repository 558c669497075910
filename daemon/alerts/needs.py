"""Which work may go on while the disk takes no writes: only what a call for help needs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ...providers.contract.links import LinkEvent
from ...providers.contract.texts import TextHeard, TextKind
from ..core import Core
from ..people.guests.phrasing import find_command
from ..people.guests.plea_words import weigh
from ..people.service import People
from ..shell.keeper import Need
from .emergency.actions import Acknowledge, CallForHelp


def need_of_event(event: LinkEvent) -> Need:
    """A frame is sealed, so a contact's call in one cannot be told from other mail."""
    if isinstance(event, TextHeard) and event.channel is None:
        return Need(memory=True, reserve=partial(_is_trusted_plea, event))
    return Need.MEMORY


def _is_trusted_plea(heard: TextHeard, core: Core) -> bool:
    """Only these go on to the team. Anyone else's alerts the owner just as well from memory."""
    if all(radio.key != heard.key for radio in core[People].guests.pins.keys.radios):
        return False
    command, _ = find_command(heard.text, core[People].guests.commands)
    return heard.kind is TextKind.ALERT or bool(weigh(heard.text) or (command and command.is_plea))


def need_of_operation(name: str, params: Mapping[str, Any]) -> Need:
    action = params.get("action") if name == "step.run" else None
    if name == "notify.ack" or action == Acknowledge.name:
        return Need.MEMORY
    return Need(reserve=lambda core: action == CallForHelp.name)
