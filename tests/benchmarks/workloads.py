"""What each contender is put through. A workload gives its figure, and the server's CPU per operation."""

import asyncio
import statistics
import time
from functools import partial
from typing import NamedTuple

from tests.benchmarks.report import percentile
from tests.benchmarks.samples import EVENTS

WARM_UP_SECONDS = 1
SECONDS = 3
SUBSCRIBERS = 500


class Result(NamedTuple):
    figure: float
    cpu_microseconds: float


class Meter:
    def __init__(self, contender):
        self._contender = contender
        self._cpu, self._started = contender.cpu_seconds(), time.perf_counter()

    def rate(self, operations):
        return self.result(operations / (time.perf_counter() - self._started), operations)

    def result(self, figure, operations):
        return Result(figure, (self._contender.cpu_seconds() - self._cpu) * 1e6 / operations)


async def appends(contender, in_flight, seconds=SECONDS):
    appenders = [await contender.appender(await contender.new_stream()) for _ in range(64)]
    for appender in appenders:
        appender.line.on_markers = appender.send
        appender.send(in_flight)
    await asyncio.sleep(WARM_UP_SECONDS)
    meter, before = Meter(contender), sum(appender.line.count for appender in appenders)
    await asyncio.sleep(seconds)
    result = meter.rate(sum(appender.line.count for appender in appenders) - before)
    for appender in appenders:
        appender.line.on_markers = None
    for appender in appenders:
        await appender.line.reach(appender.sent)  # None was refused.
    return result


async def time_to_ack(contender):
    appender = await contender.appender(await contender.new_stream())

    async def one():
        started = time.perf_counter()
        appender.send()
        await appender.line.reach(appender.sent)
        return (time.perf_counter() - started) * 1000

    for _ in range(500):
        await one()
    meter = Meter(contender)
    times = [await one() for _ in range(1_500)]
    return meter.result(statistics.median(times), len(times))


async def replay(contender, events=50_000, times=5):
    stream = await contender.new_stream()
    for _ in range(events // len(EVENTS)):
        await contender.fill(stream, EVENTS)

    async def one():
        line = await contender.replay(stream)
        await line.reach(events)
        line.close()

    await one()
    meter = Meter(contender)
    for _ in range(times):
        await one()
    return meter.rate(events * times)


async def _audience(contender):
    stream = await contender.new_stream()
    subscribers = [await contender.subscriber(stream) for _ in range(SUBSCRIBERS)]
    appender = await contender.appender(stream)

    async def deliver(count):
        appender.send(count)
        for subscriber in subscribers:
            await subscriber.reach(appender.sent)

    for _ in range(5):
        await deliver(32)
    return appender, subscribers, deliver


async def bursts(contender):
    appender, _, deliver = await _audience(contender)
    meter, before, end = Meter(contender), appender.sent, time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        await deliver(32)
    return meter.rate((appender.sent - before) * SUBSCRIBERS)


async def steady_fan_out(contender, per_second=50):
    appender, subscribers, deliver = await _audience(contender)
    sent_at, delays = {}, []

    def note(subscriber, found):
        now = time.perf_counter()
        for number in range(subscriber.count - found, subscriber.count):
            delays.append(now - sent_at[number])

    for subscriber in subscribers:
        subscriber.on_markers = partial(note, subscriber)
    meter, started = Meter(contender), time.perf_counter()
    for tick in range(per_second * SECONDS * 2):
        await asyncio.sleep(started + tick / per_second - time.perf_counter())
        sent_at[appender.sent] = time.perf_counter()
        appender.send()
    await deliver(0)
    return meter.result(percentile(delays, 0.99) * 1000, len(delays))


async def idle_sockets(contender, count=10_000):
    streams = [await contender.new_stream() for _ in range(100)]
    subscribers = [await contender.subscriber(stream) for stream in streams]
    meter, before = Meter(contender), contender.memory()
    for _ in range(count // len(streams)):
        subscribers += await asyncio.gather(*map(contender.subscriber, streams))
    await asyncio.sleep(2)
    result = meter.result((contender.memory() - before) / count / 1024, count)
    for stream in streams:
        (await contender.appender(stream)).send()
    for subscriber in subscribers:
        await subscriber.reach(1)  # All of them are live.
    return result
