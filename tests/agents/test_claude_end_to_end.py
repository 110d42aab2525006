"""The main job, with nothing but the model made up."""

import asyncio

import msgspec
import pytest

from craft.client import Client
from tests.agents.harness import Runner, having, outline
from tests.agents.scripted_model import Call, Say
from tests.agents.setups import claude

BEFORE, AFTER = "I found one file, ", "and wrote another. 完成了。"


@pytest.mark.both_databases
async def test_a_turn_with_an_approval_survives_a_killed_server(own_server, model, gate, tmp_path):
    with Runner(claude.SETUPS[0], own_server, model, tmp_path) as runner:
        session = runner.session()
        (session.folder / "README.md").touch()
        greeting = session.folder / "hello.txt"
        prompt = model.script(
            [Say("Let me look."), Call("bash", command="ls")],
            [Call("write", path=greeting, content="hello")],
            [Say(BEFORE, gate, AFTER)],
        )
        logged, streamed, was_killed = [], "", False
        async with (
            Client(own_server.url, runner.user.token) as client,
            client.subscribe(session.id) as events,
        ):
            joined_at = events.head_seq
            session.send(prompt)
            async for event in events:
                if event.seq:
                    logged.append(event)
                if event.type == "permission_request":
                    assert not greeting.exists()
                    session.command(
                        "respondPermission", requestId=event.payload.request.request_id, allowed=True
                    )
                elif event.type == "text_delta":
                    streamed += event.payload.delta
                elif event.type == "complete":
                    break
                if streamed.endswith(BEFORE) and not was_killed:
                    was_killed = True
                    own_server.kill()
                    # Claude finishes its answer while there is no server to take it.
                    gate.release()
                    await asyncio.to_thread(own_server.start)

    messages = session.finished()
    assert outline(messages) == [
        f"user: {prompt}",
        "assistant: Let me look. (isIntermediate)",
        "tool: Bash completed",
        "tool: Write completed",
        f"assistant: {BEFORE}{AFTER}",
    ]
    assert having("tool", messages)[0]["toolResult"] == "README.md"
    assert greeting.read_text() == "hello"
    assert len({message["turnId"] for message in messages}) == 1
    assert len(model.requests_for(prompt)) == 3

    assert was_killed
    assert f"Let me look.{BEFORE}{AFTER}".startswith(streamed)
    assert [event.seq for event in logged] == list(range(joined_at + 1, joined_at + 1 + len(logged)))
    assert msgspec.json.decode(msgspec.json.encode(logged)) == session.log[joined_at:]
