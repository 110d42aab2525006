"""Bad input gets a clear error, stores nothing, and leaves the connection usable where it can."""

import json
from contextlib import suppress

import pytest
from websockets.exceptions import ConnectionClosed

from events_app.types.limits import MAX_FRAME_BYTES
from tests.support.server import Refused
from tests.support.sockets import RpcError
from tests.support.streams import answer

pytestmark = pytest.mark.both_databases


def request(method, params):
    return json.dumps({"jsonrpc": "2.0", "id": "bad", "method": method, "params": params})


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def tool_start(tool_input):
    return {"type": "tool_start", "toolName": "Bash", "toolUseId": "a", "input": tool_input}


async def test_over_websocket(user, server):
    session, foreign = user.new_session(), server.user().new_session()
    session.start_turn()
    head = session.current()["headSeq"]
    mine = {"sessionId": session.id}
    publishing = {**mine, "generation": 1, "index": 0}
    cases = [
        ("{not json", "invalid_json"),
        ("", "invalid_json"),
        (b"\xff\xfe", "invalid_json"),
        ('{"jsonrpc": "2.0", "id": 1, "method": "sessionSend", "params": {"text": NaN}}', "invalid_json"),
        ("[]", "invalid_request"),
        ('{"id": "bad", "method": "sessionSend"}', "invalid_request"),
        ("[" * 100_000, "too_deep"),
        (request("sessionExplode", {}), "unknown_method"),
        (request("sessionSend", [session.id]), "invalid_params"),
        (request("sessionSend", {**mine, "text": 7}), "invalid_params"),
        (request("sessionSend", {**mine, "text": " "}), "invalid_params"),
        (request("sessionSend", {**mine, "text": "x" * 1_000_001}), "invalid_params"),
        (request("sessionSend", {"text": "Hi"}), "invalid_params"),
        (request("sessionSend", {"sessionId": foreign.id, "text": "Hi"}), "not_found"),
        (request("sessionSubscribe", {"sessionId": foreign.id}), "not_found"),
        (request("sessionSubscribe", {**mine, "afterSeq": -1}), "invalid_params"),
        (request("sessionSubscribe", {**mine, "afterSeq": 10**30}), "invalid_params"),
        (request("sessionCommand", {**mine, "command": {"type": "explode"}}), "invalid_params"),
        (request("agentConnect", {"connection": "a/b", "runnerId": "r"}), "invalid_params"),
        (request("turnStart", mine), "turn_in_progress"),
        (request("agentPublish", {**publishing, "events": [{"type": "explode"}]}), "invalid_event"),
        (request("agentPublish", {**publishing, "events": [tool_start(nested(70))]}), "too_deep"),
        (request("agentPublish", {**publishing, "events": [answer("x")] * 5001}), "invalid_params"),
        (request("agentPublish", {**publishing, "index": 5, "events": [answer("x")]}), "index_gap"),
        (request("agentPublish", {**publishing, "generation": 9, "events": []}), "unknown_generation"),
    ]
    async with user.socket() as socket:
        for frame, code in cases:
            socket.received.clear()
            await socket.raw.send(frame)
            [refusal] = await socket.until(
                lambda: [message for message in socket.received if "error" in message]
            )
            assert refusal["error"]["data"]["code"] == code, frame[:200]
            assert 0 < len(refusal["error"]["message"]) < 500
        assert (await socket.call("sessionSubscribe", **mine))["headSeq"] == head
        await socket.call("agentPublish", **publishing, events=[tool_start(nested(50))])
    assert foreign.current()["headSeq"] == 1


async def test_a_frame_over_the_limit_closes_the_socket_as_too_big(user):
    async with user.socket() as socket:
        with suppress(ConnectionClosed):
            await socket.raw.send("x" * (MAX_FRAME_BYTES + 1))
        assert await socket.closed() == 1009


async def test_an_invalid_event_is_named_and_uses_up_no_index(user):
    session = user.new_session()
    publishing = {"sessionId": session.id, "generation": session.start_turn()["generation"], "index": 0}
    async with user.socket() as socket:
        with pytest.raises(RpcError, match=r"events\[1\].*toolName") as refused:
            await socket.call(
                "agentPublish", **publishing, events=[answer("A"), {"type": "tool_start"}, answer("B")]
            )
        assert (refused.value.code, refused.value.data["index"], session.messages) == ("invalid_event", 1, [])
        published = await socket.call("agentPublish", **publishing, events=[answer("A"), answer("B")])
    assert published["nextIndex"] == 2
    assert [message["content"] for message in session.messages] == ["A", "B"]


def test_over_http(user):
    session = user.new_session()
    messages = f"{session.path}messages/"
    cases = [
        (messages, "{not json", 400, "invalid_json"),
        (messages, "[]", 400, "invalid_params"),
        (messages, '{"text": 7}', 400, "invalid_params"),
        (messages, "[" * 100_000, 400, "too_deep"),
        (messages, "x" * (MAX_FRAME_BYTES + 1), 413, "too_large"),
        (f"{session.path}commands/", '{"type": "explode"}', 400, "invalid_params"),
        (f"{session.path}commands/", '{"type": "setSessionStatus", "state": "nope"}', 400, "unknown_status"),
        (f"{session.path}turns/", "{}", 409, "nothing_waiting"),
        (f"{session.path}events/", "{}", 405, "method_not_allowed"),
        ("/api/sessions/nope%00/messages/", '{"text": "Hi"}', 404, "not_found"),
        ("/api/sessions/", '{"permissionMode": "yolo"}', 400, "invalid_params"),
        ("/api/nothing", "{}", 404, "not_found"),
    ]
    for path, body, status, code in cases:
        response = user.http.post(path, content=body, headers={"Content-Type": "application/json"})
        assert (response.status_code, response.json()["code"]) == (status, code), (path, body[:50])
    assert user.http.post(messages, data={"text": "Hi"}).json()["code"] == "unsupported_media_type"
    with pytest.raises(Refused, match="invalid_params"):
        user.get(f"{session.path}events/", afterSeq="soon")
    assert session.current()["headSeq"] == 1
