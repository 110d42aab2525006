"""Time and memory of the operator's commands, on SQLite, for many short sessions and for one long one."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import django

from tests.support.programs import cleared_environment, craft_command

TURNS = 20


def model_session():
    from tests.support.stored import StoredSession

    session = StoredSession()
    for turn in range(TURNS):
        session.start_turn(f"Question {turn}. " * 10)
        for call in "abc":
            session.publish(
                {"type": "tool_start", "toolName": "Bash", "toolUseId": call, "input": {"command": "ls -l"}},
                {"type": "tool_result", "toolUseId": call, "result": "A line of output.\n" * 20},
            )
        session.publish(
            {"type": "text_complete", "text": "An answer. " * 40},
            {"type": "complete", "usage": {"inputTokens": 900, "outputTokens": 90}},
        )
    return session


def fill_with_copies(events):
    from django.db import transaction

    from events_app import sql
    from events_app.models import Event, Stream
    from sessions_app.models import Message, Session, UsageRecord

    session = model_session()
    owners = {
        Stream: "id",
        Session: "id",
        Event: "stream_id",
        Message: "session_id",
        UsageRecord: "session_id",
    }
    with transaction.atomic():
        for number in range(events // session.state.session.head_seq):
            for model, owner in owners.items():
                columns = [f'"{field.column}"' for field in model._meta.fields if not field.auto_created]
                values = [
                    f"replace({column}, '{session.id}', 'sess_{number:016}')"
                    if column.strip('"') in (owner, "body", "state")
                    else column
                    for column in columns
                ]
                table = model._meta.db_table
                sql.execute(
                    f"INSERT INTO {table} ({', '.join(columns)})"
                    f" SELECT {', '.join(values)} FROM {table} WHERE {owner} = %s",
                    session.id,
                )
    sql.execute("UPDATE sessions_app_message SET size = length(CAST(body AS BLOB))")


def long_session(events):
    from events_app.types.messages import Message
    from sessions_app.rules.decide import AddMessages
    from sessions_app.store.writing import write
    from tests.support.stored import StoredSession

    session = StoredSession()
    for first in range(0, events, 1_000):
        messages = [Message(f"m{n}", "assistant", "An answer. " * 90, n) for n in range(first, first + 1_000)]
        write(session.id, session.owner, AddMessages(messages))
    return session.id


def measure(what, folder, *arguments):
    """The peak is an upper bound: a child starts out with this process's."""
    started = time.perf_counter()
    environment = cleared_environment(folder / "home", CRAFT_DATA_DIR=str(folder))
    process = subprocess.Popen([*craft_command(), *arguments], env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"| {what} | {seconds:.1f} | {cpu:.1f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    events = parser.parse_args().events
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(CRAFT_DATA_DIR=name, DJANGO_SETTINGS_MODULE="craft.settings")
        django.setup()
        from craft.management.base import migrate

        migrate()
        print("| Command | Seconds | CPU seconds | Peak MiB |\n|---|---:|---:|---:|")
        measure("`craft verify`, no events", folder, "verify")
        fill_with_copies(events)
        measure(f"`craft verify`, {events:,} events in sessions of {TURNS} turns", folder, "verify")
        measure("`craft backup` of those", folder, "backup", str(folder / "backup"))
        length = events // 5
        measure(f"`craft verify`, one session of {length:,} messages", folder, "verify", long_session(length))


if __name__ == "__main__":
    main()
