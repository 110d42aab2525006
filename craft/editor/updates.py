"""From a session's changes to ACP session updates."""

from collections.abc import Iterator

from acp import schema

from craft.client.changes import Change, edit_of, subject_of
from events_app.types import session_events as events
from events_app.types.base import JsonObject
from events_app.types.messages import Message, ToolStatus

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.CurrentModeUpdate
    | schema.SessionInfoUpdate
    | schema.UsageUpdate
)

_STATUSES: dict[ToolStatus | None, schema.ToolCallStatus] = {
    "pending": "pending",
    "executing": "in_progress",
    "backgrounded": "in_progress",
    "completed": "completed",
    "error": "failed",
}
_KINDS: dict[str, schema.ToolKind] = {
    **dict.fromkeys(("read", "ls"), "read"),
    **dict.fromkeys(("edit", "multiedit", "notebookedit", "write"), "edit"),
    **dict.fromkeys(("grep", "glob", "find", "search"), "search"),
    **dict.fromkeys(("bash", "execute"), "execute"),
    **dict.fromkeys(("webfetch", "websearch", "fetch"), "fetch"),
    **dict.fromkeys(("agent", "task"), "think"),
}
# ACP cannot take text back.
_WITHDRAWN = "\n\n*The text above was withdrawn.*\n\n"


class Updates:
    def __init__(self) -> None:
        self._streamed: dict[str, list[str]] = {}
        # The editor's id for a call is its message's, because agents reuse their own.
        self._known_calls: set[str] = set()

    def of(self, change: Change) -> Iterator[Update]:
        match change:
            case Message():
                yield from self._of_message(change)
            case events.TextDelta() | events.ThinkingDelta() if not change.parent_tool_use_id:
                self._streamed.setdefault(change.message_id, []).append(change.delta)
                yield chunk(change.message_id, change.delta, isinstance(change, events.ThinkingDelta))
            case events.TextDiscard() if self._streamed.pop(change.message_id, None):
                yield chunk(change.message_id, _WITHDRAWN)
            case events.ToolProgress(output=str(output)) if change.message_id in self._known_calls:
                yield schema.ToolCallProgress(tool_call_id=change.message_id, content=[text_content(output)])
            case events.PermissionModeChanged():
                yield schema.CurrentModeUpdate(current_mode_id=change.permission_mode)
            case events.NameChanged(name=title) | events.TitleGenerated(title=title):
                yield schema.SessionInfoUpdate(title=title)
            case events.UsageUpdate(token_usage=usage) | events.Complete(token_usage=usage):
                if usage.context_window:
                    yield schema.UsageUpdate(used=usage.context_tokens, size=usage.context_window)
            case _:
                pass

    def _of_message(self, message: Message) -> Iterator[Update]:
        match message.role:
            case "tool":
                yield self._of_call(message)
            case "user":
                yield schema.UserMessageChunk(content=_text(message.content), message_id=message.id)
            case "assistant" | "thinking":
                streamed = "".join(self._streamed.pop(message.id, ()))
                is_continued = message.content.startswith(streamed)
                rest = message.content[len(streamed) :] if is_continued else _WITHDRAWN + message.content
                if rest and message.content.strip() != streamed.strip() and not message.parent_tool_use_id:
                    yield chunk(message.id, rest, message.role == "thinking")
            case "plan" | "info" | "error" | "auth-request":
                title = f"**{message.error_title or 'Error'}:** " if message.role == "error" else ""
                yield chunk(message.id, f"\n\n{title}{message.content}\n\n")

    def _of_call(self, call: Message) -> Update:
        is_known = call.id in self._known_calls
        self._known_calls.add(call.id)
        result = [text_content(call.tool_result)] if call.tool_result else []
        return (schema.ToolCallProgress if is_known else schema.ToolCallStart)(
            tool_call_id=call.id,
            title=f"{call.tool_display_name or call.tool_name} {subject_of(call)}".strip(),
            kind=_KINDS.get((call.tool_name or "").lower(), "other"),
            status=_STATUSES[call.tool_status],
            content=[*diff_content(call.tool_input), *result],
            raw_input=call.tool_input,
        )


def chunk(message_id: str, text: str, is_thought: bool = False) -> Update:
    kind = schema.AgentThoughtChunk if is_thought else schema.AgentMessageChunk
    return kind(content=_text(text), message_id=message_id)


def text_content(text: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=_text(text))


def diff_content(arguments: JsonObject | None) -> list[schema.FileEditToolCallContent]:
    if edit := edit_of(arguments or {}):
        path, old, new = edit
        return [schema.FileEditToolCallContent(path=path, old_text=old or None, new_text=new)]
    return []


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)
