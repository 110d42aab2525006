"""The WebSocket layer itself: handshakes, fragments, pings and closing."""

import asyncio
import json

import httpx
import pytest

from tests.support.sockets import Socket

REQUEST = json.dumps({"jsonrpc": "2.0", "id": "mine", "method": "sessionViewing"})


async def test_a_message_may_come_in_fragments_and_pings_are_answered(user):
    async with user.socket() as socket:
        await socket.raw.send(["", REQUEST[:10], REQUEST[10:], ""])
        await asyncio.wait_for(await socket.raw.ping(), 30)
        assert await socket.until(lambda: socket.received) == [{"jsonrpc": "2.0", "id": "mine", "result": {}}]
    assert socket.raw.close_code == 1000


async def test_a_frame_that_breaks_the_protocol_ends_that_socket_alone(user):
    async with user.socket() as broken, user.socket() as other:
        broken.raw.transport.write(b"\x81\x02{}")  # A client must mask its frames.
        assert await broken.closed() == 1002
        assert await other.call("sessionViewing") == {}


@pytest.mark.parametrize("key", [None, b"short", b"caf\xe9"])
def test_a_malformed_handshake_is_told_what_is_wrong(server, key):
    headers = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    headers |= {"Sec-WebSocket-Key": key} if key else {}
    response = httpx.get(f"{server.url}/ws/", headers=headers, trust_env=False)
    assert response.status_code == 400
    assert "Sec-WebSocket-Key" in response.text


async def test_a_graceful_stop_acknowledges_all_that_it_stores_before_it_closes(own_server):
    user = own_server.user()
    session = user.new_session()
    async with user.socket() as socket:
        renames = [{"type": "rename", "name": str(number)} for number in range(3_000)]
        answers = [
            await socket.request("sessionCommand", sessionId=session.id, command=one) for one in renames
        ]
        await answers[0]
        own_server.process.terminate()
        assert await socket.closed() == 1012
    acks = [ack for ack in await asyncio.gather(*answers, return_exceptions=True) if isinstance(ack, dict)]
    own_server.stop()
    own_server.start()
    assert session.current()["headSeq"] == acks[-1]["seq"] == session["headSeq"] + len(acks)


async def test_a_socket_is_found_at_its_path_alone(user, server):
    with pytest.raises(Exception, match="403"):
        async with Socket(f"{server.ws_url}else/", additional_headers=user.http.headers):
            pass
