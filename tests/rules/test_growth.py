"""What is stored, sent and done grows in line with the input, not with its square."""

import json
import sys

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from events_app.models import DraftPiece, Event, Stream
from sessions_app.models import Message
from tests.rules.words import COMPLETE, delta, result, start, task, task_end, text
from tests.support.memory import MemorySession

pytestmark = pytest.mark.both_databases

PIECE = "twenty bytes of text"


def stored_characters(session):
    columns = [
        (Event.objects.filter(stream_id=session.id), "body"),
        (DraftPiece.objects.filter(stream_id=session.id), "text"),
        (Message.objects.filter(session_id=session.id), "body"),
        (Stream.objects.filter(pk=session.id), "state"),
    ]
    return sum(rows.aggregate(total=Sum(Length(column), default=0))["total"] for rows, column in columns)


def test_a_megabyte_in_20_byte_deltas_is_written_and_sent_once_and_never_read_back(turn, monkeypatch):
    with monkeypatch.context() as patched:
        patched.delattr("events_app.log.draft_text")
        for _ in range(100):
            turn.publish(*[delta(PIECE)] * 500)
    assert 1_000_000 < stored_characters(turn) < 1_010_000
    assert len(json.dumps(turn.events)) < 1_100_000

    turn.publish(text(""))
    assert turn.messages[0]["content"] == PIECE * 50_000
    assert stored_characters(turn) < 2_010_000


def lines_run_by(work):
    count, earlier = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return count


def side_by_side(names):
    return map(start, names), map(result, names)


def under_one_agent(names):
    opening = [start("agent"), *(start(name, under="agent") for name in names)]
    return opening, [*(result(name, under="agent") for name in names), result("agent")]


def under_a_task_after_its_turn(names):
    opening = [*task("agent"), *(start(name, under="agent") for name in names), COMPLETE]
    return opening, [*(result(name, under="agent") for name in names), task_end()]


def as_tasks(names):
    opening = [event for name in names for event in task(name, name)]
    return [*opening, COMPLETE], [task_end(task_id=name) for name in names]


@pytest.mark.parametrize("shape", [side_by_side, under_one_agent, under_a_task_after_its_turn, as_tasks])
def test_ending_ten_times_the_calls_takes_ten_times_the_work(shape):
    def work_to_end(count):
        opening, ending = shape([f"call-{number}" for number in range(count)])
        session = MemorySession()
        session.start_turn()
        session.publish(*opening)
        assert len(session.state.calls) >= count
        lines = lines_run_by(lambda: session.publish(*ending))
        assert session.state.calls == {}
        return lines

    assert work_to_end(300) < 11 * work_to_end(30)
