"""The load generator's connections. They parse nothing: each counts a marker in the bytes that arrive."""

import asyncio
import os
import struct
from base64 import b64encode

from websockets.speedups import apply_mask

TIMEOUT = 120
_MASK = os.urandom(4)


class Line(asyncio.Protocol):
    def __init__(self):
        self.count = 0
        # Called with how many more markers have come.
        self.on_markers = None
        self._marker = b"\r\n\r\n"
        self._tail = b""
        self._target = 0
        self._reached = None

    def connection_made(self, transport):
        self.write, self.close = transport.write, transport.abort

    def connection_lost(self, error):
        if self._reached and not self._reached.done():
            self._reached.set_exception(ConnectionError("The server closed the connection"))

    def data_received(self, data):
        data = self._tail + data
        self._tail = data[1 - len(self._marker) :]
        if found := data.count(self._marker):
            self.count += found
            if self.on_markers:
                self.on_markers(found)
            if self._reached and self.count >= self._target and not self._reached.done():
                self._reached.set_result(None)

    def watch(self, marker):
        self._marker, self._tail, self.count = marker, b"", 0
        return self

    async def reach(self, count):
        if self.count < count:
            self._target, self._reached = count, asyncio.get_running_loop().create_future()
            async with asyncio.timeout(TIMEOUT):
                await self._reached

    async def ask(self, request, marker):
        self.watch(marker).write(request)
        await self.reach(1)
        return self


async def tcp(port):
    _, line = await asyncio.get_running_loop().create_connection(Line, "127.0.0.1", port)
    return line


async def websocket(port, path, **headers):
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": 13,
        "Sec-WebSocket-Key": b64encode(os.urandom(16)).decode(),
    }
    return await (await tcp(port)).ask(http("GET", path, **upgrade, **headers), b"HTTP/1.1 101")


def http(method, path, body="", **headers):
    headers |= {"Host": "127.0.0.1", "Content-Type": "application/json", "Content-Length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {path} HTTP/1.1\r\n{head}\r\n{body}".encode()


def frame(text):
    size = len(text)
    head = struct.pack("!BB", 0x81, 0x80 | size) if size < 126 else struct.pack("!BBH", 0x81, 0xFE, size)
    return head + _MASK + apply_mask(text.encode(), _MASK)
