"""Folds a session's stored log anew, in bounded memory, and notes what is wrong with the log itself."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec

from events_app.log import decode_envelope
from events_app.models import Event
from events_app.types import session_events as events
from events_app.types.messages import Message
from events_app.types.session_events import Envelope
from sessions_app.rules import fold
from sessions_app.rules.records import Changes, NoRecords, event_key
from sessions_app.rules.state import SessionState
from sessions_app.store import rows

ROWS_AT_ONCE = 100

_BLOB_URL = re.compile(r'"url":"/api/sessions/[^/"]+/blobs/([^/"]+)/"')


class BrokenLog(Exception):
    """The log cannot be folded, so nothing may be rebuilt from it."""


def blob_ids_in(body: str) -> list[str]:
    return _BLOB_URL.findall(body)


class Replay(NoRecords):
    """What the projections should be. The messages are in a scratch database, which spills to disk."""

    state: SessionState

    def __init__(self, session_id: str, scratch: sqlite3.Connection) -> None:
        self.session_id = session_id
        self.usage: list[rows.UsageRow] = []
        self.blob_ids: set[str] = set()
        # Faults of the log that do not keep it from being folded.
        self.flaws: list[str] = []
        self._scratch = scratch
        scratch.execute("CREATE TABLE message (id TEXT PRIMARY KEY, body BLOB)")

    def message(self, message_id: str) -> Message | None:  # type: ignore[override]
        found = self._scratch.execute("SELECT body FROM message WHERE id = ?", [message_id]).fetchone()
        return rows.decode_message(found[0]) if found else None

    def message_ids(self) -> set[str]:
        return {message_id for (message_id,) in self._scratch.execute("SELECT id FROM message")}

    def run(self) -> None:
        stored = Event.objects.filter(stream_id=self.session_id).order_by("seq")
        columns = stored.values_list("seq", "timestamp", "type", "key", "body")
        changes, seq = Changes(self), 0
        for seq, (stored_seq, timestamp, kind, key, body) in enumerate(columns.iterator(ROWS_AT_ONCE), 1):
            if stored_seq != seq:
                raise BrokenLog(f"the log has a hole: event {stored_seq} stands where {seq} should")
            try:
                envelope = decode_envelope(body)
                self._fold(envelope, changes, seq)
            except (msgspec.DecodeError, LookupError, ValueError, AssertionError) as error:
                raise BrokenLog(f"event {seq} cannot be folded ({type(error).__name__})") from None
            told = (envelope.session_id, envelope.seq, envelope.timestamp, envelope.type)
            if told != (self.session_id, seq, timestamp, kind) or key != event_key(envelope.payload):
                self.flaws.append(f"event {seq} disagrees with its columns")
            self.blob_ids.update(blob_ids_in(body))
            if seq % ROWS_AT_ONCE == 0:
                self._spill(changes)
                changes = Changes(self)
        if not seq:
            raise BrokenLog("the log is empty")
        self._spill(changes)

    def _fold(self, envelope: Envelope, changes: Changes, seq: int) -> None:
        if isinstance(envelope.payload, events.TransientEvent):
            raise ValueError
        if seq == 1:
            self.state = fold.initial_state(envelope)
        elif envelope.timestamp <= self.state.timestamp:
            self.flaws.append(f"the timestamp of event {seq} does not rise")
        fold.apply(self.state, changes, envelope)
        if usage := rows.usage_row(envelope):
            self.usage.append(usage)

    def _spill(self, changes: Changes) -> None:
        for message_id, message in changes.messages.items():
            if message:
                row = (message_id, msgspec.json.encode(message))
                self._scratch.execute("INSERT OR REPLACE INTO message VALUES (?, ?)", row)
            else:
                self._scratch.execute("DELETE FROM message WHERE id = ?", [message_id])


@contextmanager
def replayed(session_id: str) -> Iterator[Replay]:
    """To be called in a consistent read, or under the session's lock."""
    # An empty name gives a private file that no folder lists.
    with closing(sqlite3.connect("")) as scratch:
        replay = Replay(session_id, scratch)
        replay.run()
        yield replay
