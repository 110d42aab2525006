import signal

import psutil
import pytest

from tests.support.programs import is_listening, wait_until


def workers_of(server):
    return {child.pid for child in psutil.Process(server.process.pid).children()}


def test_workers_on_sqlite_are_refused_with_the_reason(make_server):
    assert "needs PostgreSQL" in make_server().craft("serve", "--workers", 2, check=False).stderr


def test_a_redis_url_that_names_no_redis_is_refused(make_server):
    assert (
        "must start with redis://"
        in make_server(REDIS_URL="localhost:6379").craft("serve", check=False).stderr
    )


@pytest.mark.postgres_only
def test_workers_without_redis_or_enough_connections_are_refused_with_the_reason(make_server, redis):
    assert "needs Redis" in make_server().craft("serve", "--workers", 2, check=False).stderr
    refused = make_server(REDIS_URL=redis.url).craft("serve", "--workers", 50, check=False)
    assert "max_connections" in refused.stderr


@pytest.mark.postgres_only
async def test_workers_are_replaced_when_they_die_and_on_sighup_and_none_outlives_the_server(
    make_server, redis
):
    server = make_server(REDIS_URL=redis.url).start("--no-agent", "--workers", "2")
    wait_until(lambda: "Craft Sessions is at" in server.log)
    user = server.user()
    session = user.new_session()

    victim, survivor = workers_of(server)
    psutil.Process(victim).kill()
    [replacement] = wait_until(lambda: workers_of(server) - {victim, survivor}, "a replacement")
    wait_until(lambda: psutil.Process(replacement).num_threads() > 1, "the replacement to get going")

    def all_are_new():
        workers = workers_of(server)
        assert len(workers) >= 2, "The new one starts first"
        assert session.current()["id"] == session.id
        return not workers & old

    old = workers_of(server)
    async with user.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id)
        server.process.send_signal(signal.SIGHUP)
        assert await socket.closed() == 1012
    wait_until(all_are_new, "the rolling restart")
    assert len(workers_of(server)) == 2

    server.kill()
    wait_until(lambda: not is_listening(server.port), "the workers to stop")
