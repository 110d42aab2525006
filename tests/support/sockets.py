"""A bare JSON-RPC client, which hides nothing that the server sends."""

import asyncio
import itertools
import json

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed
from websockets.sync import client as sync

TIMEOUT = 60


class RpcError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['data']['code']}: {error['message']}")
        self.code, self.data, self.number = error["data"]["code"], error["data"], error["code"]


def blocking_socket(url, headers):
    return sync.connect(
        url, additional_headers=headers, proxy=None, max_size=None, max_queue=None, open_timeout=TIMEOUT
    )


def next_message(socket):
    """From a blocking socket, and no heartbeat."""
    while (message := json.loads(socket.recv(TIMEOUT))).get("method") == "heartbeat":
        pass
    return message


class Socket:
    def __init__(self, url, **options):
        self._connecting = connect(
            url, max_size=None, proxy=None, compression=None, open_timeout=TIMEOUT, **options
        )
        self._ids = itertools.count(1)
        self._answers = {}
        self._arrived = asyncio.Event()
        # Every notification, and every answer that no call waits for, in order.
        self.received = []
        # These are kept apart, since any pause brings one.
        self.heartbeats = []

    async def __aenter__(self):
        self.raw = await self._connecting
        self._reader = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, *_):
        await self.raw.close()
        await self._reader

    async def request(self, method, **params):
        """Sends it, and returns the future of its result."""
        request_id = next(self._ids)
        answer = self._answers[request_id] = asyncio.get_running_loop().create_future()
        await self.raw.send(
            json.dumps({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        )
        return answer

    async def call(self, method, **params):
        return await asyncio.wait_for(await self.request(method, **params), TIMEOUT)

    def notifications(self, method):
        return [message["params"] for message in self.received if message.get("method") == method]

    @property
    def events(self):
        return self.notifications("session/event")

    @property
    def logged(self):
        return [event for event in self.events if "seq" in event]

    async def until(self, condition, timeout=TIMEOUT):
        """Waits for `condition()` to be true, and returns what it gave."""
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                assert not self._reader.done(), "The socket has closed"
                self._arrived.clear()
                await self._arrived.wait()
        return result

    async def event(self, type):  # noqa: A002
        """The first event of that type."""
        return (await self.until(lambda: [event for event in self.events if event["type"] == type]))[0]

    async def notification(self, method):
        return (await self.until(lambda: self.notifications(method)))[0]

    async def reach(self, seq):
        await self.until(
            lambda: any(message.get("params", {}).get("seq", 0) >= seq for message in reversed(self.received))
        )

    async def closed(self):
        """Waits for the server to close it, and returns the code."""
        await asyncio.wait_for(self.raw.wait_closed(), TIMEOUT)
        return self.raw.close_code

    async def _read(self):
        try:
            while True:
                frame = json.loads(await self.raw.recv())
                for message in frame if isinstance(frame, list) else [frame]:
                    self._take(message)
                self._arrived.set()
        except ConnectionClosed as closed:
            self._arrived.set()
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_exception(closed)

    def _take(self, message):
        answer = self._answers.pop(message.get("id"), None)
        if message.get("method") == "heartbeat":
            self.heartbeats.append(message["params"])
        elif answer is None:
            self.received.append(message)
        elif "error" in message:
            answer.set_exception(RpcError(message["error"]))
        else:
            answer.set_result(message["result"])
