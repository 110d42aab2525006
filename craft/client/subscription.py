"""A session's events as an async iterator: each once, in order, whatever happens to the connection."""

import asyncio
from collections import deque
from typing import Self

from msgspec.structs import replace

from craft.client.feed import Feed, payload_of
from craft.client.link import Link
from craft.client.wire import EventHead
from events_app.types.base import JsonObject
from events_app.types.calls import Subscribed
from events_app.types.limits import MIB
from events_app.types.session_events import (
    Complete,
    Completion,
    Envelope,
    SessionDeleted,
    SessionEvent,
    TextDelta,
    TextDiscard,
    ThinkingDelta,
)
from events_app.types.sessions import Snapshot

# Further behind than this, a reader lets go of the stream and catches up from the log later.
MAX_UNREAD_BYTES = 8 * MIB


class Subscription(Feed):
    """Yields envelopes, and a snapshot if one was asked for or the server had to reset the cursor.

    Deltas never overlap, so they can simply be appended. It ends when the session is deleted.
    """

    def __init__(
        self,
        link: Link,
        session_id: str,
        options: JsonObject,
        cursor: tuple[int | None, int | None],
        snapshot: bool,
    ) -> None:
        super().__init__(link, session_id, options)
        self.seq, self.timestamp = cursor
        self.head_seq = -1
        self._wants_snapshot = snapshot
        self._unread: deque[tuple[Envelope | Snapshot, int]] = deque()
        self._unread_bytes = 0
        self._is_paused = False
        self._changed = asyncio.Event()
        self._end: Exception | None = None
        # How much of each open text was yielded, and which of them end with the turn.
        self._lengths: dict[str, int] = {}
        self._top_level: set[str] = set()

    async def __aenter__(self) -> Self:
        await self._link.ready()
        if self.session_id in self._link.listeners:
            raise RuntimeError("This client already follows that session. Use a second client.")
        self.attach()
        try:
            while self.head_seq < 0:
                await self._change()
        except BaseException:
            self.detach()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self.on_failure(StopAsyncIteration())

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Envelope | Snapshot:
        while not self._unread:
            if self._is_paused and not self._end:
                self._is_paused = False
                self.attach()
            await self._change()
        item, size = self._unread.popleft()
        self._unread_bytes -= size
        return item

    def on_subscribed(self, subscribed: Subscribed) -> None:
        super().on_subscribed(subscribed)
        self.head_seq = subscribed.head_seq
        self._changed.set()

    def on_failure(self, error: Exception) -> None:
        self._end = self._end or error
        self.detach()
        self._changed.set()

    def take_snapshot(self, snapshot: Snapshot) -> None:
        self._lengths = {draft.message_id: len(draft.text) for draft in snapshot.drafts}
        self._top_level = {draft.message_id for draft in snapshot.drafts if not draft.parent_tool_use_id}
        self._add(snapshot, 0)

    def take_event(self, head: EventHead) -> None:
        payload = payload_of(head)
        match payload:
            case TextDelta() | ThinkingDelta():
                payload = self._without_overlap(payload)
            case Completion() | TextDiscard():
                self._forget(payload.message_id)
            case Complete():
                # A discard is not logged, so one that happened during a gap shows only now.
                for message_id in list(self._top_level):
                    self._forget(message_id)
                    self._add_event(head, None, TextDiscard(message_id))
            case _:
                pass
        if payload:
            self._add_event(head, head.seq, payload)
        if isinstance(payload, SessionDeleted):
            self.on_failure(StopAsyncIteration())
        elif self._unread_bytes > MAX_UNREAD_BYTES:
            self._is_paused = True
            self.detach()

    def _without_overlap(self, delta: TextDelta | ThinkingDelta) -> SessionEvent | None:
        known = self._lengths.get(delta.message_id, 0)
        end = delta.offset + len(delta.delta)
        if end <= known:
            return None
        self._lengths[delta.message_id] = end
        if not delta.parent_tool_use_id:
            self._top_level.add(delta.message_id)
        if delta.offset < known:
            delta = replace(delta, offset=known, delta=delta.delta[known - delta.offset :])
        return delta

    def _forget(self, message_id: str) -> None:
        self._lengths.pop(message_id, None)
        self._top_level.discard(message_id)

    def _add_event(self, head: EventHead, seq: int | None, payload: SessionEvent) -> None:
        envelope = Envelope(
            session_id=head.session_id, seq=seq, timestamp=head.timestamp, type=payload.type, payload=payload
        )
        self._add(envelope, len(head.payload))

    def _add(self, item: Envelope | Snapshot, size: int) -> None:
        self._unread.append((item, size))
        self._unread_bytes += size
        self._changed.set()

    async def _change(self) -> None:
        if self._end:
            raise self._end
        self._changed.clear()
        await self._changed.wait()
