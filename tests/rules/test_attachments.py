import pytest

from events_app.types.limits import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS
from sessions_app.models import Blob
from tests.rules.words import refused, upload

pytestmark = pytest.mark.both_databases


def test_a_file_reaches_the_runner_byte_for_byte_and_stays_out_of_the_log(session):
    data = bytes(range(256)) * 4
    session.send("", attachments=[upload(data, "图.png", "image/png")])
    [file] = session.start_turn()["message"]["attachments"]
    assert (file["name"], file["type"], file["size"]) == ("图.png", "image", len(data))
    assert session.blob(file) == data
    assert upload(data)["base64"] not in str(session.log)


@pytest.mark.parametrize(
    ("given", "mime_type", "kind"),
    [
        ("Text/Plain; charset=UTF-8", "text/plain", "text"),
        ("application/json", "application/json", "text"),
        ("application/pdf", "application/pdf", "pdf"),
        ("audio/ogg", "audio/ogg", "audio"),
        ("application/vnd.oasis.opendocument.text", "application/vnd.oasis.opendocument.text", "office"),
        ("", "application/octet-stream", "unknown"),
    ],
)
def test_its_kind_follows_its_type(session, given, mime_type, kind):
    session.send("Look", attachments=[upload(mime_type=given)])
    [file] = session.snapshot()["queue"][0]["attachments"]
    assert (file["mimeType"], file["type"]) == (mime_type, kind)


def test_a_file_that_is_sent_again_is_stored_once_and_namesakes_stay_apart(session):
    session.send("One", attachments=[upload(b"old"), upload(b"")])
    session.send("Two", attachments=[upload(b"old"), upload(b"new")])
    files = [file for message in session.snapshot()["queue"] for file in message["attachments"]]
    assert [session.blob(file) for file in files] == [b"old", b"", b"old", b"new"]
    assert Blob.objects.filter(session_id=session.id).count() == 3


def test_an_edit_keeps_the_files(session):
    sent = session.send("Look", attachments=[upload()])
    session.command("editQueued", messageId=sent["messageId"], text="")
    assert session.blob(session.start_turn()["message"]["attachments"][0]) == b"data"


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("too_large", lambda: [upload(), upload(bytes(MAX_ATTACHMENT_BYTES))]),
        ("invalid_params", lambda: [upload()] * (MAX_ATTACHMENTS + 1)),
        ("invalid_params", lambda: [upload(), upload() | {"base64": "not base64!"}]),
    ],
    ids=["too large in all", "too many", "not base64"],
)
def test_bad_files_are_refused_and_none_is_stored(session, code, files):
    with refused(session, code):
        session.send("Look", attachments=files())
    assert not Blob.objects.filter(session_id=session.id).exists()
