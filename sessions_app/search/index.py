"""Keeping a session's passages true to its messages. All but `purge` join the caller's transaction."""

from collections.abc import Iterable, Iterator

from django.db import transaction
from django.db.models import Max

from events_app import log, sql
from events_app.types.messages import Message
from sessions_app.search import changes, engines, passages
from sessions_app.search.models import WAITING, Passage, Progress, Residue, Sketch
from sessions_app.search.words import searchable
from sessions_app.store import reading
from sessions_app.store.records import StoredRecords
from sessions_app.store.rows import MESSAGES, decode_message

PASSAGES, PROGRESS, SKETCHES = (model._meta.db_table for model in (Passage, Progress, Sketch))

# A passage joins the newer text after it once that has a third of its size.
_MERGE_RATIO = 3
_MAX_MERGED = 6


def advance(session_id: str, budget: int) -> bool:
    """Indexes about `budget` bytes of the session's new messages. Returns whether that was all."""
    engines.lock(session_id)
    found = sql.fetch(
        f"SELECT s.head_seq, COALESCE(p.seq, 0) FROM {log.STREAMS} s"
        f" LEFT JOIN {PROGRESS} p ON p.session_id = s.id WHERE s.id = %s",
        session_id,
    )
    if not found or found[0][0] <= found[0][1]:
        return True
    head, done = map(int, found[0])
    new = reading.page(session_id, done, budget=budget)
    reached = min(head, _last_event_before_next(session_id, new.next_position)) if new.next_position else head

    rewritten = -1
    for position in sorted(_changed(session_id, done, reached)):
        if position > rewritten:
            rewritten = _rewrite(session_id, position)
    if fresh := [one for one in map(decode_message, new.bodies) if (one.position or 0) <= reached]:
        _append(session_id, fresh)
    sql.execute(
        f"INSERT INTO {PROGRESS} (session_id, seq) VALUES (%s, %s)"
        " ON CONFLICT (session_id) DO UPDATE SET seq = excluded.seq",
        session_id,
        reached,
    )
    return reached == head


@transaction.atomic
def erase_message(session_id: str, message_id: str) -> None:
    """It does not matter whether the message's row has been changed yet. `purge` must follow the commit."""
    engines.lock(session_id)
    # The index may not know yet that the message has left the queue.
    _rewrite(session_id, WAITING, without=message_id)
    message = StoredRecords(session_id).message(message_id)
    indexed = Progress.objects.filter(session_id=session_id)
    if message and message.position and indexed.filter(seq__gte=message.position).exists():
        _rewrite(session_id, message.position, without=message_id)
    Residue.objects.create()


@transaction.atomic
def erase_session(session_id: str) -> None:
    """If the session goes on to exist, it is indexed anew. `purge` must follow the commit."""
    engines.lock(session_id)
    Passage.objects.filter(session_id=session_id).delete()
    Progress.objects.filter(session_id=session_id).delete()
    Residue.objects.create()


def purge() -> None:
    """Takes erased words out of the index's own pages. It costs as much for one erasure as for many."""
    if newest := Residue.objects.aggregate(newest=Max("pk"))["newest"]:
        engines.drop_deleted_words()
        Residue.objects.filter(pk__lte=newest).delete()


def _last_event_before_next(session_id: str, position: int) -> int:
    """A call's result mostly comes before the next message. Passing over it now saves a rewrite."""
    [(following,)] = sql.fetch(
        f"SELECT MIN(position) FROM {MESSAGES} WHERE session_id = %s AND position > %s", session_id, position
    )
    return int(following) - 1 if following else position


def _changed(session_id: str, done: int, reached: int) -> set[int]:
    """The positions, already indexed, whose messages these events have changed."""
    if not done:
        return {WAITING}
    found = sql.fetch(
        f"SELECT {changes.position()} FROM {log.EVENTS}"
        f" WHERE stream_id = %s AND seq > %s AND seq <= %s AND type IN {changes.TYPES}",
        *(session_id, done, reached),
    )
    return {position for (position,) in found if position <= done}


def _rewrite(session_id: str, position: int, without: str | None = None) -> int:
    """Makes the passage at that position anew. Returns the position at which it ends."""
    following = sql.fetch(
        f'SELECT "first", "last" FROM {PASSAGES} WHERE session_id = %s AND "last" >= %s'
        ' ORDER BY "last" LIMIT 1',
        *(session_id, position),
    )
    first, last = following[0] if following and following[0][0] <= position else (position, position)
    _replace(
        session_id, first, last, (one for one in _messages(session_id, first, last) if one.id != without)
    )
    return last


def _append(session_id: str, fresh: list[Message]) -> None:
    """Small passages merge as they grow, so a message is rewritten a few times, not for each later one."""
    tail = sql.fetch(
        f'SELECT "first", "last", LENGTH(text) FROM {PASSAGES}'
        ' WHERE session_id = %s AND "last" > %s ORDER BY "last" DESC LIMIT %s',
        *(session_id, WAITING, _MAX_MERGED),
    )
    start, size = None, sum(len(searchable(message)) for message in fresh)
    for first, _, length in tail:
        if length > size * _MERGE_RATIO or size + length > passages.PASSAGE_CHARS:
            break
        size, start = size + length, first
    if start is None:
        _store(session_id, fresh)
    else:
        end = tail[0][1]
        _replace(session_id, start, end, [*_messages(session_id, start, end), *fresh])


def _replace(session_id: str, first: int, last: int, messages: Iterable[Message]) -> None:
    sql.execute(
        f'DELETE FROM {PASSAGES} WHERE session_id = %s AND "last" BETWEEN %s AND %s', session_id, first, last
    )
    _store(session_id, messages)


def _store(session_id: str, messages: Iterable[Message]) -> None:
    for row, word_order, word_lines in passages.cut(session_id, messages):
        sql.insert(PASSAGES, [row])
        sql.execute(
            f"INSERT INTO {SKETCHES} (passage_id, word_order, word_lines)"
            f' SELECT id, %s, %s FROM {PASSAGES} WHERE session_id = %s AND "last" = %s'
            ' ORDER BY "first", id DESC LIMIT 1',
            *(word_order, word_lines, session_id, row.last),
        )


def _messages(session_id: str, first: int, last: int) -> Iterator[Message]:
    bodies = f"SELECT body FROM {MESSAGES} WHERE session_id = %s AND position"
    if first == WAITING:
        found = sql.fetch(f"{bodies} IS NULL ORDER BY id", session_id)
    else:
        found = sql.fetch(f"{bodies} BETWEEN %s AND %s ORDER BY position", session_id, first, last)
    return (decode_message(body) for (body,) in found)
