"""NodeInfo: when a radio tells its name and key, and when it holds them back."""

from math import inf
from typing import TYPE_CHECKING

from google.protobuf.message import DecodeError

from ...providers.meshtastic.firmware import BROADCAST
from ...providers.meshtastic.protobufs import mesh_pb2
from .packets import NODEINFO_PORT, AirPacket, Priority, Request
from .timeline import Timeline

if TYPE_CHECKING:
    from .radio import Radio

_GAP_S = 600
_URGENT_GAP_S = 60
_ANSWER_GAP_S = 12 * 3600


class Introductions:
    """One throttle covers every NodeInfo, whoever and whichever channel it was for."""

    def __init__(self, radio: "Radio", timeline: Timeline) -> None:
        self._radio = radio
        self._timeline = timeline
        self._sent_s = -inf
        """Kept in flash, so a restart does not lift the throttle."""
        self._asked_s: dict[int, float] = {}
        self._last_id = 0

    def switch_off(self) -> None:
        self._asked_s.clear()

    def offer(
        self,
        to: int = BROADCAST,
        channel_index: int = 0,
        *,
        want_response: bool = False,
        is_urgent: bool = False,
    ) -> None:
        """Send one if the throttle allows. Either way, the last is dropped if it still waits."""
        radio = self._radio
        radio.transceiver.cancel(radio.number, self._last_id)
        if self._take_turn(_URGENT_GAP_S if is_urgent else _GAP_S):
            self._last_id = radio.new_id()
            request = self._request(to, channel_index, radio.settings.hop_limit)
            priority = Priority.DEFAULT if is_urgent else Priority.BACKGROUND
            radio.send(
                request._replace(id=self._last_id, want_response=want_response, priority=priority)
            )

    def hear(self, packet: AirPacket) -> bool:
        """Learn from a NodeInfo, even one for another radio. Says whether it was answered."""
        radio = self._radio
        if not (user := read_user(packet)) or user.is_licensed != radio.settings.licensed:
            return False
        channel_index = radio.channel_index(packet)
        radio.nodes.learn(packet.sender, user, channel_index, packet.is_signed)
        if not packet.want_response:
            return False
        now_s = self._timeline.now_s
        asked_s, self._asked_s[packet.sender] = self._asked_s.get(packet.sender, -inf), now_s
        is_for_us = packet.to in (BROADCAST, radio.number)
        if not (is_for_us and now_s - asked_s >= _ANSWER_GAP_S and self._take_turn(_GAP_S)):
            return False
        reply = self._request(packet.sender, channel_index, radio.router.hops_back(packet))
        radio.send(reply._replace(request_id=packet.id, want_ack=packet.want_ack))
        return True

    def greet(self, packet: AirPacket) -> None:
        """Ask a radio with no name for its NodeInfo, on the channel where it was heard."""
        radio, settings = self._radio, self._radio.settings
        is_near = packet.hops <= settings.hop_limit + 2
        if is_near and not (settings.is_router or radio.nodes.is_full or radio.is_air_busy()):
            self.offer(packet.sender, radio.channel_index(packet), want_response=True)

    def _take_turn(self, gap_s: float) -> bool:
        now_s = self._timeline.now_s
        if now_s - self._sent_s < gap_s or self._radio.is_air_busy(share=0.4):
            return False
        self._sent_s = now_s
        return True

    def _request(self, to: int, channel_index: int, hop_limit: int) -> Request:
        payload = self._radio.user.SerializeToString()
        return Request(NODEINFO_PORT, payload, to, channel_index, hop_limit)


def read_user(packet: AirPacket) -> mesh_pb2.User | None:
    try:
        user = mesh_pb2.User.FromString(packet.payload)
    except DecodeError:
        return None
    user.id = f"!{packet.sender:08x}"
    return user
