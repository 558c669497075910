"""A crowd of strangers around a node in virtual time, as its radio's link would report them."""

from collections import deque
from collections.abc import Iterator

from ...mesh import Heard
from ...providers.contract.links import LinkEvent, Measured
from ...providers.contract.texts import Introduced
from ...providers.meshtastic.protobufs import mesh_pb2
from ...providers.meshtastic.readings import readings
from ...providers.meshtastic.texts import claimed_user, stock_radio, text_heard
from ..radios.air import Air
from ..radios.packets import AirPacket
from ..radios.radio import HOST_QUEUE_PACKETS, Radio
from ..radios.settings import Settings
from ..radios.strangers import Crowd


class Neighbours:
    """They have modelled radios, and the node has one just to hear them."""

    def __init__(self, air: Air, number: int, channels: tuple[str, ...]) -> None:
        self._channels = channels
        self._waiting: deque[AirPacket] = deque(maxlen=HOST_QUEUE_PACKETS)
        self._radio = Radio(air, number, Settings("EU_868", "LONG_FAST"))
        self._radio.to_host = lambda packet, snr_db: self._waiting.append(packet)
        self.crowd = Crowd(air, self._radio)
        self.crowd.be_heard()

    def known(self) -> Introduced:
        """What a link reports on connecting."""
        nodes = self._radio.nodes
        return Introduced(tuple(stock_radio(each.number, each.user) for each in nodes if each.user))

    def news(self) -> Iterator[LinkEvent]:
        while self._waiting:
            yield from self._events(self._waiting.popleft())

    def _events(self, packet: AirPacket) -> Iterator[LinkEvent]:
        data = mesh_pb2.Data(portnum=packet.port, payload=packet.payload)  # type: ignore[arg-type]
        data.emoji, data.reply_id = packet.emoji, packet.reply_id
        received = mesh_pb2.MeshPacket(to=packet.to, id=packet.id, decoded=data)
        setattr(received, "from", packet.sender)
        yield Heard(packet.sender, packet.hops)
        if values := readings(data):
            yield Measured(packet.sender, values)
        if user := claimed_user(data):
            yield Introduced((stock_radio(packet.sender, user),))
        elif text := text_heard(received, self._radio.number, self._channels, has_waited=False):
            yield text
