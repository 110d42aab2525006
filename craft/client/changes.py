"""A subscription as someone who only appends sees it: a terminal, or an editor's chat."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import Literal
from uuid import uuid4

from craft.client.client import Client
from events_app.types import session_events as events
from events_app.types.calls import Sent, Upload
from events_app.types.commands import CancelQueued, Interrupt
from events_app.types.messages import Message
from events_app.types.refusals import Refusal
from events_app.types.requests import Request
from events_app.types.session_events import Envelope, SessionEvent
from events_app.types.sessions import Snapshot
from sessions_app.rules.fold_messages import ChangingEvent, MakingEvent, changed_message, made_message

Change = Message | Request | SessionEvent
Outcome = events.TurnEnd | Literal["cancelled", "held", "lost"]

# What agents call an edit's path, its old text and its new text.
EDIT_ARGUMENTS = (
    ("file_path", "filePath", "path"),
    ("old_string", "oldString", "oldText"),
    ("new_string", "newString", "newText", "content"),
)

_OPEN = ("pending", "executing", "backgrounded")
_REMEMBERED_CALLS = 5_000


class Changes:
    """Gives, before each event, the message that it changed and the request that it opened."""

    def __init__(self, history: int = 0) -> None:
        """`history` is how many of a snapshot's messages to give, besides its open calls."""
        self._history = history
        self._calls: dict[str, Message] = {}

    def of(self, item: Envelope | Snapshot) -> Iterator[Change]:
        if isinstance(item, Snapshot):
            yield from self._of_snapshot(item)
            return
        event = item.payload
        if message := self._message_after(event):
            yield self._remember(message)
        if request := getattr(event, "request", None):
            yield request
        yield event

    def _of_snapshot(self, snapshot: Snapshot) -> Iterator[Change]:
        for age, message in zip(range(len(snapshot.messages), 0, -1), snapshot.messages, strict=True):
            if age <= self._history or message.tool_status in _OPEN:
                yield self._remember(message)
        for draft in snapshot.drafts:
            kind = events.TextDelta if draft.role == "assistant" else events.ThinkingDelta
            yield kind(draft.message_id, 0, draft.text, draft.turn_id, None, draft.parent_tool_use_id)
        yield from snapshot.requests

    def _message_after(self, event: SessionEvent) -> Message | None:
        if isinstance(event, ChangingEvent) and (call := self._calls.get(event.message_id or "")):
            return changed_message(call, event)
        if isinstance(event, events.ToolStart | events.ToolResult):
            return changed_message(made_message(event), event)
        if isinstance(event, MakingEvent):
            return made_message(event)
        carried = getattr(event, "message", None)
        return carried if isinstance(carried, Message) and carried.position is not None else None

    def _remember(self, message: Message) -> Message:
        # Finished calls too: one may yet go to the background, or get its real result.
        if message.role == "tool":
            self._calls.pop(message.id, None)
            self._calls[message.id] = message
            if len(self._calls) > _REMEMBERED_CALLS:
                del self._calls[next(iter(self._calls))]
        return message


class Errand:
    """Follows one message from its sending to the end of its turn."""

    def __init__(self) -> None:
        self.optimistic_id = uuid4().hex
        self.message_id: str | None = None
        self.turn_id: str | None = None
        self._sending: asyncio.Task[Sent] | None = None

    async def send(
        self,
        client: Client,
        session_id: str,
        text: str,
        attachments: Sequence[Upload],
        *,
        steer: bool = False,
    ) -> Sent:
        """Cancelling the wait does not stop the message, which may have arrived. `call_off` does."""
        self._sending = asyncio.create_task(
            client.send(
                session_id,
                text,
                steer=steer,
                attachments=attachments,
                optimistic_message_id=self.optimistic_id,
            )
        )
        return await asyncio.shield(self._sending)

    def outcome(self, item: Envelope | Snapshot) -> Outcome | None:
        if isinstance(item, Snapshot):
            return "lost" if item.reset else None
        match item.payload:
            case events.UserMessage(message=message) if message.optimistic_message_id == self.optimistic_id:
                self.message_id, self.turn_id = message.id, message.turn_id
                return "held" if message.is_held else None
            case events.Complete(turn_id=self.turn_id, reason=reason):
                return reason
            case events.QueuedMessageCancelled(message_id=self.message_id):
                return "cancelled"
            case _:
                return None

    async def call_off(self, client: Client, session_id: str) -> None:
        """Takes the message back or, if it has started, stops its turn."""
        if self._sending and not self.message_id:
            await asyncio.wait([self._sending])
            if not self._sending.exception():
                self.message_id = self._sending.result().message_id
        if not self.message_id:
            return
        try:
            await client.command(session_id, CancelQueued(self.message_id))
        except Refusal as refusal:
            if refusal.code != "already_started":
                raise
            await client.command(session_id, Interrupt(self.turn_id))


def subject_of(call: Message) -> str:
    """What a tool call is about, in a few words."""
    arguments = call.tool_input or {}
    telling = (arguments.get(name) for name in ("command", "file_path", "filePath", "pattern", "path", "url"))
    return next((value for value in telling if isinstance(value, str)), call.tool_intent or "")


def edit_of(arguments: dict[str, object]) -> tuple[str, str, str] | None:
    """The path, the old text and the new text, if these are the arguments of an edit or a write."""

    def text(names: tuple[str, ...]) -> str | None:
        return next((value for value in map(arguments.get, names) if isinstance(value, str)), None)

    path, old, new = map(text, EDIT_ARGUMENTS)
    return (path, old or "", new) if path and new is not None else None
