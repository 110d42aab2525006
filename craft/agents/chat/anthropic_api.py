"""The Anthropic Messages API."""

from collections.abc import AsyncGenerator, Iterator
from typing import Any

import anthropic
import httpx2
from anthropic.types import RawMessageStreamEvent
from msgspec.structs import replace

from craft.agents.chat.api import Entry, Piece, Request, Stop, network_failure, provider_failure
from craft.agents.prompts import IMAGE_TYPES, PDF_TYPE
from events_app.types.agent_events import TextDelta, ThinkingDelta
from events_app.types.base import JsonObject
from events_app.types.sessions import Usage

_MAX_TOKENS = 32_000
# The models of the 4.5 generation take a budget, as a share of the output. Later ones take an effort.
_BUDGET_SHARES = {"low": 0.1, "medium": 0.25, "high": 0.5, "xhigh": 0.7, "max": 0.85}
_LEAST_BUDGET = 1_024
_STOPS = {
    "max_tokens": Stop("length"),
    "model_context_window_exceeded": Stop("length"),
    "refusal": Stop("refusal"),
}


class AnthropicApi:
    media_types = IMAGE_TYPES | {PDF_TYPE}

    def __init__(self, base_url: str | None, key: str) -> None:
        self._client = anthropic.AsyncAnthropic(base_url=base_url, api_key=key)

    async def stream(self, request: Request) -> AsyncGenerator[Piece, None]:
        mapping = AnthropicMapping()
        try:
            async with await self._client.messages.create(stream=True, **_parameters(request)) as events:
                async for event in events:
                    for piece in mapping.map(event):
                        yield piece
        except anthropic.APIStatusError as error:
            raise provider_failure(error.message, error.body, error.status_code) from None
        except (anthropic.APIConnectionError, httpx2.TransportError) as error:
            raise network_failure(error) from None


class AnthropicMapping:
    def __init__(self) -> None:
        self._usage = Usage()

    def map(self, event: RawMessageStreamEvent) -> Iterator[Piece]:
        if event.type == "message_start":
            used = event.message.usage
            self._usage = Usage(
                used.input_tokens, 0, used.cache_read_input_tokens, used.cache_creation_input_tokens
            )
        elif event.type == "content_block_delta":
            if event.delta.type == "text_delta":
                yield TextDelta(event.delta.text)
            elif event.delta.type == "thinking_delta":
                yield ThinkingDelta(event.delta.thinking)
        elif event.type == "message_delta":
            input_tokens = event.usage.input_tokens or self._usage.input_tokens
            yield replace(self._usage, input_tokens=input_tokens, output_tokens=event.usage.output_tokens)
            if event.delta.stop_reason:
                yield _STOPS.get(event.delta.stop_reason, Stop("done"))


def _parameters(request: Request) -> dict[str, Any]:
    max_tokens = request.max_tokens or _MAX_TOKENS
    return {
        "model": request.model,
        "messages": [_message(entry) for entry in request.entries],
        "system": request.system or anthropic.omit,
        "max_tokens": max_tokens,
        # Every turn sends the whole history again.
        "cache_control": {"type": "ephemeral"},
        **_thinking(request, max_tokens),
    }


def _thinking(request: Request, max_tokens: int) -> JsonObject:
    match request.thinking_level:
        case None:
            return {}
        case "off":
            return {"thinking": {"type": "disabled"}}
        case level if "-4-5" in request.model:
            budget = max(_LEAST_BUDGET, int(max_tokens * _BUDGET_SHARES[level]))
            return {"thinking": {"type": "enabled", "budget_tokens": budget}}
        case level:
            thinking = {"type": "adaptive", "display": "summarized"}
            return {"thinking": thinking, "output_config": {"effort": level}}


def _message(entry: Entry) -> JsonObject:
    blocks = [media.as_anthropic_block() for media in entry.said.media]
    if entry.said.text.strip():
        blocks.append({"type": "text", "text": entry.said.text})
    return {"role": entry.role, "content": blocks}
