"""Clients come and go, and the servers' memory must stay flat: `python -m tests.faults.soak`."""

import argparse
import asyncio
import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

from craft.client import Unreachable
from craft.client.rest import session_path
from events_app.types import agent_events as agent
from tests.faults import readers
from tests.faults.cluster import Cluster, run_to_end
from tests.faults.nemesis import FAULTS

VISITORS = 8
SAMPLES = 60
# The first of these stretches is the warm-up.
STRETCHES = 5
MAX_GROWTH = 0.03


class Sample(NamedTuple):
    """Sums over all servers."""

    resident_mib: float
    open_files: int
    threads: int
    visits: int


def sample(cluster, visits):
    folders = [Path(f"/proc/{node.process.pid}") for node in cluster.nodes]

    def total(field):
        statuses = [(folder / "status").read_text() for folder in folders]
        return sum(int(re.search(rf"{field}:\s+(\d+)", status)[1]) for status in statuses)

    open_files = sum(len(list((folder / "fd").iterdir())) for folder in folders)
    return Sample(total("VmRSS") / 1024, open_files, total("Threads"), visits)


async def visit(cluster, rng, sorts):
    """A session's whole life: a window with the inbox, two more subscribers, a turn, and often a deletion."""
    is_demo = rng.random() < 0.2
    async with cluster.client() as client, asyncio.TaskGroup() as tasks:
        session = await client.create_session(connection="demo" if is_demo else None)
        following = [
            tasks.create_task(transport(cluster, session.id, reading))
            for transport, reading in (next(sorts), next(sorts))
        ]
        await client.link.call("workspaceSubscribe", {"limit": 20}, dict)
        await client.link.call("sessionViewing", {"sessionId": session.id}, dict)
        async with client.subscribe(session.id, snapshot=True) as items:
            await client.send(session.id, "count 20")
            if not is_demo:
                await _take_turn(client, session.id, rng)
            async for item in items:
                if getattr(item, "type", None) == "complete":
                    break
        for task in following:
            task.cancel()
        if rng.random() < 0.5:
            await client.rest.request("DELETE", session_path(session.id))


async def _take_turn(client, session_id, rng):
    async with await client.start_turn(session_id) as turn:
        await turn.publish(
            agent.ToolStart("Read", "call"), agent.ToolResult("call", "x" * rng.randrange(50_000))
        )
        for number in range(10):
            await turn.publish(agent.TextDelta(text=f"{number} "))
            await asyncio.sleep(0.03)


async def keep_visiting(cluster, rng, tally):
    sorts = readers.every_sort()
    while True:
        try:
            await visit(cluster, rng, sorts)
            tally["whole"] += 1
        except* Unreachable:  # Its connection was cut during an HTTP call.
            tally["cut short"] += 1


async def keep_cutting(cluster, rng):
    """Not every client says goodbye."""
    while True:
        await asyncio.sleep(0.5)
        for connection in rng.sample(cluster.front.connections, min(1, len(cluster.front.connections))):
            connection.cut()


async def soak(folder, database, seconds):
    """Returns the samples, how the visits ended, and the servers' complaints."""
    rng, tally, samples = random.Random(0), Counter(), []
    async with Cluster.running(folder, database) as cluster, asyncio.TaskGroup() as tasks:
        churn = [tasks.create_task(keep_visiting(cluster, rng, tally)) for _ in range(VISITORS)]
        churn.append(tasks.create_task(keep_cutting(cluster, rng)))
        began = time.monotonic()
        for number in range(1, SAMPLES + 1):
            await asyncio.sleep(began + seconds * number / SAMPLES - time.monotonic())
            samples.append(sample(cluster, tally.total()))
        for task in churn:
            task.cancel()
    return samples, tally, cluster.complaints()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.soak", description=__doc__)
    parser.add_argument("--database", choices=list(FAULTS), default="sqlite", help="default: %(default)s")
    parser.add_argument("--minutes", type=float, default=10, help="default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="craft-soak-") as folder:
        samples, tally, complaints = run_to_end(soak(folder, options.database, options.minutes * 60))

    size = SAMPLES // STRETCHES
    stretches = [samples[first : first + size] for first in range(0, SAMPLES, size)]
    medians = [Sample(*map(median, zip(*stretch, strict=True))) for stretch in stretches]
    print("| Until minute | Visits so far | Resident MiB | Open files | Threads |\n|---|---|---|---|---|")
    for number, (stretch, typical) in enumerate(zip(stretches, medians, strict=True), 1):
        minute, visits = options.minutes * number / STRETCHES, stretch[-1].visits
        print(
            f"| {minute:g} | {visits:,} | {typical.resident_mib:.1f} "
            f"| {typical.open_files:.0f} | {typical.threads:.0f} |"
        )
    growth = medians[-1].resident_mib / medians[1].resident_mib - 1
    print(f"\nVisits: {dict(tally)}. Memory after the warm-up: {growth:+.1%}.", *complaints, sep="\n")
    is_flat = growth <= MAX_GROWTH and not complaints
    print("Passed" if is_flat else "FAILED")
    return 0 if is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
