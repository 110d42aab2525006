"""Daphne, with backpressure in both directions, a limit on request bodies and a graceful stop.

This is the only module that touches the internals of Daphne, Autobahn and Twisted.
"""

import asyncio
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from daphne import server  # isort: skip (importing it installs the reactor that the rest must find)

import msgspec
from daphne.http_protocol import WebRequest
from daphne.ws_protocol import WebSocketProtocol
from twisted.internet import reactor as default_reactor

from craft.server.middleware import Application, Scope
from events_app.delivery.outlets import WIRE_EXTENSION
from events_app.services import spawn
from events_app.types.limits import KIB, MAX_FRAME_BYTES, MIB
from sessions_app.api.formats import TOO_LARGE

reactor: Any = default_reactor

SERVICE_RESTART = 1012
MAX_QUEUED_BYTES = MIB
STOP_SECONDS = 5


class Backpressure:
    """A Twisted push producer: it is told when the peer has stopped reading, and when it has caught up."""

    def __init__(self) -> None:
        self._flowing: asyncio.Event | None = None

    def pauseProducing(self) -> None:  # noqa: N802
        self._flowing = self._flowing or asyncio.Event()

    def resumeProducing(self) -> None:  # noqa: N802
        if self._flowing:
            self._flowing.set()
            self._flowing = None

    stopProducing = resumeProducing  # noqa: N815

    async def drained(self) -> None:
        if self._flowing:
            await self._flowing.wait()


class Wire(Backpressure):
    """Writes ready-made frames. All that one turn of the loop has for a socket goes in one system call."""

    _unflushed: ClassVar[list["Wire"]] = []

    def __init__(self, protocol: "Socket") -> None:
        super().__init__()
        self._protocol = protocol
        self._transport = protocol.transport
        self._frames: list[bytes] = []
        self._size = 0
        self._transport.unregisterProducer()  # The HTTP channel that this connection began as.
        self._transport.registerProducer(self, True)
        self._transport.setTcpNoDelay(True)

    @property
    def backlog(self) -> int:
        transport = self._transport
        buffered: int = len(transport.dataBuffer) - transport.offset + transport._tempDataLen
        return self._size + buffered

    async def drained(self) -> None:
        self.flush()
        await super().drained()

    def write(self, frames: bytes) -> None:
        if not self._frames:
            if not Wire._unflushed:
                asyncio.get_running_loop().call_soon(Wire._flush_all)
            Wire._unflushed.append(self)
        self._frames.append(frames)
        self._size += len(frames)

    def flush(self) -> None:
        data = b"".join(self._frames)
        self._frames.clear()
        self._size = 0
        if not data or self._protocol.state != self._protocol.STATE_OPEN:
            return
        sent = 0
        if not self.backlog:
            # Twisted would wait for the reactor to say that the socket is writable. It nearly always is.
            with suppress(OSError):
                sent = self._transport.socket.send(data)
        if sent < len(data):
            self._transport.write(data[sent:])

    @staticmethod
    def _flush_all() -> None:
        wires, Wire._unflushed = Wire._unflushed, []
        for wire in wires:
            wire.flush()


class Socket(WebSocketProtocol):  # type: ignore[misc]
    """Stops reading from the network while the application is behind."""

    wire: Wire | None = None
    _queued_bytes = 0
    _is_paused = False

    def onMessage(self, payload: bytes, isBinary: bool) -> None:  # noqa: N802, N803
        # Handed on as bytes either way: the JSON parser would only encode the text again.
        self.application_queue.put_nowait({"type": "websocket.receive", "bytes": payload})
        self._queued_bytes += len(payload) + KIB
        if self._queued_bytes > MAX_QUEUED_BYTES and not self._is_paused:
            self._is_paused = True
            self.transport.pauseProducing()

    async def receive(self) -> Any:
        message = await self.application_queue.get()
        if "bytes" in message:
            self._queued_bytes -= len(message["bytes"]) + KIB
            if self._is_paused and not self._queued_bytes:
                self._is_paused = False
                self.transport.resumeProducing()
        return message

    def serverClose(self, code: int | None = None) -> None:  # noqa: N802
        if self.wire:
            self.wire.flush()
        # Autobahn's public method knows none of the codes from 1001 to 2999.
        self.sendCloseFrame(code=code or 1000, isReply=False)


class Request(WebRequest):  # type: ignore[misc]
    """Keeps no more of a body than the limit, where Twisted would spool any amount to disk."""

    _received = 0
    backpressure: Backpressure | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)

    def handleContentChunk(self, data: bytes) -> None:  # noqa: N802
        self._received += len(data)
        if self._received <= MAX_FRAME_BYTES:
            super().handleContentChunk(data)
        elif self._received > 4 * MAX_FRAME_BYTES:
            # Until here the rest was read and dropped: most clients send all before they read the answer.
            self.transport.abortConnection()

    def process(self) -> None:
        if self._received <= MAX_FRAME_BYTES:
            super().process()
            return
        headers = [(b"Content-Type", b"application/json")]
        self.handle_reply({"type": "http.response.start", "status": 413, "headers": headers})
        self.handle_reply({"type": "http.response.body", "body": msgspec.json.encode(TOO_LARGE)})

    @property
    def is_open(self) -> bool:
        return not (self.finished or self._disconnected)

    async def drained(self) -> None:
        if self.is_open and not self.backpressure:
            self.backpressure = Backpressure()
            self.registerProducer(self.backpressure, True)
        if self.backpressure:
            await self.backpressure.drained()

    def connectionLost(self, reason: Any) -> None:  # noqa: N802
        if self.backpressure:
            self.backpressure.stopProducing()
        super().connectionLost(reason)

    def finish(self) -> None:
        if self.backpressure:
            self.unregisterProducer()
        super().finish()


class Server(server.Server):  # type: ignore[misc]
    def __init__(self, application: Application, listener: socket.socket) -> None:
        super().__init__(
            application,
            endpoints=["adopted"],
            signal_handlers=False,
            request_buffer_size=MIB,
            websocket_timeout=-1,
            websocket_handshake_timeout=20,
            websocket_max_message_size=MAX_FRAME_BYTES,
            websocket_max_frame_size=MAX_FRAME_BYTES,
        )
        self.endpoints: list[str] = []
        self._listener = listener
        self._is_stopping = False

    def serve(self, on_start: Callable[[], None], before_stop: Callable[[], Awaitable[None]]) -> None:
        """Returns once SIGINT or SIGTERM has stopped the server."""
        self.ready_callable = partial(reactor.callWhenRunning, reactor.callLater, 0, self._start, on_start)
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            server.twisted_loop.add_signal_handler(signal_number, lambda: spawn(self._stop(before_stop)))
        self.run()

    def create_application(self, protocol: Any, scope: Scope) -> asyncio.Queue[Any]:
        queue: asyncio.Queue[Any] = asyncio.Queue()
        scope["asgi"] = {"version": "3.0"}
        receive = queue.get
        if isinstance(protocol, Socket):
            protocol.wire = Wire(protocol)
            scope["extensions"] = {WIRE_EXTENSION: {"wire": protocol.wire}}
            receive = protocol.receive
        instance = self.application(scope, receive, partial(self.handle_reply, protocol))
        self.connections[protocol]["application_instance"] = asyncio.ensure_future(instance)
        return queue

    async def handle_reply(self, protocol: Any, message: Scope) -> None:
        await super().handle_reply(protocol, message)
        if message.get("more_body"):
            await protocol.drained()

    def kill_all_applications(self) -> None:
        """`_stop` has seen to them."""

    def _start(self, on_start: Callable[[], None]) -> None:
        self.ws_factory.protocol = Socket
        self.ws_factory.setProtocolOptions(failByDrop=False)
        build_channel = self.http_factory.buildProtocol

        def build(address: Any) -> Any:
            channel = build_channel(address)
            channel.requestFactory = Request
            return channel

        self.http_factory.buildProtocol = build
        # Accepted connections inherit this. Without it a response in two writes waits 40 ms for an ack.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._listener.setblocking(False)
        self._port = reactor.adoptStreamPort(
            self._listener.fileno(), self._listener.family, self.http_factory
        )
        self._listener.close()
        on_start()

    async def _stop(self, before_stop: Callable[[], Awaitable[None]]) -> None:
        if self._is_stopping:
            return
        self._is_stopping = True
        await before_stop()
        self._port.stopListening()
        running = []
        for protocol, details in list(self.connections.items()):
            if instance := details.get("application_instance"):
                running.append(instance)
                if isinstance(protocol, Socket) and protocol.state == protocol.STATE_OPEN:
                    protocol.serverClose(SERVICE_RESTART)
                elif isinstance(protocol, Request) and protocol.backpressure and protocol.is_open:
                    protocol.loseConnection()
        if running:
            await asyncio.wait(running, timeout=STOP_SECONDS)
        self.stop()
