"""Notifications on their way out. Each form is built once, however many subscribers get it."""

import struct
from typing import Any

import msgspec

from events_app.log import Entries, Entry, joined

EVENT = "session/event"


def websocket_frame(message: bytes) -> bytes:
    """A final, unmasked text frame (RFC 6455, section 5.2): the same bytes suit every socket."""
    size = len(message)
    if size < 126:
        return struct.pack("!BB", 0x81, size) + message
    if size < 65_536:
        return struct.pack("!BBH", 0x81, 126, size) + message
    return struct.pack("!BBQ", 0x81, 127, size) + message


class Packet:
    __slots__ = ("_frames", "_server_sent", "entries", "method")

    def __init__(self, entries: Entries, method: str = EVENT) -> None:
        self.entries = entries
        self.method = method
        self._frames: dict[bool, bytes] = {}
        self._server_sent = b""

    @classmethod
    def of(cls, method: str, params: Any, seq: int | None = None, timestamp: int = 0) -> "Packet":
        return cls([Entry(seq, timestamp, method, msgspec.json.encode(params).decode())], method)

    def messages(self, batch: bool) -> list[str]:
        """JSON-RPC notifications or, for a subscriber that takes batches, one array of them."""
        head = f'{{"jsonrpc":"2.0","method":"{self.method}","params":'
        if batch and len(self.entries) > 1:
            return [f"[{head}{joined(self.entries, '},' + head)}}}]"]
        return [f"{head}{body}}}" for body in joined(self.entries, "\n").split("\n")]

    def frames(self, batch: bool) -> bytes:
        if batch not in self._frames:
            self._frames[batch] = b"".join([websocket_frame(text.encode()) for text in self.messages(batch)])
        return self._frames[batch]

    def server_sent_events(self) -> bytes:
        if not self._server_sent:
            self._server_sent = "".join(
                (f"id: {entry.seq}:{entry.timestamp}\n" if entry.seq else "")
                + f"event: {self.method}\ndata: {entry.body}\n\n"
                for entry in self.entries
            ).encode()
        return self._server_sent
