"""The one way to write: inputs are decided in order, and all that they change is committed at once."""

from typing import Any, NamedTuple

from django.db import transaction

from events_app import log
from events_app.clock import now_ms
from events_app.database import OUTAGES, refusal_for
from events_app.types.refusals import Refusal
from events_app.writer import Writer
from sessions_app.rules.decide import AddMessages, Create, Input, PublishEvents, decide, state_before_creation
from sessions_app.store.flushing import Pending, flush
from sessions_app.store.records import StoredRecords


class Job(NamedTuple):
    session_id: str
    actor: str
    given: Input


def commit(jobs: list[Job]) -> list[Any]:
    with transaction.atomic():
        # The state is read anew under each lock, so there is no cache for another process to outdate.
        streams = log.streams({job.session_id for job in jobs}, lock=True)
        sessions = {stream.id: Pending.of(stream, StoredRecords(stream.id)) for stream in streams.values()}
        now = now_ms()
        results = [_decide(sessions, job, now) for job in jobs]
        flush([pending for pending in sessions.values() if pending.has_changed], now)
    return results


def _decide(sessions: dict[str, Pending], job: Job, now: int) -> Any:
    pending = sessions.get(job.session_id)
    if pending is None:
        if not isinstance(job.given, Create):
            return Refusal("not_found", "There is no such session.")
        pending = Pending(state_before_creation(job.given.session), StoredRecords(job.session_id))
    try:
        decision, result = decide(pending.state, pending.changes, job.actor, now, job.given)
    except OUTAGES:
        raise
    except Exception as error:
        return refusal_for(error)
    pending.state = decision.state
    pending.changes.absorb(decision.changes)
    sessions[job.session_id] = pending
    return result


def _weigh(job: Job) -> int:
    match job.given:
        case PublishEvents(events=parts) | AddMessages(messages=parts):
            return len(parts) or 1
        case _:
            return 1


writer: Writer[Job] = Writer(commit, _weigh)


def write(session_id: str, actor: str, given: Input) -> Any:
    """Blocks until the input is durable, and returns its result. Inside a transaction, it joins that."""
    return writer.write(Job(session_id, actor, given), client=actor)
