"""This server and its peers, side by side on loopback, with the same 300-byte events.

python -m tests.benchmarks.bench_peers [--rounds 3] [--only NAME] [WORK...]
"""

import argparse
import tempfile
from functools import partial
from statistics import median
from typing import NamedTuple

import uvloop

from tests.benchmarks import workloads
from tests.benchmarks.contenders.craft import Craft, CraftOnPostgres
from tests.benchmarks.contenders.peers import DurableStreams, JetStream, SocketIo, Textbook
from tests.benchmarks.report import figure, table

OURS = [Craft, CraftOnPostgres]
LOGS = [DurableStreams, Textbook, *[JetStream] * bool(JetStream.program)]


class Work(NamedTuple):
    title: str
    run: object
    peers: list
    less_is_better: bool = False


WORK = {
    "appends": Work("Durable appends a second: 64 sessions", partial(workloads.appends, in_flight=1), LOGS),
    "sustained": Work("The same for 30 s", partial(workloads.appends, in_flight=1, seconds=30), LOGS[:2]),
    "pipelined": Work("The same for 3 s, 8 in flight each", partial(workloads.appends, in_flight=8), LOGS),
    "ack": Work("One session: median ms to the ack", workloads.time_to_ack, LOGS, less_is_better=True),
    "replay": Work("Replay of 50,000 events: events a second", workloads.replay, [DurableStreams]),
    "bursts": Work("500 subscribers, bursts of 32: deliveries a second", workloads.bursts, [SocketIo]),
    "steady": Work("500 subscribers, 50 events a second: p99 ms", workloads.steady_fan_out, [SocketIo], True),
    "idle": Work("10,000 idle subscribed sockets: KiB each", workloads.idle_sockets, [SocketIo], True),
}


def measure(work, contender):
    with tempfile.TemporaryDirectory(prefix="craft-bench-") as folder, contender(folder) as started:
        return uvloop.run(work.run(started))


def rows(work, contenders, rounds):
    """A ratio is taken within each round, so that the machine's moods cancel out."""
    results = [{contender: measure(work, contender) for contender in contenders} for _ in range(rounds)]

    def advantage(ours, peer):
        ratio = median(result[ours].figure / result[peer].figure for result in results)
        return f"{figure(1 / ratio if work.less_is_better else ratio)}x"

    for contender in contenders:
        yield [
            work.title if contender is contenders[0] else "",
            f"**Craft Sessions**, {contender.name}" if contender in OURS else contender.name,
            figure(median(result[contender].figure for result in results)),
            figure(median(result[contender].cpu_microseconds for result in results)),
            *(
                advantage(ours, contender) if ours in contenders and contender not in OURS else ""
                for ours in OURS
            ),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="*", help=", ".join(WORK))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", action="append", help="a contender's name")
    options = parser.parse_args()

    def all_rows():
        for work in [WORK[name] for name in options.work or WORK]:
            chosen = [one for one in OURS + work.peers if not options.only or one.name in options.only]
            yield from rows(work, chosen, options.rounds)

    leads = [f"Our lead on {ours.name}" for ours in OURS]
    table(["Work", "Server", "Median", "Server CPU, µs each", *leads], all_rows())


if __name__ == "__main__":
    main()
