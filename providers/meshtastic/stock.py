"""What one radio's packets mean for people with the stock app: texts, ACKs and keys. No I/O."""

from collections.abc import Iterator, Mapping

from ..contract.keys import Unopened
from ..contract.texts import Introduced, StockRadio, TextEvent, Unannounced
from .configuration import Configuration
from .firmware import BROADCAST
from .medium import PORT
from .node_table import NodeTable
from .origins import came_over_the_air, sender_of
from .ports import WaypointNames
from .protobufs import config_pb2, mesh_pb2
from .routes import Routes
from .texts import claimed_user, routing_error, stock_radio, text_answered, text_heard

_NO_KEY, _OTHER_KEY = mesh_pb2.Routing.PKI_SEND_FAIL_PUBLIC_KEY, mesh_pb2.Routing.PKI_FAILED
_REMEMBERED_WAYPOINTS = 256
_UNOPENED = (
    "A direct message from !{:08x}, the number of a guest's radio or your own, could not be "
    "opened. Anyone can send from that number, so it may be forged. Change nothing unless its "
    "holder tells you in some other way that they have reset their radio."
)


class StockTraffic:
    """It lasts from one handshake to the next, also for a radio that must not send."""

    def __init__(
        self,
        configuration: Configuration,
        table: NodeTable,
        mail_slot: int | None,
        sent: Mapping[int, int],
    ) -> None:
        """`sent` gives the destination of each recent text by its id."""
        assert configuration.address is not None
        self.table = table
        self.user = configuration.user
        self._mail_slot = mail_slot
        self._address = configuration.address
        self._channels = configuration.channel_names
        device = configuration.device or config_pb2.Config.DeviceConfig()
        self._may_announce = device.role != device.CLIENT_HIDDEN
        self._sent = sent
        self._routes = Routes()
        self._waypoints = WaypointNames(_REMEMBERED_WAYPOINTS)

    def prepare_to_reach(self, radio: StockRadio, needs_key: bool) -> None:
        """The table's commands must be given before the text is sent."""
        if needs_key:
            self.table.supply_key(radio)
        if self._routes.take_doubt(radio.number):
            self.table.clear_route(radio.number)

    def hear(self, packet: mesh_pb2.MeshPacket, has_waited: bool = False) -> Iterator[TextEvent]:
        sender = sender_of(packet)
        if packet.decoded.request_id in self._sent:
            yield from self._answer(packet)
        if sender in (0, BROADCAST, self._address):
            return
        if self._may_announce and self._holds_back_announcement(packet):
            self._may_announce = False
            yield Unannounced()
        if user := claimed_user(packet.decoded):
            self.table.learn(sender, user)
            yield Introduced((stock_radio(sender, user),), packet.decoded.want_response)
        elif heard := text_heard(
            packet, self._address, self._channels, has_waited, self._waypoints
        ):
            yield heard
        elif self._is_from_peer(packet):  # Its later frames may come as unicasts.
            self.table.save_learnt_key(sender)
        elif packet.encrypted and packet.to == self._address and self._is_pinned(sender):
            self.table.doubt(sender)
            yield Unopened(_UNOPENED.format(sender))
        self.table.hear(sender)

    def _is_pinned(self, number: int) -> bool:
        return number in self.table.keys.by_number

    def _is_from_peer(self, packet: mesh_pb2.MeshPacket) -> bool:
        """Any stranger can use our port on another channel, or in a unicast to our key."""
        is_on_channel = packet.channel == self._mail_slot and not packet.pki_encrypted
        return is_on_channel and packet.decoded.portnum == PORT

    def _answer(self, packet: mesh_pb2.MeshPacket) -> Iterator[TextEvent]:
        text_id, sender = packet.decoded.request_id, sender_of(packet)
        to, error = self._sent[text_id], routing_error(packet.decoded)
        if error is None or sender not in (self._address, to):
            return
        # Where the radio holds another key for that number, only a pinned one may replace it.
        lacks_key = error == _NO_KEY or (error == _OTHER_KEY and self._is_pinned(to))
        if lacks_key and sender == self._address and not came_over_the_air(packet):
            self.table.forget(to)
        answered = text_answered(text_id, error, is_own=sender == self._address)
        self._routes.note(to, answered.answer)
        yield answered

    def _holds_back_announcement(self, packet: mesh_pb2.MeshPacket) -> bool:
        """A radio greets an unknown one, or answers a greeting, on the channel that it came by.

        It then sends its name and key nowhere else for ten minutes, and if its broadcast was due
        meanwhile, the next is three hours off.
        """
        if not packet.channel or not packet.HasField("decoded"):
            return False
        is_greeting = packet.decoded.want_response and claimed_user(packet.decoded) is not None
        return is_greeting or not self.table.knows(sender_of(packet))
