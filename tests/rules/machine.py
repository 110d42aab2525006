"""A state machine that gives a session every event and command, and watches it as a client does."""

import itertools
import random
from contextlib import suppress
from functools import partial

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from events_app.types.refusals import Refusal
from tests.support import scenes
from tests.support.server import Refused
from tests.support.views import View

# One draw for each input: Hypothesis would run out of room if it drew every field.
inputs = st.integers(0, 2**32).map(random.Random)
CURSORS = ["after its seq", "with a snapshot", "from the start", "from another log"]


class SessionMachine(RuleBasedStateMachine):
    """A subclass has `session`, and `subscribe`, `unsubscribe`, `receive` and `restart_server`."""

    def __init__(self):
        super().__init__()
        self.names = (f"name-{number}" for number in itertools.count())
        self.last_input = None
        self.view = None

    @initialize()
    def open(self):
        self.session.start_turn("Go")
        self.connect("with a snapshot")

    def give(self, action):
        """Every input here is one that a client may send again when its ack is lost."""
        self.last_input = None
        with suppress(Refusal, Refused):
            action()
            self.last_input = action

    def act(self, rng):
        """Hypothesis switches rules off at random, which would starve a session of turns or events."""
        snapshot, roll = self.session.snapshot(), rng.random()
        if roll < 0.1:
            fields = {"optimisticMessageId": next(self.names), "steer": rng.random() < 0.3}
            self.give(partial(self.session.send, scenes.plain_words(rng), **fields))
        elif roll < 0.4:
            commands = scenes.commands(rng, snapshot) + scenes.served_commands(rng, snapshot)
            self.give(partial(self.session.command, **scenes.one_of(rng, commands)))
        elif roll < 0.8 and not snapshot["session"]["isProcessing"]:
            self.give(partial(self.session.start_turn, startId=next(self.names)))
        else:
            generation = max(1, self.session.generation - (rng.random() < 0.1))
            events = [scenes.agent_event(rng, snapshot) for _ in range(rng.randint(1, 4))]
            index = self.session.publish(generation=generation, index=0)["nextIndex"]
            self.give(partial(self.session.publish, *events, generation=generation, index=index))

    def repeat(self):
        if self.last_input:
            before = self.session.snapshot()
            self.last_input()
            assert self.session.snapshot() == before

    @rule(rng=inputs, times=st.integers(1, 4))
    def go_on(self, rng, times):
        for _ in range(times):
            self.act(rng)

    @rule(rng=inputs)
    def lose_an_ack(self, rng):
        self.act(rng)
        self.repeat()

    @rule(rng=inputs, missed=st.integers(0, 5), cursor=st.sampled_from(CURSORS))
    def reconnect(self, rng, missed, cursor):
        self.unsubscribe()
        self.go_on(rng, missed)
        self.connect(cursor)

    def restart(self, rng):
        """The server dies after a commit, before the ack or any event has left it."""
        self.unsubscribe()
        self.act(rng)
        self.restart_server()
        self.connect("after its seq")
        self.repeat()

    def connect(self, cursor):
        if cursor == "with a snapshot":
            self.view = None
            self.subscribe(includeSnapshot=True)
        elif cursor == "from the start":
            self.view = View.of_events(self.session.log[:1])
            self.subscribe(afterSeq=1)
        elif cursor == "from another log":
            seq, timestamp, self.view = self.view.seq, self.view.state.timestamp, None
            self.subscribe(afterSeq=seq, afterTimestamp=timestamp + 1)
        else:
            # The text now streaming is sent anew.
            self.view.drafts.clear()
            self.subscribe(afterSeq=self.view.seq, afterTimestamp=self.view.state.timestamp)

    @invariant()
    def live_view_reload_and_rebuild_agree(self):
        snapshot, messages = self.session.snapshot(), self.session.messages
        while not (self.view and self.view.has_caught_up_with(snapshot)):
            notification = self.receive()
            if notification["method"] == "sessionSnapshot":
                assert self.view is None
                self.view = View(notification["params"])
            elif notification["method"] == "session/event":
                self.view.follow([notification["params"]])
        self.view.assert_equals(snapshot, messages)

        View.of_events(self.session.log).assert_equals(snapshot | {"drafts": []}, messages)
