"""Recorded traffic of the real Pi, through the mapping and the session rules."""

import json

import pytest

from craft.agents.pi.mapping import PiMapping
from tests.agents.harness import having, outline
from tests.support.memory import MemorySession

DONE = "assistant: All done. 完成了。"
WAITING = "assistant: Waiting. (isIntermediate)"
LISTING = [
    "thinking: I should look at the directory first.",
    "assistant: Let me list the files. (isIntermediate)",
    "tool: bash completed",
    "assistant: Now I will write a file. (isIntermediate)",
]
BASIC = [*LISTING, "tool: write completed", DONE]
STEER = "user: [[steer]] change of plan"
STOPPED = [WAITING, "tool: bash error"]
AGAIN = "user: [[recall]] again"
RECOVERED = "assistant: Recovered after a retry."
# What follows the first prompt.
TRANSCRIPTS = {
    "abort_text": [
        f"assistant: {'word ' * 9}wor (isInterrupted)",
        AGAIN,
        "assistant: I was sent 2 messages.",
    ],
    "abort_tool": STOPPED,
    "basic": BASIC,
    "crash": [*STOPPED, AGAIN, "assistant: I was sent 4 messages."],
    "e400": ["error: context_too_long"],
    "e401": ["error: invalid_api_key"],
    "e429": ["error: rate_limited"],
    "e529": ["error: service_unavailable"],
    "flaky": [RECOVERED],
    "midstream": [RECOVERED],
    "openai": BASIC,
    "parallel": [
        "assistant: Two at once. (isIntermediate)",
        "tool: bash completed",
        "tool: bash error",
        DONE,
    ],
    "permission": [*LISTING, "tool: write error", DONE],
    "resume": [*BASIC, "user: [[recall]] what did we do", "assistant: I was sent 7 messages."],
    "resume_missing": [],
    "steer": [
        WAITING,
        "tool: bash completed",
        STEER,
        "assistant: Got your new instruction.",
        "user: [[recall]] afterwards",
        "assistant: I was sent 6 messages.",
    ],
    "steer_abort": [*STOPPED, STEER],
    "steer_clear_abort": STOPPED,
}


def replay(path):
    session, mapping = MemorySession(), None
    refused_while_busy = set()
    for record in map(json.loads, path.read_text().splitlines()):
        line, is_running = record["msg"], session.state.turn is not None
        match record["dir"], line:
            case "to_agent", {"type": "get_state"} if is_running:  # Pi was killed, and this is the next one.
                session.publish({"type": "complete", "interrupted": True})
            case "to_agent", {"type": "prompt"} if is_running:
                refused_while_busy.add(line["id"])
            case "to_agent", {"type": "prompt", "message": text}:
                mapping = PiMapping(session.start_turn(text)["turnId"], is_prompted=True)
            case "to_agent", {"type": "steer" | "follow_up", "message": text}:
                mapping.steers.append(session.send(text, steer=True)["messageId"])
            case "from_agent", _ if is_running and line.get("id") not in refused_while_busy:
                session.publish(*mapping.map(line))
    return session


@pytest.fixture
def recordings(shared_data):
    return {path.stem.removeprefix("pi-"): path for path in (shared_data / "streams").glob("pi-*.jsonl")}


def test_every_recording_gives_its_transcript(recordings):
    sessions = {name: replay(path) for name, path in recordings.items()}

    assert {name: outline(session.messages)[1:] for name, session in sessions.items()} == TRANSCRIPTS
    assert [name for name, each in sessions.items() if each.state.turn or each.state.calls] == []


def test_calls_keep_their_input_and_result_and_usage_adds_up(recordings):
    now = replay(recordings["basic"]).snapshot()

    listing, _ = having("tool", now["messages"])
    assert (listing["toolInput"], listing["toolResult"]) == ({"command": "ls"}, "README.md\nsrc\n")
    usage = now["session"]["tokenUsage"]
    assert (usage["inputTokens"], usage["outputTokens"], usage["contextTokens"]) == (360, 75, 175)


def test_a_steer_that_was_cleared_returns_to_the_queue(recordings):
    queue = replay(recordings["steer_clear_abort"]).snapshot()["queue"]

    assert outline(queue) == [STEER]
