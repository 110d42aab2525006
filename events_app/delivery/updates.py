"""Positions in a stream, and the updates that lead from one to another."""

from collections.abc import Callable

from msgspec import Struct

from events_app import log, sql
from events_app.clock import now_ms
from events_app.log import Entries, Entry, entry_of
from events_app.types import session_events as events
from events_app.types.messages import Draft
from events_app.types.session_events import Envelope, TransientEvent

# Reads the open drafts, without their text, out of a stream's state.
DraftLister = Callable[[str], list[Draft]]


class Position(Struct, array_like=True, frozen=True):
    seq: int
    # Known only at the stream's head.
    revision: int | None = None
    draft_lengths: dict[str, int] = {}


class Update(Struct, array_like=True, frozen=True):
    stream_id: str
    entries: Entries
    # None if the stream is gone.
    position: Position | None

    def follows(self, position: Position) -> bool:
        """For the update of one commit: whether it starts at that position."""
        if self.position is None:
            return True
        return position.revision is not None and self.position.revision == position.revision + 1

    def is_past(self, position: Position) -> bool:
        return self.position is None or (self.position.revision or 0) > (position.revision or 0)


def transient(stream_id: str, event: TransientEvent) -> Entry:
    return entry_of(Envelope(session_id=stream_id, timestamp=now_ms(), type=event.type, payload=event))


def deletion(stream_id: str) -> Update:
    return Update(stream_id, [transient(stream_id, events.SessionDeleted())], None)


def read_after(stream_id: str, position: Position, list_drafts: DraftLister) -> Update:
    """The next page of the log and, if that reaches the head, the rest of the text now streaming."""
    with sql.consistent_read():
        stream = log.streams([stream_id]).get(stream_id)
        if stream is None:
            return deletion(stream_id)
        entries: Entries = log.run(stream_id, position.seq) if position.seq < stream.head_seq else []
        seq = position.seq + len(entries)
        if seq < stream.head_seq:
            return Update(stream_id, entries, Position(seq, None, position.draft_lengths))

        lengths, deltas = {}, []
        for draft in list_drafts(stream.state):
            known = position.draft_lengths.get(draft.message_id, 0)
            rest = log.draft_text(stream_id, draft.message_id, known)
            lengths[draft.message_id] = known + len(rest)
            if rest:
                kind = events.TextDelta if draft.role == "assistant" else events.ThinkingDelta
                delta = kind(
                    draft.message_id, known, rest, draft.turn_id, draft.response_id, draft.parent_tool_use_id
                )
                deltas.append(transient(stream_id, delta))
        return Update(
            stream_id, [*entries, *deltas] if deltas else entries, Position(seq, stream.revision, lengths)
        )
