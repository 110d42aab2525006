import re
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.programs import ROOT, craft_command, require

pytestmark = pytest.mark.both_databases


def run_recipe(heading, environment, folder=None):
    """Runs the manual's own commands."""
    section = (ROOT / "docs/operations.md").read_text().partition("## Restore")[2].partition(heading)[2]
    command = ["sh", "-c", re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]]
    return subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, check=False)


def restore_as_documented(server, backup):
    environment = {**server.environment, "BACKUP": str(backup)}
    folders = [Path(craft_command()[0]).parent]
    heading = "### SQLite"
    if "DATABASE_URL" in environment:
        heading, url = "### PostgreSQL", urlsplit(environment["DATABASE_URL"])
        environment |= {"PGHOST": url.hostname, "PGPORT": str(url.port), "PGUSER": url.username}
        environment["PGDATABASE"] = url.path[1:]
        folders.append(Path(require("pg_restore")).parent)
    environment["PATH"] = ":".join([*map(str, folders), environment["PATH"]])
    done = run_recipe(heading, environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def grow(session, head_seq, word):
    for number in range(session.current()["headSeq"], head_seq):
        session.command("rename", name=f"{word} {number}")
    assert session.current()["headSeq"] == head_seq


async def test_a_restored_backup_is_whole_and_a_client_ahead_of_it_is_reset(own_server, tmp_path):
    user = own_server.user()
    session = user.new_session()
    session.start_turn("Keep this")
    session.publish(
        {"type": "tool_result", "toolUseId": "call", "result": "x" * 40_000}, {"type": "complete"}
    )
    grow(session, 12, "Saved")
    saved = session.log, session.messages
    own_server.craft("backup", f"{tmp_path}/backups/")
    [backup] = (tmp_path / "backups").iterdir()
    assert backup.stat().st_mode & 0o777 == 0o600
    grow(session, 20, "Lost")
    cursor = {"sessionId": session.id, "afterSeq": 20, "afterTimestamp": session.log[-1]["timestamp"]}

    own_server.kill()  # Leaves a write-ahead log behind, which must not get into the restored database.
    assert "Sessions verified: 1." in restore_as_documented(own_server, backup)
    own_server.start()

    assert (session.log, session.messages) == saved
    assert user.http.get(session.messages[1]["blob"]["url"]).text == "x" * 40_000
    for head_seq in (12, 24):
        grow(session, head_seq, "New")
        async with user.socket() as socket:
            await socket.call("sessionSubscribe", **cursor)
            snapshot = await socket.notification("sessionSnapshot")
        assert (snapshot["reset"], snapshot["seq"], socket.events) == (True, head_seq, [])
    assert user.get("/api/search/", q="Keep")["results"]
    session.command("redactMessage", messageId=session.messages[0]["id"])


def test_the_sqlite_recipe_needs_its_folder_and_keeps_each_database_that_it_replaces(tmp_path):
    database, backup = tmp_path / "craft.sqlite3", tmp_path / "backup"
    database.write_text("first")
    environment = {"PATH": "/usr/bin:/bin", "BACKUP": str(backup)}
    for content in ("second", "third"):
        backup.write_text(content)
        assert "CRAFT_DATA_DIR" in run_recipe("### SQLite", environment, tmp_path).stderr
        assert database.read_text() != content
        run_recipe("### SQLite", environment | {"CRAFT_DATA_DIR": str(tmp_path)})
        assert database.read_text() == content
    assert {one.read_text() for one in tmp_path.glob("before-restore-*/*")} == {"first", "second"}


def test_a_backup_replaces_no_file_and_fails_in_one_line(make_server, tmp_path):
    server, taken = make_server(), tmp_path / "taken"
    taken.write_text("Mine")
    for path, words in ((taken, "exists"), (taken / "below", "The backup failed")):
        done = server.craft("backup", path, check=False)
        assert (done.returncode, words in done.stderr, done.stderr.count("\n")) == (1, True, 1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine"]


def test_a_mistyped_data_folder_gives_no_empty_backup(make_server, tmp_path):
    server = make_server(CRAFT_DATA_DIR=str(tmp_path / "mistyped"), DATABASE_URL="")
    done = server.craft("backup", tmp_path / "backup", check=False)
    assert (done.returncode, "The database is empty" in done.stderr) == (1, True)
