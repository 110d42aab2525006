"""A session in memory: the real rules, with no database or server."""

import json

import msgspec

from events_app.types import calls, codec
from events_app.types.refusals import Refusal
from events_app.types.sessions import blank_session
from sessions_app.rules.decide import Create, PublishEvents, TakeTurn, decide, state_before_creation
from sessions_app.rules.records import Changes, NoRecords
from sessions_app.rules.snapshots import assemble


def plain(value):
    """A struct as the JSON values that a client would get."""
    return msgspec.json.decode(msgspec.json.encode(value))


class MemorySession:
    """Takes dicts in wire shape, or structs. Gives back dicts in wire shape."""

    def __init__(self, session_id="sess_memory"):
        self.now = 1_800_000_000_000
        session = blank_session(session_id, "ws_memory", "owner", self.now)
        self.state = state_before_creation(session)
        self.changes = Changes(NoRecords())
        self.generation = 0
        self.give(Create(session))

    def give(self, given, actor="owner"):
        decision, result = decide(self.state, self.changes, actor, self.now, given)
        self.state = decision.state
        self.changes.absorb(decision.changes)
        if isinstance(result, Refusal):
            raise result
        return plain(result)

    def send(self, prompt, **fields):
        return self.give(codec.convert({"text": prompt, **fields}, calls.Send))

    def command(self, type, actor="owner", **fields):  # noqa: A002
        return self.give(
            codec.convert({"command": {"type": type, **fields}}, calls.GiveCommand).command, actor
        )

    def start_turn(self, prompt=None, **fields):
        """Sends the prompt, if any, and starts a turn. With nothing waiting, the turn is unprompted."""
        if prompt:
            self.send(prompt)
        fields.setdefault("unprompted", not self.state.has_startable_message)
        granted = self.give(TakeTurn(codec.convert(fields, calls.StartTurn), lease_seconds=60))
        self.generation = granted["generation"]
        return granted

    def publish(self, *events, generation=None, index=None):
        generation = generation or self.generation
        if index is None:
            publisher = self.state.publishers.get(generation)
            index = publisher.next_index if publisher else 0
        values = codec.parse_json(json.dumps({"events": msgspec.to_builtins(events)}))["events"]
        return self.give(PublishEvents(generation, index, codec.convert_agent_events(values, index)))

    @property
    def events(self):
        """All that a `desktop-continuous` subscriber has been sent, transient events included."""
        return plain(self.changes.envelopes)

    @property
    def log(self):
        return [event for event in self.events if "seq" in event]

    @property
    def messages(self):
        return self.snapshot()["messages"]

    def snapshot(self):
        placed = [message for message in self.changes.messages.values() if message and message.position]
        placed.sort(key=lambda message: message.position)
        return plain(assemble(self.state, self.changes, placed, has_more=False))
