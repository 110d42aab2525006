import asyncio

import pytest

from craft.client import Client, link
from tests.agents.harness import PATIENCE_SECONDS


@pytest.mark.parametrize("turns_of_the_loop", range(8))
async def test_closing_ends_though_the_socket_breaks_in_the_same_moment(
    server, user, monkeypatch, turns_of_the_loop
):
    sockets, real_connect = [], link.connect

    async def connect(*arguments, **options):
        sockets.append(await real_connect(*arguments, **options))
        return sockets[-1]

    monkeypatch.setattr(link, "connect", connect)
    session = user.new_session()
    async with asyncio.timeout(PATIENCE_SECONDS), Client(server.url, user.token) as client:
        await client.send(session.id, "Hello")
        sockets[0].transport.abort()
        for _ in range(turns_of_the_loop):
            await asyncio.sleep(0)
    assert len(sockets) == 1
