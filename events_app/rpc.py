"""JSON-RPC 2.0 over a Channels WebSocket consumer, with backpressure on what a client sends."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import msgspec
from channels.generic.websocket import AsyncWebsocketConsumer

from events_app.database import refusal_for
from events_app.delivery.outlets import SocketOutlet, outlet_for
from events_app.types.base import JsonObject
from events_app.types.codec import parse_json
from events_app.types.limits import MAX_UNREAD_BYTES, MAX_WRITE_BYTES_IN_FLIGHT, MAX_WRITES_IN_FLIGHT
from events_app.types.refusals import Refusal

_RPC_CODES = {
    "invalid_json": -32700,
    "invalid_request": -32600,
    "too_deep": -32600,
    "unknown_method": -32601,
    "invalid_params": -32602,
    "invalid_event": -32602,
    "internal_error": -32603,
}
_APPLICATION_ERROR = -32000
_TRY_AGAIN_LATER = 1013


class Then(NamedTuple):
    """A result, and what to start once the client has it."""

    result: Any
    start: Callable[[], object]


class JsonRpcConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    """Takes requests in order. A method that returns a future is answered later, and holds up no other."""

    methods: ClassVar[dict[str, Callable[[Any, JsonObject], Awaitable[Any]]]]
    outlet: SocketOutlet

    async def __call__(
        self, scope: JsonObject, receive: Callable[[], Awaitable[JsonObject]], send: Any
    ) -> None:
        # Channels' own loop costs a task and a thread hop per message, and a layer channel per socket.
        self.scope, self.base_send = scope, send
        self._in_flight: set[asyncio.Future[Any]] = set()
        self._bytes_in_flight = 0
        await receive()
        try:
            if not await self.admit():
                await self.close()
                return
        except Refusal as refusal:
            # A refused handshake would tell the client that its token is bad, and a browser nothing at all.
            await self.accept()
            await self.close(_TRY_AGAIN_LATER, refusal.message)
            return
        self.outlet = outlet_for(scope, send)
        try:
            self.opened()
            while (message := await receive())["type"] == "websocket.receive":
                await self._take(message.get("text") or message.get("bytes") or "")
        finally:
            self.outlet.dispose()
            await self.closed()
            await self.earlier_writes()  # A server that is stopping waits for this.

    async def admit(self) -> bool:
        """Accepts the socket, returns false, or raises a refusal that may pass."""
        raise NotImplementedError

    def opened(self) -> None:
        raise NotImplementedError

    async def closed(self) -> None:
        raise NotImplementedError

    async def earlier_writes(self) -> None:
        """Lets a method see the effect of every request before it."""
        if self._in_flight:
            await asyncio.wait(self._in_flight)

    async def _take(self, frame: str | bytes) -> None:
        if self.outlet.backlog > MAX_UNREAD_BYTES:
            await self.outlet.drained()
        if len(self._in_flight) >= MAX_WRITES_IN_FLIGHT or self._bytes_in_flight > MAX_WRITE_BYTES_IN_FLIGHT:
            await self.earlier_writes()

        request_id: object = None
        try:
            request = parse_json(frame)
            if isinstance(request, dict) and isinstance(request.get("id"), str | int | float):
                request_id = request["id"]
            name, params = _call_in(request)
            request_id = request_id if "id" in request else msgspec.UNSET
            if name not in self.methods:
                raise Refusal(
                    "unknown_method", f"There is no such method. There are: {', '.join(self.methods)}."
                )
            result = await self.methods[name](self, params)
        except Exception as error:
            self._refuse(request_id, error)
            return

        if isinstance(result, asyncio.Future):
            self._in_flight.add(result)
            self._bytes_in_flight += len(frame)
            result.add_done_callback(partial(self._finish, request_id, len(frame)))
        elif isinstance(result, Then):
            self._reply(request_id, "result", result.result)
            result.start()
        else:
            self._reply(request_id, "result", result)

    def _finish(self, request_id: object, size: int, outcome: asyncio.Future[Any]) -> None:
        self._in_flight.discard(outcome)
        self._bytes_in_flight -= size
        if error := outcome.exception():
            self._refuse(request_id, error)
        else:
            self._reply(request_id, "result", outcome.result())

    def _refuse(self, request_id: object, error: BaseException) -> None:
        refusal = refusal_for(error)
        code = _RPC_CODES.get(refusal.code, _APPLICATION_ERROR)
        data = {"code": refusal.code, **refusal.details}
        self._reply(request_id, "error", {"code": code, "message": refusal.message, "data": data})

    def _reply(self, request_id: object, member: str, value: Any) -> None:
        if request_id is not msgspec.UNSET:  # A request without an id wants no answer.
            self.outlet.send_message(msgspec.json.encode({"jsonrpc": "2.0", "id": request_id, member: value}))


def _call_in(request: Any) -> tuple[str, JsonObject]:
    if (
        not isinstance(request, dict)
        or request.get("jsonrpc") != "2.0"
        or not isinstance(request.get("method"), str)
    ):
        raise Refusal("invalid_request", 'A frame holds one object, with `"jsonrpc": "2.0"` and a `method`.')
    params = request.get("params", {})
    if not isinstance(params, dict):
        raise Refusal("invalid_params", "`params` must be an object.")
    return request["method"], params
