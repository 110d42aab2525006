"""How the client waits: for a server that restarts or asks for time, and for more text."""

import asyncio
import json
from contextlib import asynccontextmanager
from http import HTTPStatus

import pytest
from websockets.asyncio.server import serve

from craft.client import Client, address, link, publisher
from events_app.types.agent_events import TextComplete, TextDelta
from tests.client.support import read_until, transcript


@pytest.fixture
def pauses(monkeypatch):
    """The range that each random pause is drawn from. The pauses themselves are left out."""
    ranges = []
    monkeypatch.setattr(address.random, "uniform", lambda *bounds: ranges.append(bounds) or 0)
    return ranges


@asynccontextmanager
async def reluctant_server(codes):
    """Refuses calls, on the socket or over HTTP, with each of these codes, and then takes them."""

    async def on_socket(socket):
        async for frame in socket:
            refusal = {"error": {"message": "Later.", "data": {"code": codes.pop()}}} if codes else None
            await socket.send(
                json.dumps({"id": json.loads(frame)["id"]} | (refusal or {"result": {"seq": 7}}))
            )

    def on_request(socket, request):
        if request.path == "/ws/":
            return None
        if codes:
            body = {"code": codes.pop(), "message": "Later."}
            return socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, json.dumps(body))
        return socket.respond(HTTPStatus.OK, '{"results": []}')

    async with serve(on_socket, "127.0.0.1", 0, process_request=on_request) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def test_retryable_refusals_are_waited_out_with_growing_pauses(pauses):
    codes = ["unavailable", "rate_limited"]
    async with reluctant_server(codes) as url, Client(url, "token") as client:
        assert (await client.command("id", {"type": "compact"})).seq == 7
        codes += ["unavailable", "rate_limited"]
        assert [session async for session in client.sessions()] == []

    first, second = pauses[:2]
    assert (pauses, first < second) == ([first, second] * 2, True)


async def test_after_a_planned_restart_clients_return_spread_out_and_miss_nothing(make_server, server):
    own_server = make_server(beside=server).start()
    user = own_server.user()
    session = user.new_session()
    async with Client(own_server.url, user.token) as client, client.subscribe(session.id) as events:
        ranges, draw = [], address.random.uniform
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(address.random, "uniform", lambda *bounds: ranges.append(bounds) or draw(*bounds))
            await asyncio.to_thread(own_server.stop)
            flagged = user.on(server).session(session.id).command("flag")
            await asyncio.to_thread(own_server.start)
            [event] = await read_until(events, "session_flagged")

    assert event.seq == flagged["seq"]
    assert ranges[0] == (link.RESTART_SECONDS / 4, link.RESTART_SECONDS)


async def test_tokens_share_one_request_until_another_event_comes(client, session_id, monkeypatch):
    monkeypatch.setattr(publisher, "gather_seconds", lambda turns: 600)
    requests, encode = [], link.encode_request

    def note(request_id, method, params):
        if method == "agentPublish":
            requests.append(len(params["events"]))
        return encode(request_id, method, params)

    monkeypatch.setattr(link, "encode_request", note)
    async with await client.start_turn(session_id) as turn:
        await turn.publish(TextDelta(text="First"))
        await turn.flush()
        for _ in range(100):
            await turn.publish(TextDelta(text="."))
            await asyncio.sleep(0)
        await turn.publish(TextComplete())

    assert requests == [1, 3]
    assert (await transcript(client, session_id))[1] == ("assistant", "First" + "." * 100)
