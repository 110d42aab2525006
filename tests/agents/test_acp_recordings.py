"""Recorded traffic of claude-agent-acp and opencode, through the mapping and the session rules."""

import json

import pytest

from craft.agents.acp.mapping import CLAUDE_MESSAGE, AcpMapping
from tests.agents.harness import having, outline
from tests.support.memory import MemorySession

DONE = "assistant: All done. 完成了。"
WAITING = "assistant: Waiting. (isIntermediate)"
DELEGATING = "assistant: Delegating. (isIntermediate)"
WRITING = "assistant: Writing a file. (isIntermediate)"
RECOVERED = "assistant: Recovered after a retry."
REFUSED_KEY = ["user: [[e401]] go", "error: invalid_api_key"]
STEERED = ["user: [[steer]] change of plan", "assistant: Got your new instruction."]


def alike(program, bash, write):
    """The recordings in which the programs differ only by their names for tools."""
    basic = [
        "thinking: I should look at the directory first.",
        "assistant: Let me list the files. (isIntermediate)",
        f"tool: {bash} completed",
        "assistant: Now I will write a file. (isIntermediate)",
        f"tool: {write} completed",
        DONE,
    ]
    loaded = ["user: [[recall]] what did we do", "assistant: I was sent 7 messages."]
    resumed = ["user: [[recall]] and now", "assistant: I was sent 9 messages."]
    both = [f"tool: {bash} completed", f"tool: {bash} error"]
    return {
        f"{program}-basic": basic,
        f"{program}-cancel_tool": [WAITING, f"tool: {bash} error"],
        f"{program}-load": [*basic, *loaded, *resumed],
        f"{program}-parallel": ["assistant: Two at once. (isIntermediate)", *both, DONE],
        f"{program}-second_prompt": [WAITING, f"tool: {bash} completed", *STEERED],
    }


# What follows the first prompt.
TRANSCRIPTS = {
    **alike("claude", "Bash", "Write"),
    "claude-bg": ["tool: Bash completed", "assistant: Started in the background.", DONE],
    "claude-cancel_text": [f"assistant: {'word ' * 12}(isInterrupted)"],
    "claude-deny": [WRITING, "tool: Write error", "assistant: Understood."],
    "claude-errors": [
        RECOVERED,
        "user: [[midstream]] go",
        "assistant: This answer is cut off half (isIntermediate)",
        RECOVERED,
        *REFUSED_KEY,
        "user: [[e429]] go",
        "error: rate_limited",
        "user: [[e529]] go",
        "error: service_unavailable",
    ],
    "claude-steer": [WAITING, "tool: Bash completed", *STEERED],
    "claude-task": [DELEGATING, "tool: Agent completed", "  tool: Bash completed", DONE],
    **alike("opencode", "bash", "write"),
    "opencode-cancel_text": [f"assistant: {'word ' * 17}(isInterrupted)"],
    "opencode-deny": [WRITING, "tool: write error"],
    "opencode-errors": [
        RECOVERED,
        "user: [[midstream]] go",
        # opencode retries under the same message id, and says nothing of it.
        "assistant: This answer is cut off halfRecovered after a retry.",
        *REFUSED_KEY,
    ],
    "opencode-steer": [WAITING, "tool: bash error"],
    "opencode-task": [DELEGATING, "tool: task error"],
    "opencode-task_allow": [DELEGATING, "tool: task completed", DONE],
}


def text_of(request):
    return request["params"]["prompt"][0]["text"]


def replay(path):
    session, mapping = MemorySession(), AcpMapping(0.0)
    prompt_id, steers, is_loading = None, {}, False
    for record in map(json.loads, path.read_text().splitlines()):
        line, is_running = record["msg"], session.state.turn is not None
        match record["dir"], line:
            case "to_agent", {"method": "session/load"}:
                is_loading = True
            case "to_agent", {"method": "session/prompt"} if (
                is_running
            ):  # It steers, and takes over the turn.
                prompt_id = line["id"]
                mapping.steers.append(session.send(text_of(line), steer=True)["messageId"])
            case "to_agent", {"method": "session/prompt"}:
                prompt_id, is_loading, mapping = line["id"], False, AcpMapping(mapping.cost)
                session.start_turn(text_of(line))
            case "to_agent", {"method": "_session/steering"}:
                steers[line["id"]] = session.send(text_of(line), steer=True)["messageId"]
            case "from_agent", {"result": {"outcome": "injected"}}:
                mapping.steers.append(steers[line["id"]])
            case "from_agent", {"method": "session/request_permission", "params": {"toolCall": call}}:
                session.publish(*mapping.asks(call)[1])
            case "from_agent", {"method": "session/update", "params": {"update": update}} if not is_loading:
                if not is_running and update["sessionUpdate"] == "agent_message_chunk":
                    session.start_turn()
                    prompt_id, mapping = None, AcpMapping(mapping.cost)
                if session.state.turn:
                    session.publish(*mapping.map(update))
                    if prompt_id is None and "cost" in update:
                        session.publish(*mapping.finish({}))
            case "from_agent", {"result": result} if is_running and line["id"] == prompt_id:
                session.publish(*mapping.finish(result))
            case "from_agent", {"error": error} if is_running and line["id"] == prompt_id:
                session.publish(*mapping.fail(error["code"], error["message"]))
    if session.state.turn:  # The recording ends early.
        session.publish({"type": "complete", "interrupted": True})
    return session


@pytest.fixture
def recordings(shared_data):
    return {path.stem.removeprefix("acp_"): path for path in (shared_data / "streams").glob("acp_*.jsonl")}


def test_every_recording_gives_its_transcript(recordings):
    sessions = {name: replay(path) for name, path in recordings.items()}

    assert {name: outline(session.messages)[1:] for name, session in sessions.items()} == TRANSCRIPTS
    unreported = [
        name
        for name, session in sessions.items()
        if any(card.get("isOutcomeUnknown") for card in having("tool", session.messages))
    ]
    assert sorted(unreported) == ["opencode-steer", "opencode-task"]


@pytest.mark.parametrize("program", ["claude", "opencode"])
def test_patches_add_up_to_one_card_with_plain_output(recordings, program):
    listing, _ = having("tool", replay(recordings[f"{program}-basic"]).messages)

    assert (listing["toolInput"]["command"], listing["toolIntent"]) == ("ls", "ls")
    assert listing["toolResult"].strip() == "README.md\nsrc"


def test_a_running_total_of_cost_is_counted_once(recordings):
    usage = replay(recordings["claude-bg"]).snapshot()["session"]["tokenUsage"]

    assert usage["costUsd"] == pytest.approx(0.002976)


def test_a_refused_key_is_explained_in_the_agents_words(recordings):
    error = having("error", replay(recordings["claude-errors"]).messages)[0]

    assert "Invalid API key" in error["content"]


def chunk(message_id, text):
    content = {"type": "text", "text": text}
    return {"sessionUpdate": "agent_message_chunk", "messageId": message_id, "content": content}


def claude_says(**message):
    return {"sessionUpdate": CLAUDE_MESSAGE, "message": message}


def block_ends(message_id, text):
    return claude_says(
        type="assistant", message={"id": message_id, "content": [{"type": "text", "text": text}]}
    )


BREAKS_OFF = claude_says(type="stream_event", abandoned_blocks={"api_message_id": "first"})
STREAMS_ANEW = claude_says(type="stream_event", event={"type": "message_start"})


@pytest.mark.parametrize("has_a_whole_block", [False, True])
@pytest.mark.parametrize(
    "retry",
    [
        [block_ends("second", "Half an answer."), chunk("second", "answer.")],
        [STREAMS_ANEW, chunk("second", "Half an answer."), block_ends("second", "Half an answer.")],
    ],
    ids=["at once", "streamed"],
)
def test_only_the_block_that_broke_off_gives_way_to_claudes_retry(has_a_whole_block, retry):
    session, mapping = MemorySession(), AcpMapping()
    session.start_turn()
    whole = [chunk("first", "Well."), block_ends("first", "Well.")] * has_a_whole_block
    for update in [*whole, chunk("first", "Half an "), BREAKS_OFF, *retry]:
        session.publish(*mapping.map(update))
    session.publish(*mapping.finish({}))

    kept = ["assistant: Well. (isIntermediate)"] * has_a_whole_block
    assert outline(session.messages) == [*kept, "assistant: Half an answer."]
