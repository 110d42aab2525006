"""Importing again, and beside other writers."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from events_app.types.calls import CreateSession, StartTurn
from events_app.types.commands import CancelQueued, Rename
from sessions_app import creation
from sessions_app.erasure.deletion import delete_session
from sessions_app.erasure.redaction import redact_message
from sessions_app.models import Message
from sessions_app.rules.decide import TakeTurn
from sessions_app.store.writing import write
from sessions_app.transcripts import sources, storing
from sessions_app.transcripts.importing import import_files
from tests.transcripts import samples
from tests.transcripts.samples import OUTLINE, at, text

pytestmark = pytest.mark.both_databases


def test_the_same_file_logs_nothing_more(importer, sample):
    first = importer.one(sample)
    head_seq = first.session.head_seq
    again = importer.one({"renamed.jsonl": sample})
    assert (again.id, again.added, again.session.head_seq) == (first.id, 0, head_seq)


def test_a_grown_file_adds_its_new_messages_and_results(importer):
    file = samples.claude()
    first = importer.one(file[:5])
    assert first.outline()[-1] == "tool: Bash error No result was recorded."
    grown = importer.one(file)
    assert (grown.id, grown.added, grown.outline()) == (first.id, 1, OUTLINE)
    assert grown.session.token_usage.output_tokens == 14
    assert importer.one(file.user(8, "More")).messages[-1]["timestamp"] == at(8)


def test_a_name_given_here_stays_and_redacted_text_stays_away(importer):
    file = samples.claude()
    imported = importer.one(file)
    write(imported.id, importer.name, Rename("Mine"))
    for message in imported.messages[0], imported.messages[3]:
        redact_message(imported.id, importer.name, message["id"])
    assert importer.one(file).added == 0
    assert imported.session.name == "Mine"
    for name in ("events", "craft", "anthropic", "markdown"):
        exported = imported.export(name)
        assert b"Looking." in exported
        assert not any(gone in exported for gone in (b"List the", b"README", samples.PICTURE_64.encode()))


def test_a_deleted_session_can_be_imported_anew(importer):
    file = samples.pi()
    delete_session(importer.one(file).id, importer.name)
    assert importer.one(file).outline() == OUTLINE


def test_a_queued_message_is_held_until_it_is_cancelled_or_has_run_elsewhere(importer):
    queued = [{"id": name, "type": "user", "content": name, "isQueued": True} for name in ("first", "second")]
    file = samples.craft()
    imported = importer.one(file + queued)
    assert [one.is_held for one in imported.state.queue] == [True, True]
    assert not imported.state.has_startable_message

    write(imported.id, importer.name, CancelQueued("second"))
    assert importer.one(file + queued).added == 0
    importer.one([*file, queued[0] | {"isQueued": False}, queued[1]])
    assert (imported.outline(), imported.state.queue) == ([*OUTLINE, "user: first"], [])


def test_nothing_is_added_in_the_middle_of_a_turn(importer):
    file = samples.claude()
    imported = importer.one(file)
    write(imported.id, importer.name, TakeTurn(StartTurn(unprompted=True), 60))
    [skip] = importer.report(file.user(8, "More")).skipped
    assert "A turn runs" in skip.reason
    assert imported.outline() == OUTLINE


def long_file(messages):
    file = samples.ClaudeFile()
    for number in range(messages):
        file.assistant(number, f"r{number}", text(str(number)))
    return file


def test_imports_of_one_file_at_once_double_nothing(importer, monkeypatch):
    monkeypatch.setattr(storing, "MESSAGES_PER_WRITE", 10)
    file = long_file(60)

    def run(_):
        try:
            return importer.report(file).sessions[0].added
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(run, range(3))) == 60
    imported = importer.one(file)
    assert imported.outline() == [f"assistant: {number}" for number in range(60)]
    assert imported.export().count(b'"payload":{"type":"session_created"') == 1


def test_others_can_write_while_a_file_is_read_and_between_its_batches(importer, other):
    live = creation.create(other.grant.caller, CreateSession())
    imported_so_far = []

    def send():
        try:
            # In a transaction of its own, as another process would be.
            with transaction.atomic():
                write(live, other.name, Rename(f"Name {len(imported_so_far)}"))
            return Message.objects.filter(session__created_by=importer.name).count()
        finally:
            connection.close()

    def on_progress(done):
        if not imported_so_far or done > 0.5:
            imported_so_far.append(pool.submit(send).result())

    with ThreadPoolExecutor(1) as pool:
        files = sources.uploaded({"long.jsonl": io.BytesIO(samples.jsonl(long_file(600)))})
        import_files(importer.grant, files, on_progress)
    assert imported_so_far[:4] == [0, 250, 500, 600]
