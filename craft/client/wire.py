"""JSON-RPC frames, decoded only as far as routing needs."""

import json
from typing import Any

import msgspec
from msgspec import Raw, Struct

from events_app.types.base import JsonObject
from events_app.types.codec import parse_json
from events_app.types.limits import MAX_FRAME_BYTES, MAX_NESTING, MIB
from events_app.types.refusals import Refusal

_NULL = Raw(b"null")


class RpcError(Struct):
    message: str
    data: JsonObject = {}

    def refusal(self) -> Refusal:
        refusal = Refusal(self.data.pop("code", "internal_error"), self.message)
        refusal.details = self.data
        return refusal


class Incoming(Struct):
    """A reply, or a notification."""

    id: int | None = None
    result: Raw = _NULL
    error: RpcError | None = None
    method: str | None = None
    params: Raw = _NULL


class EventHead(Struct, rename="camel"):
    """An envelope whose payload is decoded only if someone wants it."""

    session_id: str
    timestamp: int
    type: str
    payload: Raw
    seq: int | None = None


decode_frame = msgspec.json.Decoder[Incoming | list[Incoming]](Incoming | list[Incoming]).decode
decode_event_head = msgspec.json.Decoder(EventHead).decode


def encode(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        # Half a surrogate pair has no UTF-8. As an escape it reaches the server, which has a rule for it.
        return json.dumps(msgspec.to_builtins(value)).encode()


def encode_request(request_id: int, method: str, params: Any) -> bytes:
    """Refuses what the server could not parse, because that refusal could not name its request."""
    frame = encode({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
    if len(frame) > MAX_FRAME_BYTES:
        raise Refusal("too_large", f"A request may hold {MAX_FRAME_BYTES // MIB} MiB at most.")
    if frame.count(b"{") + frame.count(b"[") > MAX_NESTING:
        parse_json(frame)
    return frame
