"""Several servers on one PostgreSQL, and a Redis that comes and goes.

A `status` event is stored nowhere, so only a broadcast can take it to another process.
"""

import asyncio
import random
from contextlib import closing
from uuid import uuid4

import pytest
from channels_redis.core import RedisChannelLayer
from redis import Redis as RedisClient

from events_app.delivery.relay import GROUP
from tests.client.support import in_background
from tests.support.sockets import TIMEOUT
from tests.support.stores import Redis
from tests.support.streams import COMPLETE, answer, delta, infos, streamed_text, types

pytestmark = pytest.mark.postgres_only


@pytest.fixture
def user_on_each(server, make_server):
    """Starts a server for each Redis URL, and gives one user through each."""

    async def start(*redis_urls):
        servers = [make_server(beside=server, REDIS_URL=url) for url in redis_urls]
        await asyncio.gather(*(asyncio.to_thread(one.start) for one in servers))
        user = server.user()
        return [user.on(one) for one in servers]

    return start


async def broadcast_arrives(session, socket):
    status = {"type": "status", "message": uuid4().hex}
    async with asyncio.timeout(TIMEOUT):
        while not any(event["payload"].get("message") == status["message"] for event in socket.events):
            session.publish(status)
            await asyncio.sleep(0.1)


async def test_redis_carries_broadcasts_and_delivery_outlasts_it(user_on_each, redis):
    writer, reader = await user_on_each(redis.url, redis.url)
    session = writer.new_session()
    session.start_turn()
    async with reader.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        await broadcast_arrives(session, socket)

        with RedisClient.from_url(redis.url) as client:
            assert client.delete(f"asgi:group:{GROUP}")  # As when the group expires.
        await broadcast_arrives(session, socket)

        await asyncio.sleep(6)  # Idle for longer than the layer's blocking read.
        await broadcast_arrives(session, socket)
        assert "channel layer is unavailable" not in reader.server.log

        redis.stop()
        unheard = {"type": "status", "message": "Unheard"}
        await socket.reach(session.publish(unheard, *infos(2), delta("Without Redis"))["seq"])
        await socket.until(lambda: streamed_text(socket.events) == "Without Redis")
        assert "Unheard" not in [event["payload"].get("message") for event in socket.events]

        redis.start()
        await broadcast_arrives(session, socket)
    assert socket.logged == session.log


class LossyBridge:
    """Carries the group's messages from one Redis to another, and drops, repeats and reorders them."""

    def __init__(self, source_url, target_url):
        self._source, self._target = RedisChannelLayer([source_url]), RedisChannelLayer([target_url])
        self.drops_all = False

    async def carry(self):
        rng, delayed = random.Random(1), []
        channel = await self._source.new_channel()
        await self._source.group_add(GROUP, channel)
        while True:
            message = await self._source.receive(channel)
            delayed += [message] * (0 if self.drops_all else rng.choice([0, 1, 1, 2]))
            rng.shuffle(delayed)
            while delayed and rng.random() < 0.6:
                await self._target.group_send(GROUP, delayed.pop())


async def test_a_layer_that_drops_repeats_and_reorders_changes_nothing(user_on_each, redis):
    with closing(Redis()) as far_redis:
        writer, reader = await user_on_each(redis.url, far_redis.url)
        bridge = LossyBridge(redis.url, far_redis.url)
        session = writer.new_session()
        session.start_turn()
        async with in_background(bridge.carry()), reader.socket() as socket:
            await socket.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
            await broadcast_arrives(session, socket)
            for number in range(100):
                await asyncio.to_thread(session.publish, *infos(number % 3), delta(f"{number} "))
            text = "".join(f"{number} " for number in range(100))
            await socket.until(lambda: streamed_text(socket.events) == text)

            bridge.drops_all = True
            await socket.reach(session.publish(answer(""), COMPLETE)["seq"])
    assert socket.logged == session.log


async def test_publisher_subscriber_viewer_and_stop_may_each_be_on_another_process(user_on_each, redis):
    publisher, subscriber, viewer, stopper = await user_on_each(*[redis.url] * 4)
    session = publisher.new_session()
    at_stopper = stopper.session(session.id)
    async with publisher.socket() as runner, subscriber.socket() as window, viewer.socket() as phone:
        await phone.call("sessionViewing", sessionId=session.id)
        await runner.call("sessionSubscribe", sessionId=session.id, loggedOnly=True)
        stopped = session.start_turn("First")
        session.publish(delta("Half a sen"))
        await window.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        await window.event("text_delta")

        at_stopper.command("interrupt")
        await runner.event("interrupted")
        at_stopper.send("Second")
        session.start_turn()
        assert session.publish(delta("tence."), answer(""), generation=stopped["generation"])["turnEnded"]
        await window.reach(session.publish(delta("Whole."), answer(""), COMPLETE)["seq"])
        assert not at_stopper.current()["hasUnread"]

    assert window.logged == session.log
    assert types(window.logged).count("complete") == 2
    assert [message["content"] for message in at_stopper.messages] == [
        "First",
        "Half a sen",
        "Response interrupted",
        "Second",
        "Whole.",
    ]
