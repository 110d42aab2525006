"""Whether time and disk grow with the data: two servers side by side, one with far more than the other.

python -m tests.benchmarks.bench_growth [--database postgres]
"""

import argparse
import json
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from tests.benchmarks.contenders.craft import DATABASES, Craft
from tests.benchmarks.report import figure, milliseconds, table
from tests.benchmarks.samples import EVENTS, prose

ANSWERS = [json.loads(event) for event in EVENTS]
ROUNDS = 200


def session_of(user, messages):
    session = user.new_session()
    session.start_turn()
    for _ in range(0, messages, len(ANSWERS)):
        session.publish(*ANSWERS[:messages])
    return session


def stocked(craft, scale):
    """100 sessions, and one of 1,000 messages, times the scale."""
    user = craft.user
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: user.new_session(), range(100 * scale)))
    return session_of(user, 1_000 * scale)


def compare(title, action, small, large):
    """In turns, so that the machine's moods hit both alike."""
    times = [
        (milliseconds(lambda: action(small)), milliseconds(lambda: action(large))) for _ in range(ROUNDS)
    ]
    less, more = map(statistics.median, zip(*times, strict=True))
    return [title, figure(less), figure(more), f"{figure(more / less)}x"]


def append(session):
    session.publish(ANSWERS[0])


def getting(path):
    return lambda session: session.user.http.get(path.format(session.path)).raise_for_status()


def stream_a_megabyte(craft):
    """Each delta is a commit of its own, which is the worst case."""
    session, text = session_of(craft.user, 0), prose(1_000_000)
    path, halves = craft.server.data_dir / "craft.sqlite3", []

    def stored():
        pages = "SELECT SUM(pgsize - unused) FROM dbstat WHERE name NOT LIKE 'search_%'"
        with closing(sqlite3.connect(path)) as database:
            return database.execute(pages).fetchone()[0]

    before = stored()
    with craft.plain_socket() as call:
        for half in (range(25_000), range(25_000, 50_000)):
            started = time.perf_counter()
            for index in half:
                delta = {"type": "text_delta", "text": text[index * 20 : index * 20 + 20]}
                call("agentPublish", sessionId=session.id, generation=1, index=index, events=[delta])
            halves.append(time.perf_counter() - started)
    session.publish({"type": "text_complete"}, {"type": "complete"}, index=50_000)
    assert session.messages[-1]["content"] == text
    return [f"{figure((stored() - before) / 1e6)} MB", *(f"{figure(seconds)} s" for seconds in halves)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    contender = DATABASES[parser.parse_args().database]
    with ExitStack() as stack:

        def start(kind):
            return stack.enter_context(kind(stack.enter_context(tempfile.TemporaryDirectory())))

        small, large = stocked(start(contender), 1), stocked(start(contender), 100)
        time.sleep(20)  # For the search index to catch up.
        hundredfold = {
            "Snapshot": getting("{}snapshot/"),
            "Session list": getting("/api/sessions/"),
            "Append": append,
        }
        rows = [
            compare(f"{name}, at 100x the data", action, small, large) for name, action in hundredfold.items()
        ]
        short = session_of(large.user, 100)
        rows.append(compare("Append to a session of 100 messages, and of 100,000", append, short, large))
        table(["Over HTTP", "Small, ms", "Large, ms", "Ratio"], rows)
        if contender is Craft:
            header = ["Rows left by 1 MB in 20-byte deltas", "Its first half took", "Its second"]
            table(header, [stream_a_megabyte(start(Craft))])


if __name__ == "__main__":
    main()
