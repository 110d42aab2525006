"""The official ACP client library, as the editor, drives `craft acp`."""

import asyncio
from contextlib import asynccontextmanager

import acp
import pytest
from acp import schema

from craft.editor.updates import Updates
from events_app.types.messages import Message
from events_app.types.session_events import TextDelta, TextDiscard
from tests.agents.harness import Conversation, said
from tests.client.support import until
from tests.support.programs import craft_command


class Editor:
    def __init__(self):
        self.updates, self.asked = [], []
        self.choice = "allow_once"
        self.withdrawn = 0

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        if not self.choice:
            try:
                await asyncio.Future()
            finally:
                self.withdrawn += 1
        option = next(option for option in options if option.kind == self.choice)
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(option_id=option.option_id))

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind))


@asynccontextmanager
async def connected(env):
    editor = Editor()
    async with acp.spawn_agent_process(editor, *craft_command(), "acp", env=env) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        yield editor, agent


def prompt(agent, session_id, text):
    return agent.prompt(session_id=session_id, prompt=[schema.TextContentBlock(text=text)])


async def test_a_whole_turn_with_an_approval_then_a_stop_and_a_failure(env, owner, home):
    async with connected(env) as (editor, agent):
        created = await agent.new_session(cwd=str(home), mcp_servers=[])
        assert created.modes.current_mode_id == "ask"
        assert (await prompt(agent, created.session_id, "Fix it")).stop_reason == "end_turn"

        messages = owner.http.get(f"/api/sessions/{created.session_id}/messages/").json()["results"]
        await until(lambda: editor.text() == "".join(said(messages)))
        assert editor.text("agent_thought_chunk") == said(messages, "thinking")[0]
        assert editor.text("user_message_chunk") == ""
        read, edit = editor.of("tool_call")
        [asked] = editor.asked
        assert (read.kind, edit.kind, asked.tool_call_id) == ("read", "edit", edit.tool_call_id)
        assert asked.content[0].path == "shop/retry.py"
        statuses = [u.status for u in editor.of("tool_call_update") if u.tool_call_id == edit.tool_call_id]
        assert statuses == ["pending", "in_progress", "completed"]

        await prompt(agent, created.session_id, "question")
        await until(lambda: editor.text().endswith("> SQLite"))

        editor.choice = None
        waiting = asyncio.create_task(prompt(agent, created.session_id, "approval"))
        await until(lambda: len(editor.asked) == 3)
        await agent.cancel(session_id=created.session_id)
        assert (await waiting).stop_reason == "cancelled"
        await until(lambda: editor.withdrawn)

        with pytest.raises(acp.RequestError, match="failed"):
            await prompt(agent, created.session_id, "error")
        await until(lambda: "Rate limited" in editor.text())


async def test_a_session_from_elsewhere_is_listed_loaded_and_continued(env, owner, home):
    session = Conversation(owner, connection="demo", name="From the phone")
    other = Conversation(owner, workingDirectory="/another/project")
    session.ask("count 3")
    session.send("approval")
    session.request()

    async with connected(env) as (editor, agent):
        titles = {info.session_id: info.title for info in (await agent.list_sessions(cwd=str(home))).sessions}
        assert (titles[session.id], other.id in titles) == ("From the phone", False)

        editor.choice = "reject_once"
        await agent.load_session(cwd=str(home), session_id=session.id, mcp_servers=[])
        await until(lambda: editor.text() == "1 2 3The edit was not allowed.")
        assert [update.content.text for update in editor.of("user_message_chunk")] == ["count 3", "approval"]
        assert len(editor.of("tool_call")) == 1

        await agent.set_session_mode(session_id=session.id, mode_id="allow-all")
        await prompt(agent, session.id, "approval")
        assert (said(session.finished())[-1], len(editor.asked)) == ("The edit was allowed.", 1)

        with pytest.raises(acp.RequestError) as refused:
            await agent.load_session(cwd=str(home), session_id="missing", mcp_servers=[])
        assert refused.value.data == {"code": "not_found"}


@pytest.mark.parametrize(
    ("end", "shown"),
    [
        (Message("id", "assistant", "Two", 0), "Two"),
        (Message("id", "assistant", "Two or three", 0), "Two or three"),
        (Message("id", "assistant", "Four", 0), "Two\n\n*The text above was withdrawn.*\n\nFour"),
        (TextDiscard("id"), "Two\n\n*The text above was withdrawn.*\n\n"),
    ],
)
def test_streamed_text_is_completed_corrected_or_withdrawn(end, shown):
    updates = Updates()
    changes = [TextDelta("id", 0, "Two", "turn"), end]
    assert "".join(update.content.text for change in changes for update in updates.of(change)) == shown
