"""Follows the log, and yields to appends: it shares their process and, on SQLite, their lock."""

import asyncio
import time
from typing import NamedTuple

from events_app import log, sql
from events_app.database import in_thread
from events_app.types.limits import KIB
from sessions_app.search import engines, index

TICK_SECONDS = 0.4
SWEEP_SECONDS = 15
# A step that seems longer has been waiting, which earns no rest.
LONGEST_STEP_SECONDS = 0.08
# Events a second, logged by any process.
BURST_RATE = 500
BUSY_SHARE = 0.1


class Pace(NamedTuple):
    """A step is one transaction. The rest after it is `rest` times as long."""

    step_seconds: float
    step_bytes: int
    rest: int


IDLE = Pace(0.02, 128 * KIB, rest=1)
LIVE = Pace(0.003, 16 * KIB, rest=7)
BURST = LIVE._replace(rest=200)


class Due:
    """The sessions that the index is behind on. The dicts are sets that keep their order."""

    def __init__(self) -> None:
        self.live: dict[str, None] = {}
        self.backlog: dict[str, None] = {}

    def __bool__(self) -> bool:
        return bool(self.live or self.backlog)

    def take(self) -> str:
        """Live ones in turn, then the newest of the backlog, so that an import holds up nothing."""
        if not self.live:
            return self.backlog.popitem()[0]
        session_id = next(iter(self.live))
        del self.live[session_id]
        self.backlog.pop(session_id, None)
        return session_id


async def follow_forever() -> None:
    due = Due()
    looked_to = previous = await in_thread(_newest_event)
    ticked_at = stepped_at = time.monotonic()
    swept_at, took = float("-inf"), 0.0
    while True:
        await asyncio.sleep(ticked_at + TICK_SECONDS - time.monotonic())
        newest, now = await in_thread(_newest_event), time.monotonic()
        pace = _pace((newest - previous) / (now - ticked_at))
        before, previous, ticked_at = previous, newest, now
        next_tick = now + TICK_SECONDS
        if stepped_at + took * pace.rest > next_tick:
            continue

        # Event ids are only a hint: on PostgreSQL they commit out of order, and a rebuild logs nothing.
        if now - swept_at > SWEEP_SECONDS and pace is not BURST:
            due.backlog = await in_thread(_all_behind) | due.backlog
            await in_thread(index.purge)
            swept_at = now
        if newest != looked_to:
            due.live |= await in_thread(_recently_active, looked_to)
        looked_to = before

        while due and (rested_at := stepped_at + took * pace.rest) <= next_tick:
            began, serving = time.monotonic(), time.thread_time()
            await asyncio.sleep(rested_at - began)
            started = time.monotonic()
            await in_thread(_step, due, pace)
            stepped_at = time.monotonic()
            took = min(stepped_at - started, LONGEST_STEP_SECONDS)
            # Nothing is logged, but the event loop has readers to serve.
            if pace is IDLE and time.thread_time() - serving > BUSY_SHARE * (stepped_at - began):
                pace = LIVE


def catch_up() -> None:
    """Indexes all that is due, without a pause."""
    due = Due()
    due.backlog = _all_behind()
    while due:
        _step(due, IDLE)


def _pace(rate: float) -> Pace:
    return BURST if rate > BURST_RATE else LIVE if rate > 0 else IDLE


def _step(due: Due, pace: Pace) -> None:
    # SQLite's commits are costly, so sessions share one. PostgreSQL's locks must not be held in pairs.
    with engines.unsynced_transaction():
        deadline = time.monotonic() + pace.step_seconds
        while due:
            session_id = due.take()
            if not index.advance(session_id, pace.step_bytes):
                due.backlog[session_id] = None
            if sql.is_postgres() or time.monotonic() > deadline:
                break


def _newest_event() -> int:
    return sql.fetch(f"SELECT MAX(id) FROM {log.EVENTS}")[0][0] or 0


def _all_behind() -> dict[str, None]:
    return _behind("")


def _recently_active(after_event: int) -> dict[str, None]:
    return _behind(f"AND s.id IN (SELECT stream_id FROM {log.EVENTS} WHERE id > %s)", after_event)


def _behind(condition: str, *params: int) -> dict[str, None]:
    found = sql.fetch(
        f"SELECT s.id FROM {log.STREAMS} s LEFT JOIN {index.PROGRESS} p ON p.session_id = s.id"
        f" WHERE s.head_seq > COALESCE(p.seq, 0) {condition}",
        *params,
    )
    return dict.fromkeys(session_id for (session_id,) in found)
