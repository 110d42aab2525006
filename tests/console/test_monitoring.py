"""The overview's figures, metrics and logs, each on a server that holds only what the test has done."""

import json
import socket
import sqlite3
from contextlib import closing

import pytest
from websockets.sync.client import connect

from tests.browser.support import COMPLETE, approval, text
from tests.console.metrics import TOKEN, samples, scrape
from tests.console.signed_in import SignedIn
from tests.support.programs import wait_until
from tests.support.server import User
from tests.support.stores import Postgres


def owner_of(server):
    return User(server, "owner", server.token("owner"))


def test_there_are_no_metrics_unless_a_token_is_set(server):
    assert scrape(server).status_code == 404


@pytest.mark.both_databases
def test_metrics_and_the_overview_count_what_happened(make_server):
    server = make_server(CRAFT_METRICS_TOKEN=TOKEN, CRAFT_LEASE_SECONDS="3600").start()
    user = owner_of(server)
    for wrong in (TOKEN[:-1], user.token):
        assert scrape(server, wrong).status_code == 401
    assert f'craft_batch_size_count{{pid="{server.process.pid}"}}' in scrape(server).text
    operator = SignedIn(user)
    assert "Nothing is stuck" in operator.reads("/admin/")

    billed, asking, waiting = (user.new_session() for _ in range(3))
    for model, tokens, cost in [("big", 2_000, 1.25), ("small", 500, 0.5), ("big", 1_000, 2)]:
        billed.start_turn("Go")
        used = {"inputTokens": tokens, "outputTokens": 100, "costUsd": cost}
        billed.publish(text("Done"), COMPLETE | {"usage": used, "model": model})
    asking.start_turn("Go")
    asking.publish(approval("r", "ls"))
    waiting.send("Go")
    writes, events = 3 + 3 * 3 + 3 + 1, sum(len(session.log) for session in (billed, asking, waiting))

    wait_until(lambda: samples(server)["craft_search_lag_events"] == 0, "the index")
    found = samples(server)
    expected = {
        "craft_database_up": 1,
        "craft_sessions": 3,
        "craft_events": events,
        "craft_open_turns": 1,
        "craft_asking_sessions": 1,
        "craft_waiting_sessions": 1,
        "craft_stuck_sessions": 0,
        "craft_batch_size_sum": writes,
        "craft_append_seconds_count": writes,
        "craft_subscribers live": 0,
    }
    assert {name: found[name] for name in expected} == expected
    assert found["craft_append_seconds_sum"] > found["craft_commit_seconds_sum"] > 0
    wait_until(lambda: samples(server)["craft_event_loop_lag_seconds_count"] > 0, "a sample of the loop")

    overview = operator.reads("/admin/", days=7)
    assert "3 Sessions 1 Running 1 With an open request 1 Waiting for a runner 0 Stuck" in overview
    assert "$3.75 in 3 turns" in overview
    assert "3.5k in 300 out" in overview
    assert "owner 3 3.8k $3.75" in overview
    assert "big 2 3.2k $3.25 small 1 600 $0.50" in overview
    assert f"Events {events} " in overview

    sees_a_subscriber_fall_behind(server, user, billed)


@pytest.mark.postgres_only
def test_a_scrape_is_answered_while_the_database_is_away(make_server):
    with closing(Postgres()) as postgres:
        server = make_server(CRAFT_METRICS_TOKEN=TOKEN, DATABASE_URL=postgres.new_database()).start()
        postgres.stop()
        found = samples(server)
    assert (found["craft_database_up"], found["craft_subscribers live"]) == (0, 0)
    assert "craft_open_turns" not in found


def sees_a_subscriber_fall_behind(server, user, session):
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", server.port))
    headers = {"Authorization": f"Bearer {user.token}"}
    options = {"max_queue": 1, "max_size": None, "compression": None, "close_timeout": 0}
    with connect(server.ws_url, sock=narrow, additional_headers=headers, **options) as reader:
        request = {"jsonrpc": "2.0", "id": 1, "method": "sessionSubscribe"}
        reader.send(json.dumps(request | {"params": {"sessionId": session.id}}))
        wait_until(lambda: samples(server)["craft_subscribers live"] == 1)
        assert samples(server)["craft_subscriber_lag_events"] == 0

        session.start_turn("Go")
        for n in range(8):
            session.publish(text("." * 1_000_000, turnId=str(n)))
        session.publish(COMPLETE)
        wait_until(lambda: samples(server)["craft_subscribers catching_up"], "the subscriber to fall behind")
        found = samples(server)
        assert (found["craft_subscribers live"], found["craft_subscribers catching_up"]) == (0, 1)
        assert 0 < found["craft_subscriber_lag_events"] <= 9

        while '"complete"' not in reader.recv(60):
            pass
        wait_until(lambda: samples(server)["craft_subscriber_lag_events"] == 0)


def test_a_failure_is_logged_as_json_without_prompt_path_token_or_detail(own_server):
    user = owner_of(own_server)
    session = user.new_session()
    shared = session.command("share") and session.current()["sharedUrl"]
    with closing(sqlite3.connect(own_server.data_dir / "craft.sqlite3", timeout=30)) as database, database:
        database.execute('UPDATE events_app_stream SET state = \'{"session": "a detail"}\'')
    greeting = own_server.log

    assert user.http.post(f"{session.path}messages/", json={"text": "a prompt"}).status_code == 500
    assert user.http.get(f"{shared}messages/").status_code == 500
    assert user.http.get("/", headers={"Host": "a-detail.example"}).status_code == 400

    logged = own_server.log.removeprefix(greeting)
    records = [json.loads(line) for line in logged.splitlines()]
    assert {"time", "level", "logger", "message"} <= set.intersection(*map(set, records))
    assert any(record.get("error") == "ValidationError" and record["stack"] for record in records)
    assert "share/<slug:share_id>/messages/" in {record.get("route") for record in records}
    assert "set CRAFT_PUBLIC_URL" in records[-1]["message"]
    for private in ("prompt", "detail", ".py", str(own_server.folder), user.token, shared.split("/")[-2]):
        assert private not in logged
