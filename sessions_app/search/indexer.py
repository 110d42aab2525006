"""Follows the log in the background, and yields to appends: it shares their process and, on SQLite, their lock."""

import asyncio
import time

from django.db import transaction

from events_app import log, sql
from events_app.database import in_thread
from sessions_app.search import index

TICK_SECONDS = 0.4
STEP_SECONDS = 0.02
# While more events a second than this are logged, by any process, it makes only one step in a while.
BURST_RATE = 200
BURST_STEP_SECONDS = 3
SWEEP_SECONDS = 15

# A set that keeps its order, so that no session waits for ever.
Due = dict[str, None]


async def follow_forever() -> None:
    due: Due = {}
    looked_to = previous = await in_thread(_newest_event)
    swept_at = stepped_at = float("-inf")
    while True:
        ticked_at = time.monotonic()
        await asyncio.sleep(TICK_SECONDS)
        newest, now = await in_thread(_newest_event), time.monotonic()
        is_burst = newest - previous > BURST_RATE * (now - ticked_at)
        before, previous = previous, newest
        if is_burst and now - stepped_at < BURST_STEP_SECONDS:
            continue

        # Event ids are only a hint: on PostgreSQL they commit out of order, and a rebuild logs nothing.
        if now - swept_at > SWEEP_SECONDS:
            due |= await in_thread(_all_behind)
            await in_thread(index.purge)
            swept_at = now
        elif newest != looked_to:
            # What is live goes before any backlog.
            due = await in_thread(_recently_active, looked_to) | due
        looked_to = before

        while due:
            started = time.monotonic()
            await in_thread(_step, due)
            stepped_at = time.monotonic()
            if is_burst or stepped_at - now > TICK_SECONDS:
                break
            await asyncio.sleep(stepped_at - started)


def catch_up() -> None:
    """Indexes all that is due, without a pause."""
    due = _all_behind()
    while due:
        _step(due)


def _step(due: Due) -> None:
    deadline = time.monotonic() + STEP_SECONDS
    # SQLite's commits are costly, so sessions share one. PostgreSQL's locks must not be held in pairs.
    with transaction.atomic():
        while due:
            session_id = next(iter(due))
            del due[session_id]
            if not index.advance(session_id):
                due[session_id] = None
            if sql.is_postgres() or time.monotonic() > deadline:
                break


def _newest_event() -> int:
    return sql.fetch(f"SELECT MAX(id) FROM {log.EVENTS}")[0][0] or 0


def _all_behind() -> Due:
    return _behind("")


def _recently_active(after_event: int) -> Due:
    return _behind(f"AND s.id IN (SELECT stream_id FROM {log.EVENTS} WHERE id > %s)", after_event)


def _behind(condition: str, *params: int) -> Due:
    found = sql.fetch(
        f"SELECT s.id FROM {log.STREAMS} s LEFT JOIN {index.PROGRESS} p ON p.session_id = s.id"
        f" WHERE s.head_seq > COALESCE(p.seq, 0) {condition}",
        *params,
    )
    return dict.fromkeys(session_id for (session_id,) in found)
