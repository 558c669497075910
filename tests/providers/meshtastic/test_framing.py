from random import Random

import pytest
import trio.testing

from waypost.providers.meshtastic.framing import Deframer, FramedStream, frame
from waypost.providers.meshtastic.protobufs import mesh_pb2


def message(number, payload=b"hello"):
    packet = mesh_pb2.MeshPacket(id=number, decoded=mesh_pb2.Data(portnum=256, payload=payload))
    return mesh_pb2.FromRadio(packet=packet)


def deframe(chunks):
    deframer, found = Deframer(mesh_pb2.FromRadio), []
    for chunk in chunks:
        deframer.feed(chunk)
        found += iter(deframer.next_message, None)
    return found


@pytest.mark.parametrize(
    "noise",
    [
        b"INFO | ??:??:?? 3 Booted\r\n",
        b"\x94",
        b"\x94\x94",
        b"\x94\xc3",
        b"\x94\xc3\x00",
        b"\x94\xc3\x01",
        b"\x94\xc3\x00\x05",
        b"\x94\xc3\x01\xff",
        b"\x94\xc3\xff\xff",
        frame(message(99))[:9],
    ],
)
@pytest.mark.parametrize("chunk_bytes", [1, 7, 4096])
async def test_noise_before_each_frame_loses_nothing(noise, chunk_bytes, autojump_clock):
    sent = [message(number) for number in range(1, 30)]
    data = b"".join(noise + frame(each) for each in sent)
    radio, host = trio.testing.memory_stream_pair()
    stream, received = FramedStream(host, mesh_pb2.FromRadio), []
    for start in range(0, len(data), chunk_bytes):
        await radio.send_all(data[start : start + chunk_bytes])
        with trio.move_on_after(0.01 if start + chunk_bytes < len(data) else 60):
            while True:
                received.append(await stream.receive())
    assert received == sent


def test_random_noise_loses_nothing():
    random = Random(1)
    sent = [message(number, random.randbytes(random.randrange(200))) for number in range(1, 500)]
    chunks = [random.randbytes(random.randrange(300)) + frame(each) for each in sent]
    assert deframe([*chunks, bytes(516)]) == sent


def test_a_frame_inside_an_undecodable_one_is_not_believed():
    smuggled = frame(mesh_pb2.FromRadio(rebooted=True))
    user = mesh_pb2.User(long_name="café", public_key=smuggled)
    cut_name = frame(mesh_pb2.FromRadio(node_info=mesh_pb2.NodeInfo(user=user)))
    cut_name = cut_name.replace("é".encode(), b"e\xc3")
    assert deframe([cut_name + frame(message(1))]) == [message(1)]


async def test_a_frame_that_pauses_half_way_is_waited_for(autojump_clock):
    radio, host = trio.testing.memory_stream_pair()
    stream, data = FramedStream(host, mesh_pb2.FromRadio), frame(message(1))
    await radio.send_all(data[:10])
    with trio.move_on_after(10):
        await stream.receive()
    await radio.send_all(data[10:])
    assert await stream.receive() == message(1)
