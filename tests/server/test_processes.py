"""Two server processes on one PostgreSQL."""

import asyncio

import pytest

from tests.support.streams import delta, infos, seqs, streamed_text

pytestmark = pytest.mark.postgres_only


@pytest.mark.parametrize("with_redis", [False, True])
async def test_two_processes_writing_to_one_session_leave_no_hole_and_no_repeat(
    server, make_server, request, with_redis
):
    settings = {"REDIS_URL": request.getfixturevalue("redis").url} if with_redis else {}
    users = [server.user()]
    users = [users[0].on(make_server(beside=server, **settings).start()) for _ in range(2)]
    session = users[0].new_session()
    session.start_turn()

    async def write(socket, name):
        # Both publish the very same events, as a runner does that has reconnected to another process.
        for index in range(0, 200, 2):
            events = [*infos(1), delta(f"{index} ")]
            await socket.call("agentPublish", sessionId=session.id, generation=1, index=index, events=events)
            await socket.call(
                "sessionCommand", sessionId=session.id, command={"type": "rename", "name": f"{name}{index}"}
            )

    text = "".join(f"{index} " for index in range(0, 200, 2))
    async with users[0].socket() as first, users[1].socket() as second:
        for socket in (first, second):
            await socket.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        await asyncio.gather(write(first, "first"), write(second, "second"))
        for socket in (first, second):
            await socket.reach(2 + 100 + 200)
            await socket.until(lambda socket=socket: streamed_text(socket.events) == text)

    assert seqs(session.log) == list(range(1, 303))
    assert first.logged == second.logged == session.log
    timestamps = [event["timestamp"] for event in session.log]
    assert timestamps == sorted(set(timestamps))
