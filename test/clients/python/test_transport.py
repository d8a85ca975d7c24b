"""The client's own reading of WebSocket frames, beside websockets' way of writing them."""

import queue
import random
import socket
import threading

import numpy as np
import pytest
from websockets.frames import Close, Frame, Opcode
from websockets.sync.server import serve

import lucidgym
from lucidgym.message_reader import MessageReader
from lucidgym.transport import Transport
from lucidgym.values import read_array, write_array

#: On both sides of each change in the header's length, and of the buffer's.
SIZES = [0, 1, 125, 126, 127, 2**14 - 4, 2**14, 2**16 - 1, 2**16, 300_000, 2**22 + 1, 3]


def written(opcode, payload=b"", fin=True):
    return Frame(opcode, payload, fin).serialize(mask=False)


def reading(data, pings=None):
    """A reader at the end of a socket that has been sent `data`, and then closed."""
    ours, theirs = socket.socketpair()

    def send():
        with theirs:
            theirs.sendall(data)

    threading.Thread(target=send, daemon=True).start()
    return ours, MessageReader(ours.recv_into, [].append if pings is None else pings.append)


@pytest.mark.parametrize("seed", range(4))
def test_messages_come_whole_however_they_are_cut_and_interrupted(seed):
    chance = random.Random(seed)
    messages, data = [chance.randbytes(size) for size in chance.sample(SIZES, len(SIZES))], b""
    for i, message in enumerate(messages):
        cut = chance.randint(0, len(message))
        fragmented = written(Opcode.BINARY, message[:cut], False) + written(Opcode.PING, bytes([i]))
        fragmented += written(Opcode.PONG) + written(Opcode.CONT, message[cut:])
        data += fragmented if i % 2 else written(Opcode.BINARY, message)
    ours, _ = reading(data)
    pings, read = [], []
    reader = MessageReader(lambda into: ours.recv_into(into[: chance.choice([1, 2, 7, 2**20])]), pings.append)

    def interrupt():
        if chance.random() < 0.3:
            raise KeyboardInterrupt

    with ours:
        while len(read) < len(messages):
            try:
                read.append(bytes(reader.read(interrupt)))
            except KeyboardInterrupt:
                continue
    assert read == messages
    assert pings == [bytes([i]) for i in range(1, len(messages), 2)]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (written(Opcode.CLOSE, Close(1001, "good night").serialize()), "1001.*good night"),
        (written(Opcode.CLOSE, b"x"), "closed it$"),
        (Frame(Opcode.BINARY, b"x").serialize(mask=True), "masked"),
        (b"\xc2\x00", "unknown kind"),
        (b"\x82\x7f" + b"\x7f" * 8 + bytes(50_000), "did not say why"),
    ],
    ids=["closed", "closed badly", "masked", "compressed", "cut short of a vast length"],
)
def test_an_ending_says_why(data, reason):
    ours, reader = reading(data)
    with ours, pytest.raises(EOFError, match=reason):
        reader.read(lambda: None)


def test_websockets_own_server_gets_frames_of_every_size_its_pongs_and_a_normal_closure():
    codes, closed = [], threading.Event()

    def echo(connection):
        for message in connection:
            connection.send(message if connection.ping().wait(10) else b"no pong")
        codes.append(connection.close_code)
        closed.set()

    with serve(echo, "127.0.0.1", 0, max_size=None, ping_interval=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        transport = Transport(f"ws://127.0.0.1:{server.socket.getsockname()[1]}", 30)
        for size in SIZES:
            message = random.Random(size).randbytes(size)
            assert bytes(transport.exchange(message, 30)) == message
        transport.close()
        assert closed.wait(10)
    assert codes == [1000]
    with pytest.raises(EOFError, match="this client closed it"):
        transport.exchange(b"", 30)


def test_pings_are_answered_between_calls_and_no_message_is_harmed():
    answered = queue.SimpleQueue()

    def ping_twice(connection):
        connection.send(connection.recv())
        first = connection.ping().wait(10)
        connection.send(b"late")
        answered.put(first and connection.ping().wait(10))
        connection.send(connection.recv())

    with serve(ping_twice, "127.0.0.1", 0, ping_interval=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        transport = Transport(f"ws://127.0.0.1:{server.socket.getsockname()[1]}", 30)
        held = transport.exchange(b"first", 30)
        assert answered.get(timeout=30)
        assert bytes(held) == b"first"
        assert bytes(transport.exchange(b"second", 30)) == b"late"
        assert bytes(transport.exchange(None, 30)) == b"second"
        transport.close()


def test_a_steps_arrays_are_the_callers_own(url, closed_later):
    envs = closed_later(lucidgym.make_vec("dream/CartPole-v1", 600, url=url))
    envs.reset(seed=0)
    *arrays, infos = envs.step(np.ones(600, np.int64))
    arrays += [*infos.pop("latent").values(), *infos.values()]
    before = [array.copy() for array in arrays]
    for _ in range(20):
        envs.step(np.zeros(600, np.int64))
    for array, copy in zip(arrays, before, strict=True):
        assert array.flags.owndata
        assert array.flags.writeable
        assert (array == copy).all()


@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.uint64])
@pytest.mark.parametrize("last", [1, 255, 256, -1])
def test_integers_are_sent_as_bytes_only_where_each_fits(dtype, last):
    values = np.array([0] * 1999 + [last]).astype(dtype).reshape(-1, 2)
    wire = write_array(values, "actions")
    assert (wire["dtype"] == "uint8") == (0 <= last < 256)
    assert np.array_equal(read_array(wire), values)
