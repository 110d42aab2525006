"""From an ACP agent's `session/update` notifications to AgentEvents."""

from dataclasses import dataclass, field
from uuid import uuid4

from craft.agents.acp.calls import Call, block_text, parent_of
from craft.agents.errors import provider_error
from events_app.types.agent_events import (
    AgentEvent,
    Complete,
    Info,
    SteerDelivered,
    TextComplete,
    TextDelta,
    TextDiscard,
    ThinkingComplete,
    ThinkingDelta,
    ToolProgress,
    ToolResult,
    ToolStart,
    TypedErrorReport,
    UsageUpdate,
)
from events_app.types.base import JsonObject
from events_app.types.sessions import Usage
from events_app.types.typed_errors import TypedError

# claude-agent-acp's notification of what Claude Code itself says. The mapping takes it as one more update.
CLAUDE_MESSAGE = "_claude/sdkMessage"

_AUTHENTICATION_REQUIRED = -32000
_STATUS_BY_CODE = {_AUTHENTICATION_REQUIRED: 401, -32003: 429, -32004: 529}
_STOPPED_SHORT = {
    "max_tokens": "The answer stopped at the model's output limit.",
    "max_turn_requests": "The agent stopped at its limit of model requests for one turn.",
    "refusal": "The agent refused to go on.",
}


@dataclass
class _Text:
    is_thought: bool
    message_id: str | None
    pieces: list[str] = field(default_factory=list)
    # How many of the pieces are in blocks that Claude has finished.
    finished: int = 0


class AcpMapping:
    """One turn. ACP marks no text's end: a text is over when something else begins."""

    def __init__(self, cost_before: float | None = None) -> None:
        # Agents report the cost of the whole conversation. After a resume, its start is not known.
        self.cost = self._cost_before = cost_before
        self.calls: dict[str, Call] = {}
        # The calls that finished though the agent had not asked about them.
        self.unasked: list[Call] = []
        # The ids of the steers that the agent has taken in. The model gets them with its next request.
        self.steers: list[str] = []
        self._has_new_results = False
        # By the call that each belongs to.
        self._texts: dict[str | None, _Text] = {}
        # What was taken back of a failed attempt, until the next one begins.
        self._withdrawn: _Text | None = None

    def map(self, update: JsonObject) -> list[AgentEvent]:
        match update:
            case {"sessionUpdate": "agent_message_chunk" | "agent_thought_chunk" as kind}:
                piece, is_thought = block_text(update["content"]), kind == "agent_thought_chunk"
                return self._chunk(piece, parent_of(update), update.get("messageId"), is_thought=is_thought)
            case {"sessionUpdate": "tool_call"}:
                return self._patch(update)
            case {"sessionUpdate": "tool_call_update", "toolCallId": call_id} if call_id in self.calls:
                return self._patch(update)
            case {"sessionUpdate": "plan", "entries": entries}:
                return self._plan(entries)
            case {"sessionUpdate": "usage_update", "used": used, "size": size}:
                if (cost := update.get("cost")) and cost["currency"] == "USD":
                    self.cost = cost["amount"]
                return [UsageUpdate(Usage(used, context_window=size))] if used else []
            case {"sessionUpdate": kind, "message": message} if kind == CLAUDE_MESSAGE:
                return [] if message.get("parent_tool_use_id") else self._follow_attempts(message)
        return []

    def asks(self, patch: JsonObject) -> tuple[Call, list[AgentEvent]]:
        """The call that a `session/request_permission` is about, which may be new."""
        known = self.calls.get(patch["toolCallId"])
        events = [] if known and known.arguments else self._patch(patch | {"status": "pending"})
        self.calls[patch["toolCallId"]].has_asked = True
        call = self.calls[patch["toolCallId"]]
        # The request's own words count for the decision, and stay off the call's card.
        asked = Call(call.id, call.name, call.parent, call.is_named, dict(call.fields))
        asked.merge(patch)
        return asked, events

    def finish(self, response: JsonObject) -> list[AgentEvent]:
        """From the result of `session/prompt`."""
        reason = response.get("stopReason")
        if reason == "cancelled":
            return [Complete(self._usage(response), interrupted=True)]
        notice = [Info(_STOPPED_SHORT[reason], "warning")] if reason in _STOPPED_SHORT else []
        answer = self._close_text(None, is_intermediate=False)
        return [*answer, *notice, *self._deliver_steers(), Complete(self._usage(response))]

    def fail(self, code: int, message: str) -> list[AgentEvent]:
        """From the error of `session/prompt`."""
        events: list[AgentEvent] = []
        said = "".join(self._texts[None].pieces) if None in self._texts else ""
        # Claude says its error as an answer first. For a refused key, only that answer tells why.
        if said and said in message:
            events = [TextDiscard()]
        elif code == _AUTHENTICATION_REQUIRED and said and "\n" not in said:
            events, message = [TextDiscard()], f"{message}: {said}"
        return [*events, TypedErrorReport(agent_error(code, message)), Complete(self._usage({}))]

    def _follow_attempts(self, message: JsonObject) -> list[AgentEvent]:
        """ACP has no word for a response that broke off, but Claude has. Each comes ahead of its chunks."""
        text = self._texts.get(None)
        match message:
            case {"abandoned_blocks": {"api_message_id": failed}} if text and text.message_id == failed:
                return self._withdraw(text)
            case {"event": {"type": "message_start"}}:
                self._withdrawn = None
            case {"type": "assistant", "message": {"id": message_id, "content": blocks}}:
                if text and text.message_id == message_id:
                    text.finished = len(text.pieces)
                return self._restore(message_id, blocks)
        return []

    def _withdraw(self, text: _Text) -> list[AgentEvent]:
        kept, lost = "".join(text.pieces[: text.finished]), text.pieces[text.finished :]
        if not lost:
            return []
        del self._texts[None]
        self._withdrawn = _Text(text.is_thought, text.message_id, lost)
        if not kept:
            return [TextDiscard()]
        return [ThinkingComplete(kept) if text.is_thought else TextComplete(kept, is_intermediate=True)]

    def _restore(self, message_id: str, blocks: list[JsonObject]) -> list[AgentEvent]:
        """Of a retry that is not streamed, the agent leaves out the words that the failed attempt had too."""
        withdrawn, self._withdrawn = self._withdrawn, None
        if withdrawn is None:
            return []
        said, key = "".join(withdrawn.pieces), "thinking" if withdrawn.is_thought else "text"
        is_repeated = any(block.get(key, "").startswith(said) for block in blocks)
        return self._chunk(said, None, message_id, is_thought=withdrawn.is_thought) if is_repeated else []

    def _chunk(
        self, piece: str, parent: str | None, message_id: str | None, *, is_thought: bool
    ) -> list[AgentEvent]:
        if not piece:
            return []
        text, events = self._texts.get(parent), []
        if text is None or (text.is_thought, text.message_id) != (is_thought, message_id):
            is_next_message = text is not None and not text.is_thought and text.message_id != message_id
            events = self._begin(parent, is_next_message=is_next_message)
        self._texts.setdefault(parent, _Text(is_thought, message_id)).pieces.append(piece)
        delta = ThinkingDelta if is_thought else TextDelta
        return [*events, delta(piece, parent_tool_use_id=parent)]

    def _begin(self, parent: str | None, *, is_next_message: bool = False) -> list[AgentEvent]:
        """A text or a call begins. If it opens a new response, that one has had the steers."""
        if parent or not (is_next_message or self._has_new_results):
            return self._close_text(parent)
        self._has_new_results = False
        return [*self._close_text(None, is_intermediate=not self.steers), *self._deliver_steers()]

    def _deliver_steers(self) -> list[AgentEvent]:
        steers, self.steers = self.steers, []
        return [SteerDelivered(message_id) for message_id in steers]

    def _close_text(self, parent: str | None, *, is_intermediate: bool = True) -> list[AgentEvent]:
        text = self._texts.pop(parent, None)
        if text is None:
            return []
        if text.is_thought:
            return [ThinkingComplete(parent_tool_use_id=parent)]
        return [TextComplete(is_intermediate=is_intermediate, parent_tool_use_id=parent)]

    def _patch(self, patch: JsonObject) -> list[AgentEvent]:
        events: list[AgentEvent] = []
        call = self.calls.get(patch["toolCallId"])
        shown = call.start() if call else None
        if call is None:
            call = self.calls[patch["toolCallId"]] = Call.first_seen(patch)
            events += self._begin(call.parent)
        call.merge(patch)
        if call.start() != shown:
            events.append(call.start())
        status = call.fields.get("status")
        if status in ("completed", "failed"):
            del self.calls[call.id]
            self._has_new_results = not self.calls
            if status == "completed" and not call.has_asked:
                self.unasked.append(call)
            events += [*self._close_text(call.id, is_intermediate=False), call.result()]
        elif status == "in_progress" and patch.get("content"):
            events.append(ToolProgress(call.id, call.content, parent_tool_use_id=call.parent))
        return events

    def _plan(self, entries: list[JsonObject]) -> list[AgentEvent]:
        """ACP's plan is a list of things to do, which needs no approval."""
        call_id = f"plan-{uuid4().hex}"
        marks = {"completed": "x", "in_progress": ">"}
        lines = "\n".join(f"[{marks.get(entry['status'], ' ')}] {entry['content']}" for entry in entries)
        start = ToolStart("TodoWrite", call_id, {"todos": entries})
        return [*self._close_text(None), start, ToolResult(call_id, lines)]

    def _usage(self, response: JsonObject) -> Usage:
        usage = response.get("usage") or {}
        is_known = self.cost is not None and self._cost_before is not None
        return Usage(
            usage.get("inputTokens") or 0,
            usage.get("outputTokens") or 0,
            usage.get("cachedReadTokens"),
            usage.get("cachedWriteTokens"),
            max(0.0, (self.cost or 0) - (self._cost_before or 0)) if is_known else None,
        )


def agent_error(code: int, message: str) -> TypedError:
    return provider_error(message.removeprefix("Internal error: "), _STATUS_BY_CODE.get(code))
