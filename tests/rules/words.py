"""Short ways to write what an agent reports, and to read what came of it."""

from base64 import b64encode
from contextlib import contextmanager

import pytest

from events_app.types.refusals import Refusal

COMPLETE = {"type": "complete"}
MAKE = {"command": "make"}
RATE_LIMITED = {"type": "typed_error", "error": {"code": "rate_limited", "message": "Wait."}}


def event(kind, /, response=None, under=None, **fields):
    where = {"turnId": response, "parentToolUseId": under}
    return {"type": kind, **{name: value for name, value in where.items() if value}, **fields}


def delta(piece, response=None, **fields):
    return event("text_delta", response, text=piece, **fields)


def text(whole, response=None, **fields):
    return event("text_complete", response, text=whole, **fields)


def aside(whole, response=None):
    return text(whole, response, isIntermediate=True)


def start(call, given=MAKE, name="Bash", **fields):
    return event("tool_start", toolUseId=call, toolName=name, input=given, **fields)


def result(call, output="ok", **fields):
    return event("tool_result", toolUseId=call, result=output, **fields)


def task(call, task_id="task", **fields):
    """A call that is launched as a background task."""
    backgrounded = event("task_backgrounded", toolUseId=call, taskId=task_id, **fields)
    return start(call, name="Agent"), result(call, "launched"), backgrounded


def shell(call, shell_id="shell"):
    return (
        start(call),
        result(call, "launched"),
        event("shell_backgrounded", toolUseId=call, shellId=shell_id),
    )


def task_end(status="completed", task_id="task", **fields):
    return event("task_completed", taskId=task_id, status=status, **fields)


def ask(request, call=None, **fields):
    fields = {"toolName": "Bash", "command": "make", **({"toolUseId": call} if call else {}), **fields}
    return event("permission_request", requestId=request, **fields)


def plan(request, steps="# Plan", **fields):
    return event("plan_submitted", requestId=request, plan=steps, **fields)


def sign_in(request, **fields):
    return event("auth_request", requestId=request, sourceName="Tracker", **fields)


def ask_secret(request, **fields):
    return event("credential_request", requestId=request, sourceSlug="tracker", **fields)


def spent(input_tokens, output_tokens, **fields):
    return event("complete", usage={"inputTokens": input_tokens, "outputTokens": output_tokens, **fields})


def note(note_id="note", words="Look"):
    selectors = [{"type": "text-quote", "exact": "Hello"}]
    return {"id": note_id, "body": [{"type": "note", "text": words}], "target": {"selectors": selectors}}


def upload(data=b"data", name="notes.txt", mime_type="text/plain"):
    return {"name": name, "mimeType": mime_type, "base64": b64encode(data).decode()}


def outline(session):
    """The transcript and then the drafts, a line each."""
    drafts = [f"streaming: {draft['text']}" for draft in session.snapshot()["drafts"]]
    return [*map(_line, session.messages), *drafts]


def _line(message):
    if message["role"] == "tool":
        status = "unknown" if message.get("isOutcomeUnknown") else message["toolStatus"]
        has_result = status != "unknown" and "toolResult" in message
        return f"{message['toolUseId']} {status}" + (f": {message['toolResult']}" if has_result else "")
    label = message["role"]
    if label == "assistant":
        label = "aside" if message.get("isIntermediate") else "cut" if message.get("isInterrupted") else label
    return f"{label}: {message['content']}"


def summary(session):
    return session.snapshot()["session"]


def waiting(session):
    """Each waiting message's text, and how it waits."""

    def how(message):
        return "held" if message.get("isHeld") else "steer" if message.get("isSteer") else message["status"]

    return [f"{how(message)}: {message['content']}" for message in session.snapshot()["queue"]]


def open_requests(session):
    return [request["requestId"] for request in session.snapshot()["requests"]]


def payloads(session, kind):
    return [envelope["payload"] for envelope in session.events if envelope["type"] == kind]


@contextmanager
def unchanged(session):
    before = session.snapshot()
    yield
    assert session.snapshot() == before


@contextmanager
def refused(session, code, **details):
    """The input is declined with this code, and nothing of it is stored."""
    before = session.state
    with pytest.raises(Refusal) as caught:
        yield
    assert caught.value.code == code
    assert details.items() <= caught.value.details.items()
    assert session.state == before
