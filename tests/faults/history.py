"""What the clients of one session were told. They only write it down; the checker judges it."""

from array import array
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from events_app.types import session_events as events
from events_app.types.sessions import Snapshot


def fingerprint(envelope):
    return hash(msgspec.json.encode(envelope))


class Prompt(NamedTuple):
    """A message that was acknowledged."""

    name: str
    text: str
    message_id: str
    seq: int


class Piece(NamedTuple):
    """Streamed text, with the last seq that its reader had by then, and the number of the reader's view."""

    message_id: str
    offset: int
    text: str
    after_seq: int
    view: int


@dataclass
class Reading:
    """All that one subscriber was delivered, over all its connections."""

    name: str
    kind: str
    mode: str = "progress"
    seq: int = 0
    timestamp: int | None = None
    # A negative seq stands for a snapshot, with its timestamp as the fingerprint.
    seqs: array = field(default_factory=lambda: array("q"))
    fingerprints: array = field(default_factory=lambda: array("q"))
    pieces: list[Piece] = field(default_factory=list)
    resets: int = 0
    view: int = 0

    def start_afresh(self):
        """A new subscription or a snapshot brings each open text again, from its start."""
        self.view += 1

    def take(self, item):
        if isinstance(item, Snapshot):
            self.resets += item.reset
            self._advance(item, -item.seq, item.timestamp)
            self.start_afresh()
            self.pieces += (
                Piece(draft.message_id, 0, draft.text, self.seq, self.view) for draft in item.drafts
            )
        elif item.seq:
            self._advance(item, item.seq, fingerprint(item))
        elif isinstance(delta := item.payload, events.TextDelta):
            self.pieces.append(Piece(delta.message_id, delta.offset, delta.delta, self.seq, self.view))

    def _advance(self, item, seq, mark):
        self.seq, self.timestamp = item.seq, item.timestamp
        self.seqs.append(seq)
        self.fingerprints.append(mark)


@dataclass
class History:
    session_id: str
    prompts: list[Prompt] = field(default_factory=list)
    # For each turn that was granted to an agent of the harness, the highest number that was acknowledged.
    counted: dict[str, int] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)
