"""Reading and appending a stream's rows."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import starmap

import msgspec
from django.db import transaction

from events_app import sql
from events_app.models import DraftPiece, Erasure, Event, Stream
from events_app.types.limits import MIB
from events_app.types.session_events import Envelope

STREAMS, EVENTS, PIECES = (model._meta.db_table for model in (Stream, Event, DraftPiece))

PAGE_EVENTS = 2_000
PAGE_BYTES = MIB

decode_envelope = msgspec.json.Decoder(Envelope).decode


class Entry(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """An event as it travels: its JSON, and the little that delivery needs to know of it."""

    seq: int | None
    timestamp: int
    type: str
    body: str


def entry_of(envelope: Envelope) -> Entry:
    return Entry(envelope.seq, envelope.timestamp, envelope.type, msgspec.json.encode(envelope).decode())


class StreamRow(msgspec.Struct, gc=False):
    id: str
    head_seq: int
    revision: int
    due_at: int | None
    state: str


class EventRow(msgspec.Struct, gc=False):
    stream_id: str
    seq: int
    timestamp: int
    type: str
    key: str | None
    size: int
    body: str


class PieceRow(msgspec.Struct, gc=False):
    stream_id: str
    message_id: str
    start: int
    text: str


def streams(ids: Collection[str], *, lock: bool = False) -> dict[str, StreamRow]:
    """Locks are taken in id order, so that two writers never wait for each other in a circle."""
    listing, param = sql.among(ids)
    locking = "ORDER BY id FOR NO KEY UPDATE" if lock and sql.is_postgres() else ""
    found = sql.fetch(
        f"SELECT id, head_seq, revision, due_at, state FROM {STREAMS} WHERE id IN {listing} {locking}", param
    )
    return {row[0]: StreamRow(*row) for row in found}


def revisions(ids: Collection[str]) -> dict[str, int]:
    listing, param = sql.among(ids)
    return dict(sql.fetch(f"SELECT id, revision FROM {STREAMS} WHERE id IN {listing}", param))


def append(heads: list[StreamRow], events: list[EventRow], pieces: list[PieceRow]) -> None:
    sql.insert(STREAMS, heads, replace_on=["id"])
    sql.insert(EVENTS, events)
    sql.insert(PIECES, pieces)


def page(stream_id: str, after_seq: int, limit: int = PAGE_EVENTS) -> list[Entry]:
    """The next events: `limit` at most, and about a mebibyte at most unless one alone is larger."""
    span = f"FROM {EVENTS} WHERE stream_id = %s AND seq > %s AND seq <= %s"
    while limit > 1:
        [(count, size)] = sql.fetch(
            f"SELECT COUNT(*), SUM(size) {span}", stream_id, after_seq, after_seq + limit
        )
        # No more than were measured: others may be appended before they are read.
        limit = count
        if not count or size <= PAGE_BYTES:
            break
        limit = max(1, count * PAGE_BYTES * 9 // (size * 10))
    rows = sql.fetch(
        f"SELECT seq, timestamp, type, body {span} ORDER BY seq", stream_id, after_seq, after_seq + limit
    )
    return list(starmap(Entry, rows))


def entries(stream_id: str, after_seq: int = 0) -> Iterator[Entry]:
    """The whole log, a page in memory at a time."""
    while found := page(stream_id, after_seq):
        yield from found
        after_seq += len(found)


def timestamp_of(stream_id: str, seq: int) -> int | None:
    found = sql.fetch(f"SELECT timestamp FROM {EVENTS} WHERE stream_id = %s AND seq = %s", stream_id, seq)
    return found[0][0] if found else None


def first_with_key(stream_id: str, key: str) -> Envelope | None:
    found = sql.fetch(
        f'SELECT body FROM {EVENTS} WHERE stream_id = %s AND "key" = %s ORDER BY seq LIMIT 1', stream_id, key
    )
    return decode_envelope(found[0][0]) if found else None


def draft_text(stream_id: str, message_id: str, start: int = 0) -> str:
    """`start` must lie between two pieces, as every length that a commit has left does."""
    found = sql.fetch(
        f"SELECT text FROM {PIECES} WHERE stream_id = %s AND message_id = %s AND start >= %s ORDER BY start",
        stream_id,
        message_id,
        start,
    )
    return "".join(text for (text,) in found)


def drop_draft(stream_id: str, message_id: str) -> None:
    sql.execute(f"DELETE FROM {PIECES} WHERE stream_id = %s AND message_id = %s", stream_id, message_id)


@contextmanager
def erasure(stream_id: str, workspace_id: str, actor: str, message_id: str = "") -> Iterator[None]:
    """The one place where logged events can be changed or deleted. It leaves an audit record."""
    with transaction.atomic():
        record = Erasure.objects.create(
            stream_id=stream_id, workspace_id=workspace_id, actor=actor, message_id=message_id
        )
        yield
        Erasure.objects.filter(pk=record.pk).update(is_open=False)
