"""The client API on a byte stream, as serial and TCP carry it: 94 C3, a length, one protobuf."""

from typing import Generic, TypeVar

import trio
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError, Message

_START = b"\x94\xc3"
_HEADER_BYTES = 4
_MAX_BODY_BYTES = 512
# The longest frame takes 45 ms at 115200 baud.
_STALL_S = 0.25

M = TypeVar("M", bound=Message)


def frame(message: Message) -> bytes:
    body = message.SerializeToString()
    return _START + len(body).to_bytes(2) + body


class Deframer(Generic[M]):
    """Finds messages among log text and line noise.

    There is no checksum, so noise can pose as a header. A header is believed only once its body
    decodes; otherwise the search resumes inside that body, and no real frame is swallowed.
    """

    def __init__(self, kind: type[M]) -> None:
        self._kind = kind
        self._buffer = bytearray()

    @property
    def is_mid_frame(self) -> bool:
        return self._buffer.startswith(_START)

    def feed(self, data: bytes | bytearray) -> None:
        self._buffer += data

    def next_message(self) -> M | None:
        """The next whole message, or None until more is fed."""
        while (start := self._buffer.find(_START)) >= 0:
            del self._buffer[:start]
            end = self._end_of_frame(0)
            if end > _HEADER_BYTES + _MAX_BODY_BYTES:
                del self._buffer[:1]
            elif end > len(self._buffer):
                return None
            elif (message := _decode(self._kind, self._buffer[_HEADER_BYTES:end])) is not None:
                del self._buffer[:end]
                return message
            elif _decode(Empty, self._buffer[_HEADER_BYTES:end]) is None:
                del self._buffer[:1]
            elif len(self._buffer) < end + len(_START):
                return None
            else:
                # Sound protobuf that ends where a frame starts is a real frame with a bad field,
                # such as a name that is not UTF-8. Strangers chose some of it: do not search it.
                del self._buffer[: end if self._buffer.startswith(_START, end) else 1]
        del self._buffer[:-1]  # The last byte may be half of a start.
        return None

    def skip_false_start(self) -> bool:
        """For a stalled stream: give up on the open frame, if a whole one is waiting behind it."""
        if self._end_of_frame(0) <= len(self._buffer):
            return False
        start = 0
        while (start := self._buffer.find(_START, start + 1)) > 0:
            end = self._end_of_frame(start)
            body = self._buffer[start + _HEADER_BYTES : end]
            if end <= len(self._buffer) and _decode(self._kind, body) is not None:
                del self._buffer[:start]
                return True
        return False

    def _end_of_frame(self, start: int) -> int:
        body_start = start + _HEADER_BYTES
        return body_start + int.from_bytes(self._buffer[start + len(_START) : body_start])


def _decode(kind: type[M], body: bytearray) -> M | None:
    try:
        return kind.FromString(bytes(body))
    except DecodeError:
        return None


class FramedStream(Generic[M]):
    """Whole messages over a stream. Every failure of the stream is an `OSError`."""

    def __init__(self, stream: trio.abc.Stream, incoming: type[M]) -> None:
        self._stream = stream
        self._deframer = Deframer(incoming)
        self._writing = trio.Lock()

    async def send(self, message: Message) -> None:
        """Writers take turns, since the task that leaves may not be the one that is writing."""
        try:
            async with self._writing:
                await self._stream.send_all(frame(message))
        except (trio.BrokenResourceError, trio.ClosedResourceError) as error:
            raise ConnectionError("the connection broke") from error

    async def receive(self) -> M:
        """Loses nothing when cancelled."""
        await trio.lowlevel.checkpoint()
        while (message := self._deframer.next_message()) is None:
            if self._deframer.is_mid_frame:
                with trio.move_on_after(_STALL_S) as stall:
                    await self._read()
                if not stall.cancelled_caught or self._deframer.skip_false_start():
                    continue
            await self._read()
        return message

    async def _read(self) -> None:
        try:
            data = await self._stream.receive_some()
        except (trio.BrokenResourceError, trio.ClosedResourceError) as error:
            raise ConnectionError("the connection broke") from error
        if not data:
            raise ConnectionError("it was unplugged or hung up, perhaps for another client")
        self._deframer.feed(data)
