"""Follows the log in rounds, and yields to appends: it shares their process and, on SQLite, their lock."""

import asyncio
import threading
import time
from typing import Any, NamedTuple

from events_app import log, sql
from events_app.database import in_thread
from events_app.types.limits import KIB
from events_app.writer import batch_written
from sessions_app.search import engines, index

TICK_SECONDS = 0.4
SWEEP_SECONDS = 15
# A search reads what the index lacks, so trailing costs no results, but it does cost searches time.
PATIENCE_SECONDS = 10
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


IDLE = Pace(0.02, 64 * KIB, rest=1)
LIVE = Pace(0.003, 16 * KIB, rest=7)
OVERDUE = Pace(0.02, 16 * KIB, rest=0)


class Rounds:
    """A round lists the sessions that the index is behind on, and indexes each to its end."""

    def __init__(self, newest_event: int, now: float) -> None:
        self.due: list[str] = []
        # The index has all that was logged before this time.
        self.complete_at = self._began_at = now
        self._swept_at = float("-inf")
        self._looked_to = newest_event

    def begin(self, settled_event: int, now: float) -> None:
        """Event ids are only a hint: on PostgreSQL they commit out of order, and a rebuild logs nothing."""
        if now - self._swept_at > SWEEP_SECONDS:
            self.due = behind()
            index.purge()
            self._swept_at = now
        else:
            self.due = behind(self._looked_to)
        self._looked_to, self._began_at = settled_event, now
        self._note_if_done()

    def step(self, pace: Pace) -> float:
        """Returns the seconds that it took, without those of waiting to begin."""
        # SQLite's commits are costly, so sessions share one. PostgreSQL's locks must not be held in pairs.
        with engines.unsynced_transaction():
            started = time.monotonic()
            while self.due:
                session_id = self.due.pop()
                if not index.advance(session_id, pace.step_bytes):
                    self.due.insert(0, session_id)
                if sql.is_postgres() or time.monotonic() - started > pace.step_seconds:
                    break
        self._note_if_done()
        return time.monotonic() - started

    def _note_if_done(self) -> None:
        if not self.due:
            self.complete_at = self._began_at


class _Appends:
    """Taking turns with SQLite's writer wastes no time, and never leaves it waiting for two steps."""

    def __init__(self) -> None:
        self._written = threading.Event()
        batch_written.connect(self._note)

    def let_one_pass(self, step_seconds: float) -> None:
        self._written.clear()
        self._written.wait(2 * step_seconds)

    def _note(self, **_: Any) -> None:
        self._written.set()


async def follow_forever() -> None:
    previous = await in_thread(_newest_event)
    ticked_at = stepped_at = time.monotonic()
    rounds, took, appends = Rounds(previous, ticked_at), 0.0, _Appends()
    while True:
        await asyncio.sleep(ticked_at + TICK_SECONDS - time.monotonic())
        newest, now = await in_thread(_newest_event), time.monotonic()
        pace = pace_for((newest - previous) / (now - ticked_at), now - rounds.complete_at)
        settled, previous, ticked_at = previous, newest, now
        if pace is None:
            continue
        if not rounds.due:
            await in_thread(rounds.begin, settled, now)

        next_tick = now + TICK_SECONDS
        while rounds.due and (rested_at := stepped_at + took * pace.rest) <= next_tick:
            began, serving = time.monotonic(), time.thread_time()
            await asyncio.sleep(rested_at - began)
            took = min(await in_thread(rounds.step, pace), LONGEST_STEP_SECONDS)
            if pace is OVERDUE and not sql.is_postgres():
                await in_thread(appends.let_one_pass, took)
            stepped_at = time.monotonic()
            # Nothing is logged, but the event loop has readers to serve.
            if pace is IDLE and time.thread_time() - serving > BUSY_SHARE * (stepped_at - began):
                pace = LIVE


def pace_for(events_a_second: float, lag_seconds: float) -> Pace | None:
    """A burst has the process to itself, but only for so long."""
    if not events_a_second:
        return IDLE
    if lag_seconds > PATIENCE_SECONDS:
        return OVERDUE
    return LIVE if events_a_second <= BURST_RATE else None


def behind(after_event: int | None = None) -> list[str]:
    """The sessions that the index is behind on: all, or those that have logged since that event."""
    query = (
        f"SELECT s.id FROM {log.STREAMS} s LEFT JOIN {index.PROGRESS} p ON p.session_id = s.id"
        " WHERE s.head_seq > COALESCE(p.seq, 0)"
    )
    if after_event is None:
        found = sql.fetch(query)
    else:
        found = sql.fetch(
            f"{query} AND s.id IN (SELECT stream_id FROM {log.EVENTS} WHERE id > %s)", after_event
        )
    return [session_id for (session_id,) in found]


def _newest_event() -> int:
    return sql.fetch(f"SELECT MAX(id) FROM {log.EVENTS}")[0][0] or 0
