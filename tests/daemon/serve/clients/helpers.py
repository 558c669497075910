"""A node's real socket and HTTP servers, inside the test's own process."""

import http.client
import json
import socket
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlsplit

import pytest
import trio

from waypost.daemon.kernel.home import Home
from waypost.daemon.serve import node
from waypost.daemon.serve.rpc import client
from waypost.providers.contract.errors import Refusal


def refusal(work, *args, **options):
    with pytest.raises(Refusal) as caught:
        work(*args, **options)
    return caught.value


def admit(hub, *allow, to=(), name="app"):
    """Calls operations as a new token."""
    return partial(hub.call_as, hub.call("token.new", name=name, allow=allow, to=to)["principal"])


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Served:
    def __init__(self, home):
        self.home = home
        self.url = None

    async def call(self, method, /, **params):
        return await trio.to_thread.run_sync(partial(client.call, self.home, method, **params))

    async def token(self, *allow, name="app"):
        made = await self.call("token.new", name=name, allow=allow)
        return {"Authorization": f"Bearer {made['token']}"}

    async def http(self, method, path, body=None, headers=None):
        def exchange():
            with closing(http.client.HTTPConnection(urlsplit(self.url).netloc)) as connection:
                connection.request(method, path, body, headers or {})
                response = connection.getresponse()
                return Reply(response.status, response.headers, response.read().decode())

        return await trio.to_thread.run_sync(exchange)

    async def rpc(self, headers, method, /, **params):
        headers = {"Content-Type": "application/json", **headers}
        return await self.http("POST", "/rpc", request(method, **params), headers)

    async def connect(self):
        plug = trio.socket.socket(socket.AF_UNIX)
        with self.home.socket_address() as address:
            await plug.connect(address)
        return Lines(trio.SocketStream(plug))

    async def open_stream(self, query, headers):
        """HTTP/1.0, so that the body is not chunked."""
        url = urlsplit(self.url)
        lines = Lines(await trio.open_tcp_stream(url.hostname, url.port))
        await lines.send(f"GET /rpc/events{query} HTTP/1.0\r\nHost: {url.netloc}\r")
        await lines.send("".join(f"{name}: {value}\r\n" for name, value in headers.items()) + "\r")
        return lines


class Lines:
    def __init__(self, stream):
        self.stream, self._unread = stream, b""

    async def send(self, line):
        await self.stream.send_all(line.encode() + b"\n")

    async def until(self, word):
        """The lines up to the first that has this word."""
        lines = []
        while not (lines and word in lines[-1]):
            while b"\n" not in self._unread:
                self._unread += (chunk := await self.stream.receive_some())
                assert chunk, f"it ended after {lines}"
            line, self._unread = self._unread.split(b"\n", 1)
            lines.append(line.decode())
        return lines

    async def ask(self, method, **params):
        await self.send(request(method, **params))
        return json.loads((await self.until('"id": 1'))[-1])


@asynccontextmanager
async def serving(folder, listen="127.0.0.1:0", **settings):
    home = Home(folder)
    node.create(home, "Hub", [], listen)
    lines = "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    home.config.write_text(home.config.read_text().replace("[http]\n", f"[http]\n{lines}"))
    async with node.running(home, node.open_core(home)):
        served = Served(home)
        served.url = next(iter((await served.call("status"))["http"]["urls"][::-1]), None)
        with trio.fail_after(120):
            yield served
