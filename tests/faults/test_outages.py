"""One fault at a time: what clients see while it lasts, and that all recovers unaided."""

import asyncio
import time
from contextlib import closing
from functools import partial

import psycopg
import pytest

from tests.faults.cluster import frozen, limit_file_size
from tests.support.programs import wait_until
from tests.support.server import Refused, Server
from tests.support.sockets import RpcError
from tests.support.stores import Postgres
from tests.support.streams import COMPLETE, delta, infos, seqs, streamed_text


def unless_unavailable(call):
    try:
        return call()
    except Refused as refused:
        if refused.code != "unavailable":
            raise


def assert_retryable(session):
    response = session.user.http.post(f"{session.path}messages/", json={"text": "Refused"})
    assert (response.status_code, response.json()["code"]) == (503, "unavailable")
    assert response.headers["Retry-After"]


@pytest.fixture
def own_postgres():
    with closing(Postgres()) as postgres:
        yield postgres


@pytest.mark.postgres_only
async def test_with_postgres_down_writes_are_retryable_and_all_recovers_unaided(
    own_postgres, tmp_path, request
):
    server = Server(tmp_path, DATABASE_URL=own_postgres.new_database())
    request.addfinalizer(server.stop)
    user = server.start().user()
    session = user.new_session()
    session.start_turn("Go")
    async with user.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        session.publish(delta("Half a sen"))
        own_postgres.stop()

        async def by_socket():
            with pytest.raises(RpcError) as refused:
                await socket.call("sessionSend", sessionId=session.id, text="Refused")
            assert (refused.value.code, refused.value.data["retryable"]) == ("unavailable", True)

        async def by_new_socket():
            async with user.socket() as newcomer:
                assert await newcomer.closed() == 1013

        health, *_ = await asyncio.gather(
            asyncio.to_thread(user.http.get, "/healthz"),
            asyncio.to_thread(assert_retryable, session),
            by_socket(),
            by_new_socket(),
        )
        assert health.status_code == 503

        own_postgres.start()
        publish = partial(session.publish, delta("tence."), COMPLETE)
        await socket.reach(wait_until(lambda: unless_unavailable(publish), "recovery")["seq"])

    assert socket.logged == session.log
    assert streamed_text(socket.events).startswith("Half a sen")
    assert [message["content"] for message in session.messages] == ["Go", "Half a sentence."]


@pytest.mark.postgres_only
def test_a_database_that_has_turned_read_only_is_an_outage(own_server):
    """As after a failover. A runner would give up an event that was refused for any other reason."""
    session = own_server.user().new_session()
    with psycopg.connect(own_server.environment["DATABASE_URL"], autocommit=True) as admin:

        def set_read_only(value):
            admin.execute(f"ALTER DATABASE {admin.info.dbname} SET default_transaction_read_only = {value}")
            admin.execute(
                "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )

        set_read_only("on")
        wait_until(lambda: unless_unavailable(session.current), "reads to work again")
        for _ in range(2):  # The first meets the writer's dead connection, and the second a read-only one.
            assert_retryable(session)
        set_read_only("off")
    wait_until(lambda: unless_unavailable(partial(session.send, "Taken")), "recovery")
    assert [message["content"] for message in session.snapshot()["queue"]] == ["Taken"]


@pytest.mark.postgres_only
async def test_a_server_that_freezes_holding_a_lock_loses_it(make_server):
    sleeper = make_server(CRAFT_LEASE_SECONDS="10").start()
    user = sleeper.user()
    session = user.on(make_server(beside=sleeper).start()).new_session()
    url = sleeper.environment["DATABASE_URL"]
    async with user.socket() as socket:
        # The test holds the lock until the server waits for it, so that the server gets it while frozen.
        with psycopg.connect(url) as holder, psycopg.connect(url, autocommit=True) as watcher:
            holder.execute("SELECT 1 FROM events_app_stream FOR UPDATE")
            stuck = await socket.request("sessionSend", sessionId=session.id, text="Never acknowledged")
            waiters = "SELECT 1 FROM pg_stat_activity WHERE %s = ANY(pg_blocking_pids(pid))"
            wait_until(lambda: watcher.execute(waiters, [holder.info.backend_pid]).rowcount, "a waiter")
            with frozen(sleeper.process):
                holder.rollback()
                session.send("Through another server")

        with pytest.raises(RpcError, match="unavailable"):
            await stuck
        await socket.call("sessionSend", sessionId=session.id, text="After waking")

    waiting = [message["content"] for message in session.snapshot()["queue"]]
    assert waiting == ["Through another server", "After waking"]


def test_a_turn_goes_on_once_a_full_disk_has_room(own_server):
    session = own_server.user().new_session()
    session.start_turn("Go")
    limit_file_size([own_server.process.pid], 0)
    assert_retryable(session)
    limit_file_size([own_server.process.pid], "unlimited")
    assert not session.publish(*infos(3)).get("turnEnded")
    assert [message["content"] for message in session.messages] == ["Go", "x", "x", "x"]


def test_the_time_of_a_full_disk_does_not_count_against_a_lease(make_server):
    lease_seconds = 5
    server = make_server(CRAFT_LEASE_SECONDS=str(lease_seconds)).start()
    session = server.user().new_session()
    session.start_turn("Go")
    limit_file_size([server.process.pid], 0)
    full_until, refused_at = time.time() + lease_seconds + 1, 0
    while refused_at < full_until:
        refused_at = time.time()
        assert_retryable(session)
        time.sleep(0.2)
    assert session.current()["isProcessing"]

    limit_file_size([server.process.pid], "unlimited")
    # The runner, which is backing off, has a whole lease to come back in.
    wait_until(lambda: not session.current()["isProcessing"], "the lease to run out")
    assert session.log[-1]["timestamp"] >= int(refused_at + lease_seconds) * 1000
    assert seqs(session.log) == list(range(1, session.current()["headSeq"] + 1))
