"""Group commit: one thread takes whatever is waiting, across sessions, and never waits for more."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from django.db import connection
from django.dispatch import Signal

from events_app.clock import now_ms
from events_app.database import OUTAGES, refusal_for

Job = TypeVar("Job")

MAX_BATCH = 1_000

# Sent from the writer's thread after each batch, with its `size`, the `seconds` that it took, and how long
# its oldest job had `waited` before.
batch_written = Signal()


class Writer(Generic[Job]):
    """`commit` stores a batch in one transaction, and returns each job's result or exception."""

    def __init__(self, commit: Callable[[list[Job]], list[Any]]) -> None:
        self.last_outage_at = 0
        self._commit = commit
        self._waiting: SimpleQueue[tuple[Job, Future[Any] | asyncio.Future[Any], float]] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="craft-writer", daemon=True)
        self._starting = threading.Lock()

    def submit(self, job: Job) -> asyncio.Future[Any]:
        """Jobs are applied in the order of these calls."""
        outcome = asyncio.get_running_loop().create_future()
        self._enqueue(job, outcome)
        return outcome

    def write(self, job: Job) -> Any:
        """Blocks until the job is durable. Inside a transaction, the job joins that instead."""
        outcome: Future[Any] = Future()
        if connection.in_atomic_block:
            _settle([(outcome, self._commit([job])[0])])
        else:
            self._enqueue(job, outcome)
        return outcome.result()

    def _enqueue(self, job: Job, outcome: Future[Any] | asyncio.Future[Any]) -> None:
        self._waiting.put((job, outcome, time.perf_counter()))
        if self._starting.acquire(blocking=False):
            self._thread.start()

    def _run(self) -> None:
        while True:
            self._write_batch()

    def _write_batch(self) -> None:
        batch = [self._waiting.get()]
        while len(batch) < MAX_BATCH and not self._waiting.empty():
            batch.append(self._waiting.get())
        started = time.perf_counter()
        results = self._results([job for job, _, _ in batch])
        seconds = time.perf_counter() - started

        by_loop = defaultdict(list)
        for (_, outcome, _), result in zip(batch, results, strict=True):
            by_loop[outcome.get_loop() if isinstance(outcome, asyncio.Future) else None].append(
                (outcome, result)
            )
        for loop, settled in by_loop.items():
            if loop is None:
                _settle(settled)
            elif not loop.is_closed():
                loop.call_soon_threadsafe(_settle, settled)
        batch_written.send_robust(self, size=len(batch), seconds=seconds, waited=started - batch[0][2])

    def _results(self, jobs: list[Job]) -> list[Any]:
        try:
            return self._commit(jobs)
        except Exception as error:
            connection.close()
            if isinstance(error, OUTAGES):
                self.last_outage_at = now_ms()
            if len(jobs) == 1 or isinstance(error, OUTAGES):
                return [refusal_for(error)] * len(jobs)
        # The database refused something in the batch. One bad input must fail alone.
        return [self._results([job])[0] for job in jobs]


def _settle(settled: list[tuple[Any, Any]]) -> None:
    for outcome, result in settled:
        if outcome.cancelled():
            continue
        if isinstance(result, Exception):
            outcome.set_exception(result)
        else:
            outcome.set_result(result)
