"""A session in a terminal: what is settled scrolls by, and what is under way stays at the bottom."""

import asyncio
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from craft.client import Client, Refusal
from craft.client.changes import Change, Changes
from craft.terminal import render
from craft.terminal.keyboard import Keyboard
from craft.terminal.text import one_line, plain
from events_app.types import session_events as events
from events_app.types.messages import Message
from events_app.types.requests import Request
from events_app.types.sessions import Snapshot

_FRAME_SECONDS = 0.08
_DRAFT_CHARS = 6_000
_OPEN_CALLS = 5


class Screen:
    def __init__(self, client: Client, session_id: str, history: int) -> None:
        self._client, self._session_id = client, session_id
        self._page = client.address.page_of(session_id)
        self._changes = Changes(history)
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stderr=False)
        self._spinner = Spinner("dots", style="cyan")
        self._keyboard = Keyboard()
        self._activity = ""
        self._drafts: dict[str, tuple[bool, str]] = {}
        self._calls: dict[str, Message] = {}
        self._requests: dict[str, Request] = {}
        self._answering: tuple[str, asyncio.Task[None]] | None = None
        self._was_blank = True

    def __enter__(self) -> Self:
        self._console.print(Text(one_line(self._page), "dim"))
        self._live.start()
        self._animation = asyncio.create_task(self._animate())
        return self

    def __exit__(self, *_: object) -> None:
        self._animation.cancel()
        if self._answering:
            self._answering[1].cancel()
        self._live.update(Group())
        self._live.stop()
        for is_thinking, text in self._drafts.values():
            if not is_thinking:
                self._print(render.Prose(text))

    def show(self, item: events.Envelope | Snapshot) -> None:
        if isinstance(item, Snapshot):
            self._drafts, self._calls, self._requests = {}, {}, {}
            self._activity = "Working" if item.session.is_processing else ""
            if item.reset:
                self._print(Text("The server went back to an earlier state of this session.", "yellow"))
        for change in self._changes.of(item):
            self._take(change)
        self._attend_to_requests()

    def _take(self, change: Change) -> None:
        match change:
            case Message():
                self._take_message(change)
            case Request():
                self._requests[change.request_id] = change
            case events.RequestResolved():
                self._requests.pop(change.request_id, None)
            case events.TextDelta() | events.ThinkingDelta() if not change.parent_tool_use_id:
                _, text = self._drafts.get(change.message_id, (False, ""))
                is_thinking = isinstance(change, events.ThinkingDelta)
                self._drafts[change.message_id] = is_thinking, (text + change.delta)[-_DRAFT_CHARS:]
            case events.TextDiscard():
                self._drafts.pop(change.message_id, None)
            case events.UserMessage(status="accepted" | "queued"):
                self._activity = self._activity or "Waiting for the agent"
            case events.TurnStarted():
                self._activity = "Working"
            case events.Status():
                self._activity = one_line(change.message)
            case events.Complete():
                self._activity = ""
            case events.SessionDeleted():
                self._print(Text("The session was deleted.", "yellow"))
            case _:
                pass

    def _take_message(self, message: Message) -> None:
        self._drafts.pop(message.id, None)
        if message.tool_status in ("pending", "executing"):
            self._calls[message.id] = message
            return
        self._calls.pop(message.id, None)
        is_shown_as_request = message.request_id and message.role != "tool" and not message.resolution
        is_progress = message.tool_status == "backgrounded" and (
            message.completed_agents or message.resolution
        )
        if not (is_shown_as_request or is_progress):
            self._print(render.message(message))

    def _attend_to_requests(self) -> None:
        """One at a time, so that it is plain which one is being answered."""
        if self._answering and self._answering[0] not in self._requests:
            self._answering[1].cancel()
            self._answering = None
        if not self._answering and self._requests:
            request = next(iter(self._requests.values()))
            self._print(render.request(request, self._page))
            self._answering = request.request_id, asyncio.create_task(self._answer(request))

    async def _answer(self, request: Request) -> None:
        if self._keyboard.is_there():
            try:
                await self._client.command(self._session_id, await self._keyboard.answer(request))
            except Refusal as refusal:
                self._print(Text(one_line(refusal.message), "red"))

    def _print(self, renderable: RenderableType) -> None:
        self._live.update(Group())
        self._console.print(Group(Text(), renderable))

    async def _animate(self) -> None:
        while True:
            parts = self._under_way()
            if parts or not self._was_blank:
                self._live.update(Group(Text(), *parts) if parts else Group(), refresh=True)
            self._was_blank = not parts
            await asyncio.sleep(_FRAME_SECONDS)

    def _under_way(self) -> list[RenderableType]:
        parts: list[RenderableType] = []
        if self._drafts:
            is_thinking, text = next(reversed(self._drafts.values()))
            room = max(self._console.height - _OPEN_CALLS - 6, 3)
            parts.append(Text(plain(text[-400:]), "dim italic") if is_thinking else render.Prose(text, room))
        parts += [render.call_line(call, "· ", "cyan") for call in list(self._calls.values())[-_OPEN_CALLS:]]
        if self._client.link.down_since:
            status = "Reconnecting"
        elif self._keyboard.label:
            label = f"{one_line(self._keyboard.label)}: "
            return [*parts, Text.assemble((label, "bold yellow"), self._keyboard.echo, "▏")]
        else:
            status = f"Waiting for an answer at {self._page}" if self._requests else self._activity
        if status:
            self._spinner.update(text=Text(status, "dim"))
            parts.append(self._spinner)
        return parts
