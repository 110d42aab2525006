"""Follows the log in rounds, and yields to appends: it shares their process and, on SQLite, their lock."""

import asyncio
import time
from collections import deque
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from events_app import log, sql
from events_app.database import in_thread
from events_app.types.limits import KIB
from sessions_app.search import engines, index, passages

TICK_SECONDS = 0.4
SWEEP_SECONDS = 15
# A search reads what the index lacks. So a session can wait until it has logged a passage's worth, or has
# gone quiet, and most messages are indexed only once.
RIPE_BYTES = passages.PASSAGE_CHARS
QUIET_SECONDS = 8
PATIENCE_SECONDS = 10
# A step that seems longer has been waiting, which earns no rest.
LONGEST_STEP_SECONDS = 0.08
# Events a second, logged by any process.
BURST_RATE = 500
BUSY_SHARE = 0.1
# Beside its text, a session costs a step as much as this many bytes.
_SESSION_BYTES = 2 * KIB


class Stride(NamedTuple):
    """A step is one transaction. The rest after it is `rest` times as long."""

    step_bytes: int
    rest: float


IDLE = Stride(64 * KIB, rest=1)
LIVE = Stride(RIPE_BYTES, rest=7)


class Backlog(NamedTuple):
    size: int
    unchanged_since: float


class Rounds:
    """A round lists the sessions that are ripe, and indexes what they have by then, in turns."""

    def __init__(self, newest_event: int, now: float) -> None:
        # Each session with the bytes of its log that are left.
        self.due: deque[tuple[str, int]] = deque()
        # The index has all that was ripe at this time.
        self.complete_at = self._began_at = now
        self._backlogs: dict[str, Backlog] = {}
        self._swept_at = float("-inf")
        self._looked_to = newest_event

    def begin(self, settled_event: int, now: float) -> None:
        """Event ids are only a hint: on PostgreSQL they commit out of order, and a rebuild logs nothing."""
        if now - self._swept_at > SWEEP_SECONDS:
            sizes = behind()
            index.purge()
            self._swept_at = now
        else:
            sizes = behind(self._looked_to, self._backlogs)
        unchanged = {key: old for key, old in self._backlogs.items() if sizes.get(key) == old.size}
        self._backlogs = {key: Backlog(size, now) for key, size in sizes.items()} | unchanged
        self.due = deque(
            (session_id, size)
            for session_id, (size, unchanged_since) in self._backlogs.items()
            if size >= RIPE_BYTES or now - unchanged_since >= QUIET_SECONDS
        )
        self._looked_to, self._began_at = settled_event, now
        self._note_if_done()

    def step(self, budget: int) -> float:
        """Returns the seconds that it took, without those of waiting for SQLite's lock."""
        started, taken, analyser = time.monotonic(), self._take(budget), cache(passages.analyse)
        if not sql.is_postgres():
            for session_id in taken:
                index.rehearse(session_id, budget, analyser)
        rehearsed = time.monotonic() - started
        with engines.unsynced_transaction():
            started = time.monotonic()
            for session_id, size in taken.items():
                if not index.advance(session_id, budget, analyser) and size - budget >= RIPE_BYTES:
                    self.due.append((session_id, size - budget))
        self._note_if_done()
        return rehearsed + time.monotonic() - started

    def _take(self, budget: int) -> dict[str, int]:
        """SQLite's commits are costly, so sessions share one. PostgreSQL's locks are held one at a time."""
        taken: dict[str, int] = {}
        while self.due and budget > 0 and not (taken and sql.is_postgres()):
            session_id, size = self.due.popleft()
            taken[session_id] = size
            budget -= size + _SESSION_BYTES
        return taken

    def _note_if_done(self) -> None:
        if not self.due:
            self.complete_at = self._began_at


async def follow_forever() -> None:
    previous = await in_thread(_newest_event)
    ticked_at = rested_at = time.monotonic()
    rounds = Rounds(previous, ticked_at)
    while True:
        await asyncio.sleep(ticked_at + TICK_SECONDS - time.monotonic())
        newest, now = await in_thread(_newest_event), time.monotonic()
        stride = stride_for((newest - previous) / (now - ticked_at), now - rounds.complete_at)
        settled, previous, ticked_at = previous, newest, now
        if stride is None:
            continue
        if not rounds.due:
            await in_thread(rounds.begin, settled, now)

        next_tick = now + TICK_SECONDS
        while rounds.due and max(rested_at, began := time.monotonic()) <= next_tick:
            serving = time.thread_time()
            await asyncio.sleep(rested_at - began)
            took = await in_thread(rounds.step, stride.step_bytes)
            # Waiting for SQLite's lock counts as rest.
            rested_at = max(rested_at, began) + took + min(took, LONGEST_STEP_SECONDS) * stride.rest
            # Nothing is logged, but the event loop has readers to serve.
            if stride is IDLE and time.thread_time() - serving > BUSY_SHARE * (time.monotonic() - began):
                stride = _shared(began - rounds.complete_at)


def stride_for(events_a_second: float, lag_seconds: float) -> Stride | None:
    """A burst has the process to itself, but only for so long."""
    if not events_a_second:
        return IDLE
    if events_a_second > BURST_RATE and lag_seconds < PATIENCE_SECONDS:
        return None
    return _shared(lag_seconds)


def _shared(lag_seconds: float) -> Stride:
    """The index's share grows by degrees, so that a lasting load settles at the share that it needs."""
    urgency = 1 + (lag_seconds / PATIENCE_SECONDS) ** 2
    # Steps grow too, since each must wait for SQLite's busy lock.
    return Stride(min(int(LIVE.step_bytes * urgency), IDLE.step_bytes), max(LIVE.rest / urgency, IDLE.rest))


def behind(after_event: int | None = None, known: Collection[str] = ()) -> dict[str, int]:
    """The logged bytes that the index lacks: of all sessions, or of the known and those active since."""
    columns = ["s.id", "s.log_size - e.start"]
    source = (
        f"{log.STREAMS} s LEFT JOIN {index.PROGRESS} p ON p.session_id = s.id"
        f" JOIN {log.EVENTS} e ON e.stream_id = s.id AND e.seq = COALESCE(p.seq, 0) + 1"
        " WHERE s.head_seq > COALESCE(p.seq, 0)"
    )
    if after_event is None:
        return dict(sql.fetch_at_once(columns, source))
    listing, param = sql.among(known)
    ids = f"SELECT stream_id FROM {log.EVENTS} WHERE id > %s UNION {listing[1:-1]}"
    return dict(sql.fetch_at_once(columns, f"{source} AND s.id IN ({ids})", after_event, param))


def _newest_event() -> int:
    return sql.fetch(f"SELECT MAX(id) FROM {log.EVENTS}")[0][0] or 0
