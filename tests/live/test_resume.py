"""A subscriber is a cursor: every event after it, once, in order."""

import asyncio

import pytest

from events_app.types.commands import Flag, Unflag
from sessions_app.store.writing import write
from tests.support.sockets import RpcError
from tests.support.streams import COMPLETE, answer, delta, infos, seqs, streamed_text, types

pytestmark = pytest.mark.both_databases


async def test_replay_equals_what_was_sent_live_and_what_http_gives(user):
    session = user.new_session()
    async with user.socket() as live, user.socket() as late:
        await live.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        session.start_turn("Hello")
        head = session.publish(delta("Hi"), answer("Hi \x00 \ud83d there"), COMPLETE)["seq"]
        subscribed = await late.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        await asyncio.gather(live.reach(head), late.reach(head))

    assert subscribed == {"headSeq": head, "deliveryKind": "desktop-continuous"}
    assert seqs(live.events) == list(range(1, head + 1))
    assert live.logged == late.events == session.log


async def test_without_a_cursor_delivery_starts_at_the_head(user):
    session = user.new_session()
    session.command("flag")
    async with user.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id)
        await socket.reach(session.command("unflag")["seq"])
    assert types(socket.events) == ["session_unflagged"]


async def test_the_result_comes_before_any_notification(user):
    session = user.new_session()
    async with user.socket() as socket:
        params = f'{{"sessionId": "{session.id}", "includeSnapshot": true}}'
        await socket.raw.send(
            f'{{"jsonrpc": "2.0", "id": "mine", "method": "sessionSubscribe", "params": {params}}}'
        )
        await socket.notification("sessionSnapshot")
    assert socket.received[0]["id"] == "mine"


@pytest.mark.parametrize("batch", [False, True])
async def test_replay_hands_over_to_live_delivery_under_a_steady_writer(user, batch):
    session = user.new_session()
    generation = session.start_turn()["generation"]
    session.publish(*infos(2500))

    async with user.socket() as publisher, user.socket() as first, user.socket() as second:

        async def publish():
            for index in range(2500, 2800):
                acked = await publisher.call(
                    "agentPublish", sessionId=session.id, generation=generation, index=index, events=infos(1)
                )
            return acked["seq"]

        publishing = asyncio.create_task(publish())
        await first.call("sessionSubscribe", sessionId=session.id, afterSeq=0, batch=batch)
        await first.reach(2550)
        await second.call("sessionSubscribe", sessionId=session.id, afterSeq=2000, batch=batch)
        head = await publishing
        await asyncio.gather(first.reach(head), second.reach(head))

    assert seqs(first.events) == list(range(1, head + 1))
    assert seqs(second.events) == list(range(2001, head + 1))


async def test_everyone_who_joins_mid_text_has_an_unbroken_run_and_the_stopped_text_is_kept(user):
    session = user.new_session()
    session.start_turn("Count to 500")

    def count(first, last):
        for number in range(first, last + 1, 20):
            session.publish(*(delta(f"{n} 😀") for n in range(number, number + 20)))

    expected = "".join(f"{n} 😀" for n in range(1, 401))
    async with user.socket() as first, user.socket() as reloaded, user.socket() as second_device:
        await first.call("sessionSubscribe", sessionId=session.id)
        count(1, 200)
        await reloaded.call("sessionSubscribe", sessionId=session.id, includeSnapshot=True)
        count(201, 300)
        await second_device.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        await second_device.event("text_delta")
        await reloaded.event("text_delta")
        count(301, 400)
        for socket in (first, reloaded, second_device):
            await socket.until(lambda s=socket: any("400" in e["payload"].get("delta", "") for e in s.events))
        session.command("interrupt")
        stopped = [await socket.event("text_complete") for socket in (first, reloaded, second_device)]

    [draft] = (await reloaded.notification("sessionSnapshot"))["drafts"]
    assert streamed_text(first.events) == streamed_text(second_device.events) == expected
    assert streamed_text(reloaded.events, draft["text"]) == expected
    assert {event["payload"]["messageId"] for event in stopped} == {draft["messageId"]}
    [kept] = [message for message in session.messages if message["role"] == "assistant"]
    assert (kept["content"], kept["isInterrupted"]) == (expected, True)


async def test_a_snapshot_is_followed_by_exactly_the_later_events(user):
    session = user.new_session()
    session.start_turn("One")
    session.send("Two")
    session.publish({"type": "permission_request", "requestId": "r", "toolName": "Bash", "command": "ls"})
    async with user.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id, afterSeq=1, includeSnapshot=True)
        snapshot = await socket.notification("sessionSnapshot")
        await socket.reach(session.command("flag")["seq"])

    assert [message["content"] for message in snapshot["messages"] + snapshot["queue"]] == ["One", "Two"]
    assert [request["command"] for request in snapshot["requests"]] == ["ls"]
    assert "reset" not in snapshot
    assert seqs(socket.events) == [snapshot["seq"] + 1]


async def test_a_snapshot_holds_the_tail_and_cuts_a_message_that_is_too_long(user):
    session = user.new_session()
    session.start_turn()
    session.publish(*(answer(f"{number:>10000}") for number in range(60)), answer("y" * 1_000_000))
    snapshot = session.snapshot()
    *whole, cut = snapshot["messages"]

    assert snapshot["hasMore"]
    assert 10 < len(whole) < 27
    assert whole == session.messages[-len(whole) - 1 : -1]
    assert cut["truncated"]
    assert user.get(cut["url"])["content"] == "y" * 1_000_000


@pytest.mark.parametrize("cursor", ["past the head", "another timestamp"])
async def test_a_cursor_from_another_log_gets_a_reset(user, cursor):
    session = user.new_session()
    session.start_turn("Hello")
    last = session.log[-1]
    foreign = (
        {"afterSeq": last["seq"] + 40}
        if cursor == "past the head"
        else {"afterSeq": 2, "afterTimestamp": session.log[1]["timestamp"] - 1}
    )
    async with user.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id, **foreign)
        snapshot = await socket.notification("sessionSnapshot")
    assert (snapshot["reset"], snapshot["seq"], socket.events) == (True, last["seq"], [])


async def test_a_matching_timestamp_resumes(user):
    session = user.new_session()
    head = session.command("flag")["seq"]
    async with user.socket() as socket:
        await socket.call(
            "sessionSubscribe", sessionId=session.id, afterSeq=1, afterTimestamp=session.log[0]["timestamp"]
        )
        await socket.reach(head)
    assert types(socket.events) == ["session_flagged"]
    assert socket.notifications("sessionSnapshot") == []


async def test_one_socket_carries_many_subscriptions_and_can_end_one(user):
    kept, dropped = user.new_session(), user.new_session()
    async with user.socket() as socket:
        for session in (kept, dropped, kept):
            await socket.call("sessionSubscribe", sessionId=session.id)
        await socket.call("sessionUnsubscribe", sessionId=dropped.id)
        dropped.command("flag")
        kept.command("flag")
        kept.command("archive")
        await socket.event("session_archived")
    assert [(event["sessionId"], event["seq"]) for event in socket.events] == [(kept.id, 2), (kept.id, 3)]


async def test_pipelined_requests_apply_in_the_order_sent(user):
    session = user.new_session()
    async with user.socket() as socket:
        answers = [
            await socket.request("sessionSend", sessionId=session.id, text="Go"),
            await socket.request("turnStart", sessionId=session.id),
            await socket.request(
                "agentPublish", sessionId=session.id, generation=1, index=0, events=[answer("A")]
            ),
            await socket.request("sessionCommand", sessionId=session.id, command={"type": "interrupt"}),
            await socket.request(
                "agentPublish", sessionId=session.id, generation=1, index=1, events=[answer("B")]
            ),
            await socket.request("sessionSubscribe", sessionId=session.id),
        ]
        *_, stopped, late, subscribed = await asyncio.gather(*answers)
    assert late["turnEnded"]
    assert subscribed["headSeq"] == stopped["seq"]
    assert [message["content"] for message in session.messages] == ["Go", "A", "Response interrupted"]


async def test_deleting_a_session_tells_its_subscribers(user):
    session = user.new_session()
    async with user.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id, deliveryKind="bot-channel-continuous")
        assert user.http.delete(session.path).status_code == 204
        await socket.event("session_deleted")
        with pytest.raises(RpcError, match="not_found"):
            await socket.call("sessionSend", sessionId=session.id, text="Anyone?")


async def test_a_write_by_another_process_arrives_without_any_broadcast(user):
    session = user.new_session()
    async with user.socket() as socket:
        await socket.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        await socket.reach(1)
        write(session.id, user.name, Flag())
        await socket.event("session_flagged")
        write(session.id, user.name, Unflag())
        await socket.reach(session.command("archive")["seq"])
    assert seqs(socket.events) == [1, 2, 3, 4]
