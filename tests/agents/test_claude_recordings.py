"""Recorded traffic of the real Claude Code, through the mapping and the session rules."""

import json
import re

import pytest

from craft.agents.claude.mapping import Mapping
from tests.agents.harness import having, outline
from tests.support.memory import MemorySession

USER, DONE = "user", "assistant: All done. 完成了。"
RECOVERED, STEERED = "assistant: Recovered after a retry.", "assistant: Got your new instruction."
BASIC = [
    "thinking: I should look at the directory first.",
    "assistant: Let me list the files. (isIntermediate)",
    "tool: Bash completed",
    "assistant: Now I will write a file. (isIntermediate)",
    "tool: Write completed",
    DONE,
]
WAITING, WRITING = "assistant: Waiting. (isIntermediate)", "assistant: Writing a file. (isIntermediate)"
DELEGATING = ["assistant: Delegating. (isIntermediate)", "tool: Agent completed"]
CHILD = [
    "  assistant: Child looking. (isIntermediate)",
    "  tool: Bash completed",
    "  assistant: Child found README.md.",
]


def recalled(count):
    return [USER, f"assistant: I was sent {count} messages."]


# What follows the first prompt.
TRANSCRIPTS = {
    "basic": BASIC,
    "bg": ["tool: Bash completed", "assistant: Started in the background.", DONE],
    "bgkill": ["tool: Bash error", "assistant: Started in the background."],
    "big": ["tool: Bash completed", DONE],
    "cd": ["tool: Bash completed", DONE],
    "compact": [*BASIC, USER, "info: The conversation was compacted.", *recalled(3)],
    "crash": [WAITING, "tool: Bash error", *recalled(5)],
    "defaults": BASIC,
    "deny": [WRITING, "tool: Write error", "assistant: Understood."],
    "e400": ["error: context_too_long"],
    "e401": ["error: invalid_api_key"],
    "e429": ["error: rate_limited"],
    "e529": ["error: service_unavailable"],
    "flaky": [RECOVERED],
    "interrupt_permission": [WRITING, "tool: Write error"],
    "interrupt_text": ["assistant: word (isInterrupted)", *recalled(3)],
    "interrupt_tool": [WAITING, "tool: Bash error", *recalled(3)],
    "midstream": [RECOVERED],
    "parallel": [
        "assistant: Two at once. (isIntermediate)",
        "tool: Bash completed",
        "tool: Bash error",
        DONE,
    ],
    "resume": [*BASIC, *recalled(7), *recalled(9)],
    "resume_missing": [],
    "steer_interrupt": ["assistant: word (isInterrupted)", USER, STEERED],
    "steer_text": ["assistant: word", USER, STEERED],
    "steer_tool": [WAITING, "tool: Bash completed", USER, STEERED],
    "task": [*DELEGATING, "  tool: Bash completed", DONE],
    "task_forward": [*DELEGATING, *CHILD, DONE],
    "taskbg": [*DELEGATING, "assistant: Started it.", *CHILD, DONE],
    "taskdefault": [*DELEGATING, "assistant: Started it.", *CHILD, DONE],
}


def replay(records):
    session, mapping = MemorySession(), Mapping()
    for record in records:
        line, is_running = record["msg"], session.state.turn is not None
        if record["dir"] == "note" and "exception" in line and is_running:
            session.publish({"type": "complete", "interrupted": True})
            mapping = Mapping()
        elif record["dir"] == "to_agent" and line["type"] == "user":
            sent = session.send(line["message"]["content"], steer=True)
            if is_running:
                mapping.offer(line["uuid"], sent["messageId"])
            else:
                session.start_turn()
        elif record["dir"] == "from_agent":
            was_settled, events = mapping.is_settled, list(mapping.feed(line))
            if not (is_running or mapping.is_settled):
                session.start_turn()
            if session.generation:
                session.publish(*events)
            # The recorder did not cancel its steer when it interrupted, so that one runs as a new turn.
            if (mapping.is_settled and not was_settled) or line.get("terminal_reason") == "aborted_streaming":
                session.publish(mapping.complete())
    return session


def test_every_recording_is_checked(shared_data):
    names = {path.stem.removeprefix("claude-") for path in (shared_data / "streams").glob("claude-*.jsonl")}
    assert names == TRANSCRIPTS.keys()


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_a_recording_maps_to_its_transcript(shared_data, name):
    records = list(map(json.loads, (shared_data / f"streams/claude-{name}.jsonl").read_bytes().splitlines()))
    snapshot = replay(records).snapshot()

    lines = [re.sub(r"(?<=^user).*|(?<=word)( word?)+", "", line) for line in outline(snapshot["messages"])]
    assert lines[1:] == TRANSCRIPTS[name]
    assert (snapshot["session"]["isProcessing"], snapshot["drafts"], snapshot["queue"]) == (False, [], [])
    unknown = [card for card in having("tool", snapshot["messages"]) if card.get("isOutcomeUnknown")]
    assert not unknown or name in ("crash", "bgkill")
    # Claude Code's own running total is the sum of our turns.
    results = [
        each["msg"] for each in records if each["dir"] == "from_agent" and each["msg"]["type"] == "result"
    ]
    assert snapshot["session"]["tokenUsage"]["costUsd"] == pytest.approx(results[-1]["total_cost_usd"])
