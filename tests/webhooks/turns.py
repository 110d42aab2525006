PROGRESS = ["tool_start", "tool_result", "text_complete", "complete"]


def run_turn(session, answer="The answer, 答案"):
    session.start_turn("Go")
    session.publish(
        {"type": "thinking_complete", "text": "Hmm"},
        {"type": "text_complete", "text": "Let me look", "isIntermediate": True},
        {"type": "tool_start", "toolName": "Bash", "toolUseId": "call", "input": {"command": "ls"}},
        {"type": "tool_result", "toolUseId": "call", "result": "files"},
        {"type": "text_complete", "text": answer},
        {"type": "complete"},
    )


def logged_for_bots(session):
    """In the mode `progress`."""
    return [
        one for one in session.log if one["type"] in PROGRESS and not one["payload"].get("isIntermediate")
    ]
