"""What is stored and sent grows in line with a text, not with its square."""

import json

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from events_app.models import DraftPiece, Event, Stream
from sessions_app.models import Message
from tests.rules.words import delta, text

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
