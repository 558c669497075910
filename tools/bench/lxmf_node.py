"""One LXMF node, run as a script: `lxmf_node.py FOLDER ROLE...`. It imports nothing of Waypost.

Each line in is `[method, argument...]` in JSON, and each line out is the answer. The first line
out is its public key, once it is connected. `lxmf_stage.py` is the other end.
"""

import json
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import LXMF  # type: ignore[import, unused-ignore]
import RNS  # type: ignore[import, unused-ignore]
from RNS.Interfaces.TCPInterface import TCPClientInterface  # type: ignore[import, unused-ignore]

_PROMPT_S = 0.02
"""Left alone, the router can overlook a new message for four seconds."""
_LINK_UPKEEP = {
    RNS.Packet.LRPROOF,
    RNS.Packet.LRRTT,
    RNS.Packet.LINKIDENTIFY,
    RNS.Packet.LINKCLOSE,
}


class Node:
    def __init__(self, folder: Path, roles: list[str]) -> None:
        if not (folder / "config").is_file():
            sys.exit("with no config, Reticulum would make one that uses the whole network")
        self._aired: list[bytes] = []
        self._texts: list[str] = []
        self._inbox = folder if "files" in roles else None
        _allow_for_loopback()
        if "tapped" in roles:
            self._tap()
        RNS.Reticulum(str(folder), logdest=RNS.LOG_FILE)
        self.identity = RNS.Identity()
        self._router = router = LXMF.LXMRouter(self.identity, str(folder))
        router.propagation_stamp_cost = 1  # A stamp's proof of work changes no size.
        router.register_delivery_callback(self._take)
        self.destination = router.register_delivery_identity(self.identity)
        if "store" in roles:
            router.enable_propagation()
        _until(lambda: all(each.online for each in RNS.Transport.interfaces))

    def announce(self) -> None:
        self._router.announce(self.destination.hash)

    def wait_for_path(self, key: str) -> None:
        _until(partial(RNS.Transport.has_path, _destination(key).hash))

    def use_store(self, key: str) -> None:
        address = _destination(key, "propagation").hash
        RNS.Transport.await_path(address)
        self._router.set_outbound_propagation_node(address)

    def remember(self, key: str) -> None:
        """A key that came by another way than the air."""
        RNS.Identity.remember(None, _destination(key).hash, bytes.fromhex(key))

    def send(self, key: str, texts: list[str], method: str, senders: int) -> None:
        """Returns once each is proved. A sender waits for its proof before it writes again."""
        to, unsent = _destination(key), iter(texts)

        def send_each() -> None:
            for text in unsent:
                self._send(to, text, getattr(LXMF.LXMessage, method))

        threads = [threading.Thread(target=send_each) for _sender in range(senders)]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(_PROMPT_S)
                self._router.process_deferred_stamps()
                self._router.process_outbound()

    def holds(self, count: int) -> None:
        """A store acknowledges a long message before it has filed it."""
        _until(lambda: len(self._router.propagation_entries) == count)

    def collect(self) -> None:
        router = self._router
        router.request_messages_from_propagation_node(self.identity)
        _until(lambda: router.propagation_transfer_state == router.PR_COMPLETE)
        _until(lambda: not router.outbound_propagation_link.pending_requests)

    def leave(self) -> None:
        self._router.outbound_propagation_link.teardown()
        self._router.outbound_propagation_link = None

    def received(self, count: int) -> list[str]:
        _until(lambda: len(self._texts) >= count)
        texts, self._texts = self._texts, []
        return texts

    def aired(self) -> list[tuple[str, int]]:
        """The purpose and size of each packet that it has sent since it was last asked."""
        packets, self._aired = self._aired, []
        return [(_purpose(raw), len(raw)) for raw in packets]

    def _send(self, to: Any, text: str, method: int) -> None:
        proved = threading.Event()
        message = LXMF.LXMessage(to, self.destination, text, desired_method=method)
        message.register_delivery_callback(lambda message: proved.set())
        self._router.handle_outbound(message)
        proved.wait()

    def _take(self, message: Any) -> None:
        if self._inbox:
            message.write_to_directory(str(self._inbox))  # As LXMF's own daemon does.
        if message.signature_validated:
            self._texts.append(message.content_as_string())

    def _tap(self) -> None:
        transmit = TCPClientInterface.process_outgoing

        def tapped(interface: Any, raw: bytes) -> None:
            self._aired.append(raw)
            transmit(interface, raw)

        TCPClientInterface.process_outgoing = tapped


def _allow_for_loopback() -> None:
    """Two favours, without which LXMF would stall on a wire that has no delay.

    It gives up a link when one proof is milliseconds late, and drops a proof that comes back
    before the call that sent the packet has returned.
    """
    RNS.Link.TRAFFIC_TIMEOUT_MIN_MS = 30_000
    sending = threading.RLock()
    send, receive = RNS.Transport.outbound, TCPClientInterface.process_incoming

    def send_alone(packet: Any) -> Any:
        with sending:
            return send(packet)

    def receive_later(interface: Any, raw: bytes) -> None:
        with sending:
            pass
        receive(interface, raw)

    RNS.Transport.outbound, TCPClientInterface.process_incoming = send_alone, receive_later


def _destination(key: str, aspect: str = "delivery") -> Any:
    identity = RNS.Identity(create_keys=False)
    identity.load_public_key(bytes.fromhex(key))
    return RNS.Destination(identity, RNS.Destination.OUT, RNS.Destination.SINGLE, "lxmf", aspect)


def _purpose(raw: bytes) -> str:
    packet = RNS.Packet(None, raw)
    packet.unpack()
    if packet.destination_type == RNS.Destination.PLAIN or packet.context == RNS.Packet.KEEPALIVE:
        return "uncounted"  # Over TCP it sets up a tunnel, and checks its links far more often.
    if packet.packet_type == RNS.Packet.ANNOUNCE:
        return "announce"
    is_link = packet.packet_type == RNS.Packet.LINKREQUEST or packet.context in _LINK_UPKEEP
    return "link" if is_link else "mail"


def _until(check: Callable[[], object]) -> None:
    while not check():
        time.sleep(0.005)


if __name__ == "__main__":
    node = Node(Path(sys.argv[1]), sys.argv[2:])
    print(json.dumps(node.identity.get_public_key().hex()), flush=True)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(node, method)(*arguments)), flush=True)
