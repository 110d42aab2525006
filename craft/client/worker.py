"""Offers a connection, and takes its turns."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, KeysView
from contextlib import suppress
from uuid import uuid4

from craft.client.link import logger
from craft.client.rest import Rest
from craft.client.turn import Turn
from craft.client.turns import Turns
from events_app.types.calls import Capabilities, ConnectAgent
from events_app.types.refusals import Refusal

# How long a worker that is finishing its last turns waits for a server that is away.
DRAIN_PATIENCE_SECONDS = 120


class Worker(ABC):
    """Sessions take their turns in the order in which they asked, one turn at a time each."""

    def __init__(self, rest: Rest, connection: str, capabilities: Capabilities, max_sessions: int) -> None:
        self.connection = connection
        self.max_sessions = max_sessions
        self._offer = ConnectAgent(connection, uuid4().hex, capabilities)
        self._turns = Turns(rest)
        self.link = self._turns.link
        self.link.greet = self._connect
        self.link.handlers["agent/work"] = lambda params: self._want(params["sessionId"])
        self.link.handlers["agent/replaced"] = lambda _: self._step_down()
        self._waiting: dict[str, None] = {}
        self._unprompted: set[str] = set()
        self._busy: dict[str, asyncio.Task[None]] = {}
        self._draining = asyncio.Event()

    @abstractmethod
    async def answer(self, turn: Turn) -> None:
        """The turn ends when this returns or raises."""

    @property
    def busy_sessions(self) -> KeysView[str]:
        return self._busy.keys()

    def has_room(self, session_id: str) -> bool:
        return len(self._busy) < self.max_sessions

    def give_up(self, session_id: str) -> None:
        """The session is gone, or no longer this worker's."""
        self._unprompted.discard(session_id)

    async def wind_down(self) -> None:  # noqa: B027
        """Runs after the last turn, while the socket is still open."""

    async def run(self) -> None:
        """Works until it is drained or replaced. Cancelling it ends the running turns as interrupted."""
        try:
            await first(self._draining.wait(), self._watch_link())
            while self._busy and not self._server_is_gone():
                await asyncio.wait(self._busy.values(), timeout=1)
        finally:
            self.drain()
            for task in self._busy.values():
                task.cancel()
            await asyncio.gather(*self._busy.values(), return_exceptions=True)
            await self.wind_down()
            await self.link.close()

    def drain(self) -> None:
        """Takes no more turns. `run` returns when the running ones are over."""
        self._draining.set()

    def wake(self, session_id: str) -> None:
        """Asks for a turn that answers no message."""
        self._unprompted.add(session_id)
        self._want(session_id)

    def dispatch(self) -> None:
        for session_id in list(self._waiting):
            if session_id not in self._busy and not self._draining.is_set() and self.has_room(session_id):
                del self._waiting[session_id]
                self._busy[session_id] = asyncio.create_task(self._take_turn(session_id))

    def _want(self, session_id: str) -> None:
        if session_id not in self._waiting:
            self._waiting[session_id] = None
            self.dispatch()

    async def _take_turn(self, session_id: str) -> None:
        try:
            unprompted = session_id in self._unprompted
            try:
                turn = await self._turns.start(session_id, unprompted=unprompted)
            except Refusal as refusal:
                await self._after_refusal(session_id, refusal, unprompted)
                return
            self._unprompted.discard(session_id)
            await self._see_through(turn)
        finally:
            del self._busy[session_id]
            self.dispatch()

    async def _see_through(self, turn: Turn) -> None:
        with suppress(Exception):  # The turn reports it.
            async with turn:
                await self.answer(turn)

    async def _after_refusal(self, session_id: str, refusal: Refusal, unprompted: bool) -> None:
        """The server repeats its call for work, but it cannot know of an unprompted turn."""
        if refusal.code == "runner_replaced":
            self._step_down()
        elif unprompted and refusal.code == "turn_in_progress":
            self._waiting[session_id] = None
            await asyncio.sleep(1)
        elif refusal.code not in ("nothing_waiting", "turn_in_progress"):
            self.give_up(session_id)
            logger.warning("The server refused a turn (%s).", refusal.code)

    async def _connect(self) -> None:
        # One that is draining must not take the connection back from its successor.
        if not self._draining.is_set():
            await self.link.call_once("agentConnect", self._offer)
            logger.info("%s is online.", self.connection)

    async def _watch_link(self) -> None:
        await self.link.ready()
        raise await self.link.failure()

    def _step_down(self) -> None:
        if not self._draining.is_set():
            logger.info("Another runner has taken %s over.", self.connection)
        self.drain()

    def _server_is_gone(self) -> bool:
        since = self.link.down_since
        return since is not None and time.monotonic() - since > DRAIN_PATIENCE_SECONDS


class FunctionWorker(Worker):
    """Its agent is one function, which is cancelled when someone else ends the turn."""

    def __init__(
        self,
        rest: Rest,
        connection: str,
        capabilities: Capabilities,
        max_sessions: int,
        function: Callable[[Turn], Awaitable[None]],
    ) -> None:
        super().__init__(rest, connection, capabilities, max_sessions)
        self._function = function

    async def answer(self, turn: Turn) -> None:
        await first(self._function(turn), turn.interrupted())


async def first(*jobs: Awaitable[object]) -> None:
    """Runs the jobs until one ends, cancels the others, and raises what that one raised."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
