import asyncio


class Backpressure:
    """A Twisted push producer: it is told when the peer has stopped reading, and when it has caught up."""

    __slots__ = ("_flowing",)

    def __init__(self) -> None:
        self._flowing: asyncio.Event | None = None

    def pauseProducing(self) -> None:  # noqa: N802
        self._flowing = self._flowing or asyncio.Event()

    def resumeProducing(self) -> None:  # noqa: N802
        if self._flowing:
            self._flowing.set()
            self._flowing = None

    stopProducing = resumeProducing  # noqa: N815

    async def drained(self) -> None:
        if self._flowing:
            await self._flowing.wait()
