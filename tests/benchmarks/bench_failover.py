"""How long news takes from one server process to another, with Redis and without it."""

import asyncio
import random
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.benchmarks.report import figure, percentile, table
from tests.support.server import Server
from tests.support.stores import Postgres, Redis
from tests.support.streams import infos

ROUNDS = 20


async def delays(writer, reader):
    """Milliseconds from the start of a request until a subscriber of the other process has its event."""
    session = writer.new_session()
    requests = {
        "A logged event": lambda: session.publish(*infos(1)),
        "Stop": lambda: session.command("interrupt"),
    }
    measured = {name: [] for name in requests}
    async with reader.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id)
        for _ in range(ROUNDS):
            session.start_turn()
            for name, request in requests.items():
                await asyncio.sleep(random.uniform(0, 0.5))  # Out of step with the servers' polls.
                began = time.perf_counter()
                await socket.reach(request()["seq"])
                measured[name].append((time.perf_counter() - began) * 1000)
    return measured


def rows(state, writer, reader):
    for name, values in asyncio.run(delays(writer, reader)).items():
        yield name, state, figure(percentile(values, 0.5)), figure(max(values))


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres, redis = stack.enter_context(closing(Postgres())), stack.enter_context(closing(Redis()))
        settings = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
        servers = [Server(folder, **settings) for _ in range(2)]
        for server in servers:
            stack.callback(server.stop)
            server.start()
        writer = servers[0].user()
        reader = writer.on(servers[1])
        measured = list(rows("up", writer, reader))
        redis.stop()
        measured += rows("down", writer, reader)
    table(["To another process", "Redis", "Median, ms", "Slowest, ms"], measured)


if __name__ == "__main__":
    main()
