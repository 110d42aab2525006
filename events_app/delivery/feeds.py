"""One stream in one process: keeps its live subscribers at the head, and fills a hole once for all."""

import asyncio
from collections.abc import Callable

from events_app.database import in_thread
from events_app.delivery.kinds import Kind
from events_app.delivery.lanes import Lane, Rider
from events_app.delivery.updates import DraftLister, Position, Update, read_after
from events_app.services import keep_running, spawn


class Feed:
    __slots__ = ("_filling", "_lanes", "_list_drafts", "_recordings", "position", "stream_id", "subscribers")

    def __init__(self, stream_id: str, list_drafts: DraftLister) -> None:
        self.stream_id = stream_id
        # Where the lanes stand. It means nothing while there are none.
        self.position = Position(0)
        self.subscribers: set[Rider] = set()
        self._list_drafts = list_drafts
        self._lanes: dict[Kind, Lane] = {}
        self._recordings: dict[int, list[Update]] = {}
        self._filling: asyncio.Task[None] | None = None

    @property
    def live(self) -> int:
        """How many of its subscribers are in a lane. The others are catching up."""
        return sum(len(lane.riders) for lane in self._lanes.values())

    @property
    def slowest_seq(self) -> int:
        live = {rider for lane in self._lanes.values() for rider in lane.riders}
        return min((self if rider in live else rider).position.seq for rider in self.subscribers)

    def accept(self, update: Update) -> None:
        """Takes the broadcast of a commit, which may be a repeat or come after a lost one."""
        for recording in self._recordings.values():
            recording.append(update)
        if self._filling or not self._lanes:
            return
        if update.follows(self.position):
            self._advance(update)
        elif update.is_past(self.position):
            self._fill()

    def check(self, revision: int | None) -> None:
        """Takes the revision that the database has, or None if the stream is gone."""
        if self._lanes and (revision is None or revision > (self.position.revision or 0)):
            self._fill()

    async def read_on(self, position: Position, advance: Callable[[Update], None]) -> bool:
        """Advances by a page, then by the commits made meanwhile. Returns whether that reached the head."""
        meanwhile: list[Update] = []
        self._recordings[id(meanwhile)] = meanwhile
        try:
            page = await in_thread(read_after, self.stream_id, position, self._list_drafts)
        finally:
            del self._recordings[id(meanwhile)]
        advance(page)
        reached = page.position
        for update in meanwhile:
            if reached and update.follows(reached):
                advance(update)
                reached = update.position
        return reached is None or (
            reached.revision is not None and not any(update.is_past(reached) for update in meanwhile)
        )

    def board(self, rider: Rider) -> bool:
        """Makes a subscriber live, if it stands exactly where the others do."""
        if self._filling:
            return False
        if not self._lanes:
            self.position = rider.position
        elif rider.position.revision != self.position.revision:
            self.check(rider.position.revision)
            return False
        lane = self._lanes.get(rider.shaper.kind) or Lane(rider)
        lane.add(rider)
        self._lanes[rider.shaper.kind] = lane  # Only now: adding may have made its last other rider leave.
        return True

    def leave(self, rider: Rider) -> None:
        if lane := self._lanes.get(rider.shaper.kind):
            lane.riders.discard(rider)
            if not lane.riders:
                del self._lanes[rider.shaper.kind]

    async def filled(self) -> None:
        if self._filling:
            await asyncio.shield(self._filling)

    def _advance(self, update: Update) -> None:
        for lane in list(self._lanes.values()):
            lane.advance(update)
        if update.position:
            self.position = update.position
            return
        for rider in [rider for lane in self._lanes.values() for rider in lane.riders]:
            rider.finish()

    def _fill(self) -> None:
        self._filling = self._filling or spawn(keep_running(self._fill_hole))

    async def _fill_hole(self) -> None:
        while self._lanes and not await self.read_on(self.position, self._advance):
            pass
        self._filling = None
