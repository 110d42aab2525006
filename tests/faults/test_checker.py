"""The checker passes a sound history, and names each fault that is planted in one."""

import msgspec
import pytest

from events_app.types.session_events import Envelope
from events_app.types.sessions import Snapshot
from tests.faults.checker import LEFT_RUNNING, LOST, OUT_OF_ORDER, REPEATED, WRONG, check
from tests.faults.history import History, Prompt, Reading
from tests.support.memory import MemorySession
from tests.support.streams import COMPLETE, answer, delta

DESKTOP, WEB, BOT = "desktop-continuous", "web-remote-replayable", "bot-channel-continuous"


class Play:
    """The real rules take one turn, and may be given other numbers than were acknowledged."""

    def __init__(self, numbers=(1, 2, 3), ending="complete"):
        self.session, self.history = MemorySession(), History("session")
        self.prompt("first")
        turn_id = self.session.start_turn()["turnId"]
        self.session.publish(*({"type": "info", "message": str(number)} for number in numbers))
        for number in (4, 5, 6):
            self.session.publish(delta(f"{number} "))
        self.history.counted[turn_id] = 6
        if ending == "complete":
            self.session.publish(answer(""), COMPLETE)
        elif ending == "interrupt":
            self.session.command("interrupt")

    def prompt(self, name):
        sent = self.session.send("count 6", optimisticMessageId=name)
        self.history.prompts.append(Prompt(name, "count 6", sent["messageId"], sent["seq"]))

    @property
    def live(self):
        return msgspec.convert(self.session.events, list[Envelope])

    def deliver(self, items, kind=DESKTOP):
        self.history.readings.append(reading := Reading("a reader", kind))
        for item in items:
            reading.take(item)

    def verdict(self, log=None):
        log = log or [event for event in self.live if event.seq]
        return {anomaly.kind for anomaly in check(self.history, log)}


def lose(items, at):
    return items[:at] + items[at + 1 :]


def repeat(items, at):
    return items[: at + 1] + items[at:]


def swap(items, at):
    return [*items[:at], items[at + 1], items[at], *items[at + 2 :]]


def place_of(kind, events):
    return [event.type for event in events].index(kind)


PLANTS = [(lose, LOST), (repeat, REPEATED), (swap, OUT_OF_ORDER)]


@pytest.mark.parametrize("ending", ["complete", "interrupt"])
def test_a_sound_history_passes(ending):
    play = Play(ending=ending)
    play.deliver(play.live)
    assert play.verdict() == set()


@pytest.mark.parametrize("ending", ["complete", "interrupt"])
@pytest.mark.parametrize(("plant", "kind"), PLANTS)
def test_a_fault_between_the_ack_and_a_log_that_has_no_hole(plant, kind, ending):
    assert Play(plant([1, 2, 3], 1), ending).verdict() == {kind}


@pytest.mark.parametrize(("plant", "kind"), PLANTS)
def test_a_fault_in_the_log(plant, kind):
    play = Play()
    assert kind in play.verdict(plant([event for event in play.live if event.seq], 0))


@pytest.mark.parametrize(("plant", "kind"), PLANTS)
def test_a_fault_in_delivery(plant, kind):
    play = Play()
    play.deliver(plant(play.live, place_of("info", play.live)))
    assert play.verdict() == {kind}


@pytest.mark.parametrize(("plant", "kind"), [(lose, LOST), (repeat, REPEATED)])
def test_a_fault_in_streamed_text(plant, kind):
    play = Play()
    play.deliver(plant(play.live, place_of("text_delta", play.live)))
    assert play.verdict() == {kind}


def test_text_that_streams_after_its_end():
    play = Play()
    play.deliver(swap(play.live, place_of("text_complete", play.live) - 1))
    assert play.verdict() == {OUT_OF_ORDER}


def test_the_loss_of_the_very_last_event():
    play = Play()
    play.deliver(play.live[:-1])
    assert play.verdict() == {LOST}


def test_the_loss_of_the_last_acknowledged_number_of_a_stopped_turn():
    play = Play(ending="interrupt")
    play.history.counted = dict.fromkeys(play.history.counted, 7)
    assert play.verdict() == {LOST}


def test_an_event_that_was_delivered_otherwise_than_it_is_stored():
    play = Play()
    first, *rest = play.live
    play.deliver([msgspec.structs.replace(first, timestamp=1), *rest])
    assert play.verdict() == {WRONG}


def test_an_acknowledged_prompt_that_is_not_stored():
    play = Play()
    play.history.prompts.append(Prompt("second", "count 6", "msg_gone", 99))
    assert play.verdict() == {LOST}


def test_a_stored_prompt_that_never_ran():
    play = Play()
    play.prompt("second")
    assert play.verdict() == {LOST}


def test_a_turn_that_is_left_running():
    assert LEFT_RUNNING in Play(ending=None).verdict()


def test_a_bot_gets_only_its_share():
    play = Play()
    play.deliver([event for event in play.live if event.type in ("text_complete", "complete")], BOT)
    assert play.verdict() == set()
    play.deliver(play.live, BOT)
    assert play.verdict() == {WRONG}


@pytest.mark.parametrize(("kind", "verdict"), [(WEB, set()), (DESKTOP, {LOST, WRONG})])
def test_a_snapshot_stands_in_for_events_only_on_the_web(kind, verdict):
    play = Play()
    play.deliver([play.live[0], msgspec.convert(play.session.snapshot(), Snapshot)], kind)
    assert play.verdict() == verdict
