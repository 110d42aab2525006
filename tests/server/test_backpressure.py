"""A client that does not keep up costs the server a bounded amount of memory, and loses nothing."""

import asyncio
import json
import re
import socket
from pathlib import Path

from websockets.asyncio.client import connect

from events_app.types.limits import MIB
from tests.support.sockets import TIMEOUT
from tests.support.streams import delta, infos, seqs, server_sent_events, streamed_text


def resident_mib(server):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024


def unbuffered_socket(user):
    """It takes from the network only what the test reads."""
    raw = socket.socket()
    raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)
    raw.connect(("127.0.0.1", user.server.port))
    headers = {"Authorization": f"Bearer {user.token}"}
    return connect(
        user.server.ws_url,
        sock=raw,
        additional_headers=headers,
        max_size=None,
        max_queue=1,
        ping_interval=None,
        open_timeout=TIMEOUT,
    )


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


async def test_clients_that_stop_reading_during_200_mb_hold_up_nobody_and_miss_nothing(user, server):
    session = user.new_session()
    session.start_turn()
    session.publish(delta("Before. "))
    async with unbuffered_socket(user) as stalled, user.socket() as reading:
        with server_sent_events(user.http, f"{session.path}stream/?afterSeq=0") as stalled_stream:
            await stalled.send(request("sessionSubscribe", sessionId=session.id, afterSeq=0))
            await reading.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
            for index in range(1, 201):
                acked = await reading.call(
                    "agentPublish", sessionId=session.id, generation=1, index=index, events=infos(1, MIB)
                )
                await reading.reach(acked["seq"])
                reading.received.clear()
                await stalled.pong()  # One that is silent too is cut off within a minute.
                if index == 20:
                    warm = resident_mib(server)
            assert resident_mib(server) - warm < 60
            head = session.publish(delta("After."), index=201)["seq"]

            events = []
            while not streamed_text(events).endswith("After."):
                if (message := json.loads(await stalled.recv())).get("method") == "session/event":
                    message["params"]["payload"].pop("message", None)
                    events.append(message["params"])
            assert (seqs(events), streamed_text(events)) == (list(range(1, head + 1)), "Before. After.")
            ids = (int(sent["id"].partition(":")[0]) for sent in stalled_stream if "id" in sent)
            assert [next(ids) for _ in range(30)] == list(range(1, 31))
    user.http.delete(session.path)


async def test_a_client_that_sends_without_reading_is_made_to_wait(user, server):
    session = user.new_session()
    session.start_turn()
    session.publish(*infos(25, 10_000))
    frame = request("sessionSubscribe", sessionId=session.id, includeSnapshot=True, padding="x" * 100_000)
    before = resident_mib(server)
    async with unbuffered_socket(user) as flooding:
        sent = 0
        try:
            while sent < 2000:
                await asyncio.wait_for(flooding.send(frame), 2)
                sent += 1
        except TimeoutError:
            pass
        assert sent < 500
        assert resident_mib(server) - before < 60
        flooding.transport.abort()
    assert user.get(session.path)["id"] == session.id
