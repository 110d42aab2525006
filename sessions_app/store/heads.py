"""The heads of running sessions, as this process left them. A commit checks that they still hold."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from events_app.log import StreamRow
from events_app.types.limits import KIB
from sessions_app.rules.state import SessionState
from sessions_app.store.rows import decode_state

MAX_HEADS = 2_000
MAX_STATE_CHARS = 8 * KIB


class Head(Struct, gc=False):
    row: StreamRow
    state: SessionState

    @classmethod
    def of(cls, row: StreamRow) -> "Head":
        return cls(row, decode_state(row.state))


class RecentHeads:
    """For the writer's thread alone."""

    def __init__(self) -> None:
        self._heads: dict[str, Head] = {}

    def take(self, session_ids: Collection[str]) -> list[Head]:
        """Those that it has. It forgets them, in case their commit fails."""
        return [head for session_id in session_ids if (head := self._heads.pop(session_id, None))]

    def keep(self, heads: Iterable[Head]) -> None:
        if len(self._heads) >= MAX_HEADS:
            self._heads.clear()  # Of turns that other processes have ended, too.
        for head in heads:
            if head.state.turn and len(head.row.state) <= MAX_STATE_CHARS:
                self._heads[head.row.id] = head
