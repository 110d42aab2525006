"""What the database and the writer guarantee beneath the rules."""

import asyncio
import threading

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from msgspec.structs import replace

from events_app import sql
from events_app.models import Erasure, Event
from events_app.types.commands import Flag
from events_app.types.refusals import Refusal
from events_app.types.session_events import SessionFlagged
from sessions_app.rules.decide import Perform
from sessions_app.store.writing import Job, writer
from tests.support.stored import StoredSession

pytestmark = pytest.mark.both_databases


def assert_refused(change):
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        change()


@pytest.mark.parametrize("erasure", ["none", "closed", "of another session"])
def test_the_database_refuses_to_change_or_delete_an_event(session, erasure):
    events = Event.objects.filter(stream_id=session.id)
    with transaction.atomic():
        if erasure != "none":
            is_own = erasure == "closed"
            Erasure.objects.create(stream_id=session.id if is_own else "another", is_open=not is_own)
        assert_refused(lambda: events.update(body="{}"))
        assert_refused(events.delete)
        transaction.set_rollback(True)


def test_an_erasure_may_rewrite_an_event_but_not_move_it(session):
    events = Event.objects.filter(stream_id=session.id)
    with transaction.atomic():
        Erasure.objects.create(stream_id=session.id)
        assert events.update(body="{}") == 1
        assert_refused(lambda: events.update(seq=F("seq") + 1))
        assert_refused(lambda: events.update(timestamp=F("timestamp") + 1))
        transaction.set_rollback(True)


def test_the_database_refuses_to_empty_the_log(session):
    emptying = "TRUNCATE" if connection.vendor == "postgresql" else "DELETE FROM"
    with connection.cursor() as cursor:
        assert_refused(lambda: cursor.execute(f"{emptying} {Event._meta.db_table}"))


def test_the_writer_syncs_each_commit_to_the_disk(session):
    setting, full = ("SHOW synchronous_commit", "on") if sql.is_postgres() else ("PRAGMA synchronous", 2)
    assert session.give(Perform(lambda decision: sql.fetch(setting)[0][0])) == full


async def test_an_input_that_the_database_refuses_fails_alone_in_its_batch(database):
    before, bad, after = sessions = [StoredSession() for _ in range(3)]
    is_held, may_go_on = threading.Event(), threading.Event()

    def hold_the_writer(decision):
        is_held.set()
        may_go_on.wait()

    def use_a_seq_twice(decision):
        decision.state.session = replace(decision.state.session, head_seq=0)
        decision.log(SessionFlagged())

    def submit(session, given):
        return writer.write_soon(Job(session.id, session.owner, given), client=session.id)

    holding = submit(before, Perform(hold_the_writer))
    await asyncio.to_thread(is_held.wait)
    batch = [submit(before, Flag()), submit(bad, Perform(use_a_seq_twice)), submit(after, Flag())]
    may_go_on.set()
    _, _, failure, _ = await asyncio.gather(holding, *batch, return_exceptions=True)

    assert (type(failure), failure.code) == (Refusal, "internal_error")
    assert [len(session.log) for session in sessions] == [2, 1, 2]
