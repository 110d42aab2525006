import json
import shutil
import sys

from tests.benchmarks.contenders.base import PEERS, Appender, Contender
from tests.benchmarks.lines import frame, http, tcp, websocket
from tests.benchmarks.samples import EVENT_MARKER


class DurableStreams(Contender):
    name = "Durable Streams"

    def command(self):
        return ["node", PEERS / "durable-streams.js", self.port, self.folder / "streams"]

    async def new_stream(self):
        stream = await super().new_stream()
        (await (await tcp(self.port)).ask(http("PUT", f"/{stream}"), b"HTTP/1.1 201")).close()
        return stream

    async def appender(self, stream):
        line = (await tcp(self.port)).watch(b"HTTP/1.1 204")
        return Appender(line, lambda _, event: http("POST", f"/{stream}", event))

    async def fill(self, stream, events):
        request = http("POST", f"/{stream}", f"[{','.join(events)}]")
        (await (await tcp(self.port)).ask(request, b"HTTP/1.1 204")).close()

    async def replay(self, stream):
        return await (await tcp(self.port)).ask(http("GET", f"/{stream}?offset=-1"), EVENT_MARKER)


class SocketIo(Contender):
    name = "Socket.IO"

    def command(self):
        return ["node", PEERS / "socket-io.js", self.port]

    async def appender(self, stream):
        line = (await self._connect()).watch(b"appended")
        return Appender(line, lambda number, event: frame(f'42{number}["append","{stream}",{event}]'))

    async def subscriber(self, stream):
        line = await (await self._connect()).ask(frame(f'420["join","{stream}"]'), b"joined")
        return line.watch(EVENT_MARKER)

    async def _connect(self):
        line = await websocket(self.port, "/socket.io/?EIO=4&transport=websocket")
        return await line.ask(frame("40"), b'40{"sid"')


class JetStream(Contender):
    name = "NATS JetStream"
    program = shutil.which("nats-server") or shutil.which("/usr/sbin/nats-server")

    def command(self):
        return [self.program, "-js", "-sd", self.folder, "-a", "127.0.0.1", "-p", self.port]

    async def new_stream(self):
        stream = await super().new_stream()
        line, publish = await self._connect()
        creation = publish(f"$JS.API.STREAM.CREATE.{stream}", json.dumps({"name": stream, "storage": "file"}))
        (await line.ask(creation, b'"created"')).close()
        return stream

    async def appender(self, stream):
        line, publish = await self._connect()
        return Appender(line.watch(b'"seq"'), lambda _, event: publish(stream, event))

    async def _connect(self):
        inbox = f"inbox{next(self._numbers)}"
        greeting = f'CONNECT {{"verbose":false}}\r\nSUB {inbox} 1\r\nPING\r\n'.encode()
        line = await (await tcp(self.port)).ask(greeting, b"PONG")
        return line, lambda subject, body: f"PUB {subject} {inbox} {len(body)}\r\n{body}\r\n".encode()


class Textbook(Contender):
    name = "Textbook Channels"

    def command(self):
        return [sys.executable, PEERS / "textbook.py", self.port, self.folder]

    async def appender(self, stream):
        line = (await websocket(self.port, "/")).watch(b"appended")
        return Appender(line, lambda _, event: frame(f'{{"session":"{stream}","event":{event}}}'))
