import time

import pytest

from tests.support.sockets import RpcError
from tests.support.streams import COMPLETE, answer, delta, infos, seqs, streamed_text, types

TURN = [
    {"type": "thinking_delta", "text": "Hm"},
    {"type": "thinking_complete", "text": "Hm."},
    delta("Looking"),
    answer("Looking.", isIntermediate=True),
    {"type": "status", "message": "Working"},
    {"type": "tool_start", "toolName": "Agent", "toolUseId": "a", "input": {"prompt": "Look"}},
    {"type": "tool_progress", "toolUseId": "a", "output": "half"},
    delta("Found", parentToolUseId="a"),
    answer("Found it.", parentToolUseId="a"),
    {"type": "permission_request", "requestId": "r", "toolName": "Bash"},
    {"type": "tool_result", "toolUseId": "a", "result": "ok"},
    {"type": "error", "message": "A hiccup"},
    delta("Wrong"),
    {"type": "text_discard"},
    delta("Done"),
    answer("Done."),
    COMPLETE,
]
BOT = "bot-channel-continuous"


async def go_live(socket, session, **subscription):
    """Transient events reach only those who are live, which a first event proves."""
    await socket.call("sessionSubscribe", sessionId=session.id, **subscription)
    session.publish({"type": "error", "message": "Ready"})
    await socket.event("error")
    socket.received.clear()


async def watch_turn(user, **subscription):
    session = user.new_session()
    session.start_turn("Go")
    async with user.socket() as socket:
        await go_live(socket, session, **subscription)
        for event in TURN:
            session.publish(event)
        await socket.event("complete")
    return session, socket.events


def transient_types(events):
    return {event["type"] for event in events if "seq" not in event}


async def test_desktop_gets_everything(user):
    session, events = await watch_turn(user)
    assert transient_types(events) == {
        "thinking_delta",
        "text_delta",
        "text_discard",
        "status",
        "tool_progress",
    }
    assert [event for event in events if "seq" in event] == session.log[-len(seqs(events)) :]


@pytest.mark.parametrize("name", ["web-remote-replayable", "replayable"])
async def test_web_gets_the_whole_log_and_of_the_rest_only_text(user, name):
    session, events = await watch_turn(user, deliveryKind=name)
    assert transient_types(events) == {"text_delta", "text_discard"}
    assert seqs(events) == list(range(seqs(events)[0], session.current()["headSeq"] + 1))


async def test_a_runner_can_do_without_transient_events(user):
    _, events = await watch_turn(user, loggedOnly=True)
    assert transient_types(events) == set()


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("final_only", "permission_request error text_complete request_resolved complete"),
        (
            "progress",
            "tool_start permission_request tool_result error text_complete request_resolved complete",
        ),
        (
            "streaming",
            "text_delta text_discard tool_start permission_request tool_result error "
            "text_delta text_discard text_delta text_complete request_resolved complete",
        ),
    ],
)
async def test_a_bot_gets_what_its_mode_says_and_never_intermediate_text_as_an_answer(user, mode, expected):
    session, events = await watch_turn(user, deliveryKind=BOT, mode=mode)
    assert types(events) == expected.split()
    assert [event["payload"]["text"] for event in events if event["type"] == "text_complete"] == ["Done."]

    logged = [event for event in events if "seq" in event]
    async with user.socket() as resumed:
        await resumed.call(
            "sessionSubscribe", sessionId=session.id, deliveryKind=BOT, mode=mode, afterSeq=logged[0]["seq"]
        )
        await resumed.event("complete")
    assert resumed.events == logged[1:]


async def test_later_pieces_of_a_text_come_in_windows(user):
    session = user.new_session()
    session.start_turn()
    async with user.socket() as socket:
        await go_live(socket, session, deliveryKind=BOT, mode="streaming")
        started = time.monotonic()
        for index in range(1, 101):
            await socket.call(
                "agentPublish", sessionId=session.id, generation=1, index=index, events=[delta("x")]
            )
        await socket.until(lambda: len(streamed_text(socket.events)) == 100)
    assert len(socket.events) <= 3 + time.monotonic() - started


async def test_web_gets_a_snapshot_in_place_of_a_long_replay(user):
    session = user.new_session()
    session.start_turn()
    head = session.publish(*infos(1100))["seq"]
    async with user.socket() as far, user.socket() as near:
        await far.call(
            "sessionSubscribe", sessionId=session.id, deliveryKind="replayable", afterSeq=head - 1001
        )
        await near.call(
            "sessionSubscribe", sessionId=session.id, deliveryKind="replayable", afterSeq=head - 1000
        )
        snapshot = await far.notification("sessionSnapshot")
        await near.reach(head)
    assert (snapshot["seq"], snapshot.get("reset"), far.events) == (head, None, [])
    assert (len(near.events), near.notifications("sessionSnapshot")) == (1000, [])


async def test_another_kind_is_refused_with_the_allowed_names(user):
    async with user.socket() as socket:
        with pytest.raises(RpcError, match=r"desktop-continuous.*bot-channel-continuous"):
            await socket.call("sessionSubscribe", sessionId=user.new_session().id, deliveryKind="pigeon")


async def test_a_quiet_socket_and_a_quiet_event_stream_get_a_heartbeat(user):
    with user.http.stream("GET", f"{user.new_session().path}stream/") as stream:
        async with user.socket() as socket:
            assert (await socket.until(lambda: socket.heartbeats))[0] == {}
        assert "event: heartbeat" in stream.iter_lines()
