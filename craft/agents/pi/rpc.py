"""Pi as a child process that speaks JSON lines."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from craft.agents.processes import Child
from events_app.types.base import JsonObject


class Rpc:
    """Hands every record to `on_record`, in order, except the responses that a `call` waits for."""

    def __init__(self, child: Child, on_record: Callable[[JsonObject], None]) -> None:
        self.child = child
        # Done once Pi's output has ended.
        self.reading = asyncio.create_task(self._read(on_record))
        self._ids = count()
        self._calls: dict[str, asyncio.Future[JsonObject]] = {}

    def send(self, kind: str, **fields: object) -> None:
        self.child.stdin.write(json.dumps({"type": kind, **fields}).encode() + b"\n")

    async def call(self, kind: str, **fields: object) -> JsonObject:
        call_id = str(next(self._ids))
        response: asyncio.Future[JsonObject] = asyncio.Future()
        self._calls[call_id] = response
        self.send(kind, id=call_id, **fields)
        ends: list[asyncio.Future[Any]] = [response, self.reading]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        if not response.done():
            raise await self.child.crash()
        return response.result()

    async def close(self) -> None:
        await self.child.stop()
        self.reading.cancel()

    async def _read(self, on_record: Callable[[JsonObject], None]) -> None:
        async for line in self.child.stdout:
            match _parse(line):
                case {"type": "response", "id": str(call_id)} as response if call_id in self._calls:
                    self._calls.pop(call_id).set_result(response)
                case {"type": str()} as record:
                    on_record(record)


def _parse(line: bytes) -> Any:
    # A wrapper script may print lines of its own, and a killed Pi leaves half of one.
    with suppress(ValueError):
        return json.loads(line)
    return None
