"""Clients that subscribe. Each resumes from its cursor, and now and then leaves as on a reload."""

import asyncio
from contextlib import suppress
from itertools import cycle

import httpx
import msgspec
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from craft.client.link import SILENCE_SECONDS
from craft.client.rest import session_path
from craft.client.wire import decode_frame, encode_request
from events_app.types.refusals import RETRYABLE
from events_app.types.session_events import Envelope
from events_app.types.sessions import Snapshot
from tests.faults.history import Reading

_DECODERS = {
    "session/event": msgspec.json.Decoder(Envelope).decode,
    "sessionSnapshot": msgspec.json.Decoder(Snapshot).decode,
}
_RETRY_SECONDS = 0.3


async def by_client(cluster, session_id, reading):
    """In batches, through `craft.client`, which reconnects by itself."""
    options = {"delivery_kind": reading.kind, "mode": reading.mode}
    cursor = {"after_seq": reading.seq, "after_timestamp": reading.timestamp}
    async with cluster.client() as client, client.subscribe(session_id, **options, **cursor) as items:
        async for item in items:
            reading.take(item)


async def by_bare_socket(cluster, session_id, reading):
    """One event a frame, with nothing between the server and the record."""
    address = cluster.client().address
    params = {
        "sessionId": session_id,
        "deliveryKind": reading.kind,
        "mode": reading.mode,
        "afterSeq": reading.seq,
        "afterTimestamp": reading.timestamp,
    }
    options = {"max_size": None, "proxy": None, "compression": None, "close_timeout": 0}
    with suppress(OSError, WebSocketException):
        async with connect(address.socket_url, additional_headers=address.headers, **options) as socket:
            await socket.send(encode_request(1, "sessionSubscribe", params), text=True)
            while not (message := decode_frame(await socket.recv(decode=False))).error:
                _take(reading, message.method, message.params)
            assert message.error.data["code"] in RETRYABLE, message.error


async def by_event_stream(cluster, session_id, reading):
    """As a browser does: always the same URL, with the cursor in `Last-Event-ID`."""
    headers = cluster.client().address.headers
    if reading.seq:
        headers["Last-Event-ID"] = f"{reading.seq}:{reading.timestamp}"
    params = {"deliveryKind": reading.kind, "mode": reading.mode, "afterSeq": 0}
    url = f"{cluster.url}{session_path(session_id)}stream/"
    with suppress(httpx.TransportError):
        async with (
            httpx.AsyncClient(timeout=SILENCE_SECONDS, verify=False, trust_env=False) as http,
            http.stream("GET", url, params=params, headers=headers) as response,
        ):
            assert response.status_code in (200, 429, 503), response.status_code
            rest = b""
            async for chunk in response.aiter_bytes():
                *blocks, rest = (rest + chunk).split(b"\n\n")
                for block in blocks:
                    fields = dict(line.split(b": ", 1) for line in block.split(b"\n"))
                    _take(reading, fields.get(b"event", b"").decode(), fields.get(b"data"))


def _take(reading, method, params):
    if decode := _DECODERS.get(method):
        reading.take(decode(params))


def every_sort():
    """Each delivery kind by each transport, again and again, as pairs of a transport and its record."""
    kinds = [
        ("desktop-continuous", "progress"),
        ("web-remote-replayable", "progress"),
        *(("bot-channel-continuous", mode) for mode in ("final_only", "progress", "streaming")),
    ]
    transports = [by_client, by_bare_socket, by_event_stream]
    # Three and five have no common factor, so the two cycles meet in every way.
    for transport, (kind, mode) in zip(cycle(transports), cycle(kinds)):
        yield transport, Reading(f"{kind} ({mode}) {transport.__name__}", kind, mode)


async def keep_reading(cluster, session_id, transport, reading, rng):
    while True:
        reading.start_afresh()
        with suppress(TimeoutError):
            async with asyncio.timeout(rng.uniform(3, 40)):
                await transport(cluster, session_id, reading)
        await asyncio.sleep(_RETRY_SECONDS)
