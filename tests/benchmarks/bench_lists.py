"""Every admin list, every REST list and search, with 10,000 sessions and 2 million events.

python -m tests.benchmarks.bench_lists [--database postgres]

Times are over HTTP from a real server, for a user who can read 8,000 of the sessions. A hundred sessions are
played through the rules and then copied, so a rare word is one that each copy has of its own.
"""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import ExitStack

import django
import httpx

from tests.benchmarks.report import figure, table
from tests.support.server import Server
from tests.support.stores import Postgres

ORIGINALS = 100
EVENTS_PER_SESSION = 195
REPEATS = 5
LIST_BUDGET_MS = 200
SEARCH_BUDGET_MS = 300
QUERIES = [
    "ticket000042",  # in one session
    "zebra",  # in none
    "the",  # in all
    "redis timeout",
    "超时",
    "foo.bar()",
    # The hardest: nearly every passage has these words, and hardly any has them joined, or in one message.
    "the.test",
    '"redis deploy cache"',
    '"the the to the to a the"',
    "redis deploy cache worker",
]


def seeded(sessions):
    from craft.management.base import migrate
    from events_app import sql
    from events_app.models import Event
    from sessions_app.models import Session
    from sessions_app.repair.verifying import verify
    from tests.console import seeding

    migrate()
    started = time.perf_counter()
    team = seeding.make_team(20)
    seeding.seed(team, ORIGINALS, sessions // ORIGINALS - 1, EVENTS_PER_SESSION)
    # What autovacuum, and a checkpoint, would have done long since.
    sql.execute("VACUUM ANALYZE" if sql.is_postgres() else "PRAGMA wal_checkpoint(TRUNCATE)")
    session_id = Session.objects.filter(workspace=team.workspace_id).latest("last_message_at").pk
    assert verify(session_id) == []
    print(
        f"{Session.objects.count():,} sessions and {Event.objects.count():,} events on"
        f" {django.db.connection.display_name}, seeded in {time.perf_counter() - started:.0f} s.\n"
    )
    return team, session_id


def measure(server, team, session_id):
    from tests.console import lists

    client = lists.superuser_client(team.users[0])
    cookies = {name: cookie.value for name, cookie in client.cookies.items()}
    groups = [
        ("Admin", LIST_BUDGET_MS, [*lists.admin_lists(team, session_id), f"{lists.SESSIONS}?p=10"]),
        ("REST", LIST_BUDGET_MS, lists.rest_lists(team, session_id)),
        ("Search", SEARCH_BUDGET_MS, [path for query in QUERIES for path in lists.searches(query)]),
    ]
    missed = []

    def row(path, budget):
        times = [http.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(REPEATS + 1)]
        median = statistics.median(times[1:])
        missed.extend([path] * (median > budget))
        name = path.replace(session_id, "ID").replace(team.workspace_id, "ID")
        name = name.replace(team.users[1].username, "NAME")
        return f"`{name}`", figure(median), figure(times[0]), str(lists.queries(client, path))

    with httpx.Client(base_url=server.url, cookies=cookies, timeout=60, trust_env=False) as http:
        for title, budget, paths in groups:
            table([title, "Median, ms", "First, ms", "Queries"], (row(path, budget) for path in paths))
    print(f"Over budget: {', '.join(missed) or 'none'}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--sessions", type=int, default=10_000)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        settings = {"CRAFT_DATA_DIR": f"{folder}/data", "DATABASE_URL": "", "REDIS_URL": ""}
        if options.database == "postgres":
            stack.callback((postgres := Postgres()).close)
            settings["DATABASE_URL"] = postgres.new_database()
        os.environ.update(settings, DJANGO_SETTINGS_MODULE="craft.settings", CRAFT_PUBLIC_URL="")
        django.setup()
        team, session_id = seeded(options.sessions)
        stack.callback((server := Server(folder, **settings)).stop)
        measure(server.start(), team, session_id)


if __name__ == "__main__":
    main()
