"""Virtual radios that a person, or a script, moves about by typing lines."""

import re
import signal
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import combinations
from typing import Any

import trio

from ...providers.contract.errors import Refusal
from .strangers import Crowd
from .virtual import VirtualRadios, virtual_radios

COMMANDS = "meet A B..., part A B..., part A, off A, on A, loss 0.2, show, quit"
_MAX_RADIOS = 100
_MAX_LINE_CHARACTERS = 4096


class Playground:
    def __init__(self, radios: VirtualRadios) -> None:
        self._radios = radios

    def state(self) -> list[dict[str, Any]]:
        return [
            {
                "name": radio.name,
                "url": radio.url,
                "number": radio.number,
                "on": radio.is_on,
                "hears": [other.name for other in self._radios if radio.hears(other)],
            }
            for radio in self._radios
        ]

    def obey(self, words: list[str]) -> None:
        """Raises `Refusal`, with nothing changed, for what it cannot follow."""
        radios = self._radios
        spelling = {radio.name.casefold(): radio.name for radio in radios}
        match words[:1] + [spelling.get(word, word) for word in words[1:]]:
            case ["meet" | "part" as verb, *names] if len(set(names)) > 1:
                self._move(names, together=verb == "meet")
            case ["part", name]:
                leaver = radios[name]
                for other in radios:
                    if other is not leaver:
                        radios.disconnect(name, other.name)
            case ["off", name]:
                radios[name].switch_off()
            case ["on", name]:
                radios[name].reboot()
            case ["loss", share] if re.fullmatch(r"0|0?\.[0-9]+|1(\.0*)?", share):
                radios.air.loss = float(share)
            case _ if words != ["show"]:
                raise Refusal("unknown_command", f"Cannot follow that; type one of: {COMMANDS}.")

    def _move(self, names: list[str], together: bool) -> None:
        group = [self._radios[name] for name in dict.fromkeys(names)]
        move = self._radios.connect if together else self._radios.disconnect
        for first, second in combinations(group, 2):
            move(first.name, second.name)
        if together:  # So that their daemons need not wait for the next chatter.
            for radio in group:
                radio.send_position()

    async def obey_stdin(
        self, show: Callable[["Playground"], None], complain: Callable[[str], None]
    ) -> None:
        """Until `quit`. The radios carry on when the input ends."""
        # A background job that reads its terminal would be stopped; this makes the read fail.
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
        if sys.stdin is not None:
            # Not sys.stdin itself, whose lock an abandoned reader would hold at exit.
            lines = open(0, errors="replace", closefd=False)  # noqa: SIM115
            with suppress(OSError):
                while line := await trio.to_thread.run_sync(
                    lines.readline, _MAX_LINE_CHARACTERS, abandon_on_cancel=True
                ):
                    words = line.casefold().replace(",", " ").split()
                    if words == ["quit"]:
                        return
                    try:
                        self.obey(words or ["show"])
                    except Refusal as refusal:
                        complain(str(refusal))
                    else:
                        show(self)
        await trio.sleep_forever()


@asynccontextmanager
async def open_playground(
    names: Sequence[str],
    *,
    port: int,
    apart: bool,
    strangers: bool,
    chatter_s: float,
    **settings: Any,
) -> AsyncIterator[Playground]:
    if len(names) > _MAX_RADIOS:
        raise Refusal("too_many_radios", f"Start at most {_MAX_RADIOS}; a drill can hold more.")
    for name in names:
        if not re.fullmatch(r"\w[\w-]{0,19}", name):
            raise Refusal("invalid_name", f"{name!r} cannot name a radio; use one short word.")
    async with virtual_radios(**settings) as radios:
        for offset, name in enumerate(names):
            radio = await radios.start(name.casefold(), port=port and port + offset)
            if strangers:
                Crowd(radios.air, radio.model)
            radio.chatter(chatter_s)
        for first, second in () if apart else combinations(radios, 2):
            radios.connect(first.name, second.name)
        yield Playground(radios)
