"""One user's share of a process has an end, and the others' does not depend on it."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from django.db import transaction

from events_app.models import Event
from events_app.writer import MAX_BATCH_WEIGHT
from tests.support.server import Refused
from tests.support.streams import infos


async def test_past_their_quotas_a_user_is_refused_and_another_is_served(make_server):
    server = make_server(CRAFT_REQUESTS_PER_SECOND="1", CRAFT_CONNECTIONS_PER_USER="3").start()
    greedy, modest = server.user(), server.user()
    session = greedy.new_session()
    async with AsyncExitStack() as sockets:
        for _ in range(3):
            await (await sockets.enter_async_context(greedy.socket())).call("sessionViewing")
        async with greedy.socket() as surplus, modest.socket() as welcome:
            assert await surplus.closed() == 1013
            assert "3 sockets" in surplus.raw.close_reason
            assert await welcome.call("sessionViewing") == {}
        with pytest.raises(Refused, match="rate_limited: A user may have 3 sockets"):
            greedy.get(f"{session.path}stream/")
    async with greedy.socket() as again:
        assert await again.call("sessionViewing") == {}

    responses = [greedy.http.get(session.path) for _ in range(100)]
    assert {response.status_code for response in responses[:15]} == {200}
    refused = next(response for response in responses if response.is_error)
    assert (refused.status_code, refused.json()["code"]) == (429, "rate_limited")
    assert refused.headers["Retry-After"] == "1"
    assert modest.new_session()


async def test_a_light_client_does_not_wait_behind_a_heavy_one(user):
    busy, quiet = user.new_session(), user.new_session()
    busy.start_turn()
    async with user.socket() as heavy, user.socket() as light:
        # The database's lock holds the writer until all is queued, which the answer to a later call shows.
        with transaction.atomic():
            flood = [
                await heavy.request(
                    "agentPublish", sessionId=busy.id, generation=1, index=index, events=infos(500)
                )
                for index in range(0, 5 * MAX_BATCH_WEIGHT, 500)
            ]
            await heavy.call("sessionUnsubscribe", sessionId=busy.id)
            sent = await light.request("sessionSend", sessionId=quiet.id, text="Hello")
            await light.call("sessionUnsubscribe", sessionId=quiet.id)
        await asyncio.gather(sent, *flood)

    message = Event.objects.get(stream_id=quiet.id, type="user_message")
    ahead = Event.objects.filter(stream_id=busy.id, type="info", pk__lt=message.pk)
    assert ahead.count() <= 2 * MAX_BATCH_WEIGHT
    user.http.delete(busy.path)


async def test_one_user_may_hold_1000_sockets_and_publish_2000_events_at_once(user):
    session = user.new_session()
    session.start_turn()
    async with AsyncExitStack() as stack:
        sockets = [await stack.enter_async_context(user.socket()) for _ in range(1_000)]
        acked = await sockets[0].call(
            "agentPublish", sessionId=session.id, generation=1, index=0, events=infos(2_000)
        )
        assert acked["nextIndex"] == 2_000
        assert await sockets[-1].call("sessionViewing") == {}
