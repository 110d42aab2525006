"""Two devices at the same moment, through a real server."""

import asyncio

import pytest

from tests.rules.words import COMPLETE, ask, start
from tests.support.sockets import RpcError

pytestmark = pytest.mark.both_databases


async def at_once(*calls):
    """Each call's result, or the code and details of its refusal."""
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert all(isinstance(outcome, dict | RpcError) for outcome in outcomes), outcomes
    return [outcome.data if isinstance(outcome, RpcError) else outcome for outcome in outcomes]


def give(socket, session, kind, **fields):
    return socket.call("sessionCommand", sessionId=session.id, command={"type": kind, **fields})


async def test_of_two_answers_one_wins_and_both_devices_see_whose(user, server):
    session = user.new_session()
    teammate = server.user().join(session["workspaceId"])
    session.start_turn("Go")
    session.publish(start("a"), ask("p", "a"))
    async with user.socket() as laptop, teammate.socket() as phone:
        for device in (laptop, phone):
            await device.call("sessionSubscribe", sessionId=session.id, includeSnapshot=True)
            reloaded = await device.notification("sessionSnapshot")
            assert ([one["requestId"] for one in reloaded["requests"]], reloaded["session"]["needsYou"]) == (
                ["p"],
                True,
            )
        allowing, denying = await at_once(
            give(laptop, session, "respondPermission", requestId="p", allowed=True),
            give(phone, session, "respondPermission", requestId="p", allowed=False),
        )
        seen = [(await device.event("request_resolved"))["payload"] for device in (laptop, phone)]

    winner, lost = (user, denying) if "seq" in allowing else (teammate, allowing)
    assert (lost["code"], lost["resolvedBy"]) == ("already_resolved", winner.name)
    assert [(one["resolvedBy"], one["allowed"]) for one in seen] == [(winner.name, winner is user)] * 2
    assert [event["type"] for event in session.log].count("request_resolved") == 1


@pytest.mark.parametrize("kind", ["editQueued", "cancelQueued", "steerQueued"])
@pytest.mark.parametrize("order", [1, -1], ids=["runner first", "user first"])
async def test_a_change_as_the_turn_ends_wins_or_says_that_the_message_has_started(user, kind, order):
    session = user.new_session()
    session.start_turn("One")
    queued = session.send("Two")["messageId"]
    async with user.socket() as runner, user.socket() as phone:
        calls = [
            at_once(
                runner.call("agentPublish", sessionId=session.id, generation=1, index=0, events=[COMPLETE]),
                runner.call("turnStart", sessionId=session.id),
            ),
            at_once(give(phone, session, kind, messageId=queued, text="Changed")),
        ]
        (_, granted), (changed,) = (await asyncio.gather(*calls[::order]))[::order]

    if_it_wins = {"editQueued": ["Changed"], "cancelQueued": [], "steerQueued": ["Two"]}[kind]
    ran = if_it_wins if "seq" in changed else ["Two"]
    assert changed.get("code") in (None, "already_started")
    assert ([granted["message"]["content"]] if "message" in granted else []) == ran
    assert [message["content"] for message in session.messages] == ["One", *ran]
    assert session.snapshot()["queue"] == []


async def test_two_runners_never_take_the_same_message(user):
    session = user.new_session()
    session.send("One")
    async with user.socket() as first, user.socket() as second:
        outcomes = await at_once(*(one.call("turnStart", sessionId=session.id) for one in (first, second)))
    assert {outcome.get("code") for outcome in outcomes} == {None, "turn_in_progress"}


async def test_a_send_and_its_retry_on_another_socket_are_one_message(user):
    session = user.new_session()
    send = {"sessionId": session.id, "text": "Once", "optimisticMessageId": "mine"}
    async with user.socket() as old, user.socket() as new:
        first, second = await at_once(old.call("sessionSend", **send), new.call("sessionSend", **send))
    assert first == second
    assert [message["id"] for message in session.snapshot()["queue"]] == [first["messageId"]]
