"""Other people's radios around one of ours, as the demo and the tests meet them."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import cycle, permutations
from random import Random
from typing import NamedTuple

from ...providers.meshtastic.firmware import BROADCAST
from ...providers.meshtastic.protobufs import telemetry_pb2
from .air import Air
from .packets import PUBLIC, TELEMETRY_PORT, TEXT_PORT, AirPacket, Request
from .radio import Radio
from .settings import Settings

_HOUR_S = 3600
_QUIET_START_S = 60
"""So that a short story is not thrown by a collision in its first moments."""
_MEAN_CHAT_GAP_S = 600


class _Range(Enum):
    NEAR = auto()
    """It hears our radio and the other near ones, and they hear it."""
    FAR = auto()
    """One of a row that leads away from the router, each a hop beyond the last."""
    LOUD = auto()
    """Our radio hears it, but it hears nobody."""
    FAINT = auto()
    """It hears our radio, which hears it only through the router."""


class _Stranger(NamedTuple):
    names: tuple[str, str] | None
    """Long and short. None leaves the firmware's, such as `Meshtastic 1a2b`."""
    range: _Range = _Range.NEAR
    firmware: str = "2.7"
    role: str = "CLIENT"
    announces: bool = True


_CAST = {
    "router": _Stranger(("Water Tower", "TOWR"), role="ROUTER"),
    "twin": _Stranger(("Pickup", "PKUP")),
    "other twin": _Stranger(("Pickup", "PKUP"), firmware="2.8"),
    # The docs, the demo and the tests give these two names to contacts and guests.
    "not Maya": _Stranger(("Maya", "Maya")),
    "not Ben": _Stranger(("Ben", "Ben"), role="CLIENT_MUTE"),
    "emoji": _Stranger(("🦉 Night Owl 👩🏽‍🌾", "🦉"), firmware="2.8"),
    "right to left": _Stranger(("مزرعة الزيتون 2", "زت"), _Range.FAR),
    "unnamed": _Stranger(None, _Range.FAR, firmware="2.8"),
    "furthest": _Stranger(("Far Side Lambing Shed, solar, no keeper", "SHED"), _Range.FAR),
    "markup": _Stranger(("<i>Kiln</i> & [bold]Sons[/]", "<i>"), _Range.FAINT),
    "silent": _Stranger(None, _Range.LOUD, announces=False),
}


class _Line(NamedTuple):
    speaker: str
    text: str
    is_reaction: bool = False


CHAT = (
    _Line("twin", "Moved the antenna to the barn roof. Does anyone get this?"),
    _Line("emoji", "👍", is_reaction=True),
    _Line("right to left", "نسمعك جيدا من التل، 3 قفزات!"),
    _Line("markup", "Firing today, so <i>smoke</i> is [bold]normal[/] & no fire"),
    _Line("silent", "test test"),
    _Line("not Maya", "help"),
    _Line("not Maya", "sorry, that was meant for a bot"),
    _Line("other twin", "😂", is_reaction=True),
    _Line("furthest", "Cattle grid on the top road is iced over.\nGo round by the quarry."),
)


class Crowd:
    """The strangers of one place. They are in nobody else's range, so they join no two places.

    Our radio has heard them already, and holds their names and their chat for its host. From
    then on they broadcast as seldom as the firmware does, and chat now and then.
    """

    def __init__(self, air: Air, ours: Radio, seed: int = 0) -> None:
        self._air, self._ours = air, ours
        self._random = Random(f"{seed} strangers of {ours.number}")
        self.radios = {label: self._make(stranger) for label, stranger in _CAST.items()}
        self._announcing = [self.radios[label] for label in _CAST if _CAST[label].announces]
        self._hops: dict[str, int] = {}
        self._last_text_id = 0
        """What the next reaction answers."""
        self._place()
        self._recall()
        for radio in self._announcing:
            # Each was switched on at its own time, or they would all speak at once.
            delay_s = _QUIET_START_S + self._random.uniform(0, _HOUR_S)
            air.timeline.after(delay_s, radio.behave_as_stock)
        self._chat_later(cycle(CHAT))

    @property
    def _is_audible(self) -> bool:
        ours, router = self._ours, self.radios["router"]
        is_tuned = ours.transceiver.tuning == router.transceiver.tuning is not None
        return is_tuned and PUBLIC in ours.settings.channels

    def be_heard(self) -> None:
        """A host learns who is near only from fresh packets. This gives it one from each, now."""
        for label, radio in self.radios.items():
            report = telemetry_pb2.Telemetry(device_metrics=radio.metrics())
            self._was_heard(label, Request(TELEMETRY_PORT, report.SerializeToString()))

    def _make(self, stranger: _Stranger) -> Radio:
        ours = self._ours.settings
        stock = Settings(ours.region, ours.preset, stranger.firmware, channels=(PUBLIC,))
        settings = stock.changed(role=stranger.role)
        radio = Radio(self._air, self._random.randrange(1 << 24, BROADCAST), settings)
        if stranger.names:
            radio.long_name, radio.short_name = stranger.names
        return radio

    def _place(self) -> None:
        ours, router = self._ours, self.radios["router"]
        near, row = [ours], [router]
        ways: list[tuple[Radio, ...]] = []
        for label, radio in self.radios.items():
            match _CAST[label].range:
                case _Range.NEAR:
                    self._hops[label] = 0
                    near.append(radio)
                case _Range.FAR:
                    self._hops[label] = len(row)
                    ways += permutations((row[-1], radio))
                    row.append(radio)
                case _Range.LOUD:
                    self._hops[label] = 0
                    ways.append((radio, ours))
                case _Range.FAINT:
                    self._hops[label] = 1
                    ways += [(ours, radio), *permutations((router, radio))]
        for speaker, listener in (*ways, *permutations(near, 2)):
            speaker.transceiver.reach(listener.transceiver, True)

    def _recall(self) -> None:
        ours = [self._ours] if self._is_audible else []
        for one, other in permutations([*ours, *self._announcing], 2):
            one.meet(other)
        for line in CHAT:
            self._was_heard(line.speaker, self._request(line))

    def _was_heard(self, label: str, request: Request) -> None:
        """It takes no airtime, so nobody need wait for it."""
        if not self._is_audible:
            return
        ours, sender, hops = self._ours, self.radios[label], self._hops[label]
        relayer = self.radios["router"] if hops else sender
        snr_db = relayer.transceiver.listeners[ours.transceiver]
        packet = AirPacket(
            sender=sender.number,
            id=request.id or self._new_id(),
            to=BROADCAST,
            port=request.port,
            payload=request.payload,
            channel=PUBLIC,
            hop_start=sender.settings.hop_limit,
            hop_limit=sender.settings.hop_limit - hops,
            relayer=relayer.number,
            emoji=request.emoji,
            reply_id=request.reply_id,
        )
        ours.nodes.hear(sender.number, ours.unix_s, hops, snr_db)
        ours.to_host(packet, snr_db)

    def _chat_later(self, lines: Iterator[_Line]) -> None:
        delay_s = _QUIET_START_S + self._random.expovariate(1 / _MEAN_CHAT_GAP_S)
        self._air.timeline.after(delay_s, self._chat, lines)

    def _chat(self, lines: Iterator[_Line]) -> None:
        line = next(lines)
        self.radios[line.speaker].send(self._request(line))
        self._chat_later(lines)

    def _request(self, line: _Line) -> Request:
        hop_limit = self.radios[line.speaker].settings.hop_limit
        request = Request(TEXT_PORT, line.text.encode(), hop_limit=hop_limit, id=self._new_id())
        if line.is_reaction:
            return request._replace(emoji=1, reply_id=self._last_text_id)
        self._last_text_id = request.id
        return request

    def _new_id(self) -> int:
        return self._random.randrange(1, BROADCAST)
