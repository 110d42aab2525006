"""OpenAI's Chat Completions API, which Ollama, vLLM, llama.cpp and most gateways serve too."""

from collections.abc import AsyncGenerator, Iterator
from typing import Any

import httpx2
import openai
from openai.types.chat import ChatCompletionChunk

from craft.agents.chat.api import Entry, Piece, Request, Stop, network_failure, provider_failure
from craft.agents.prompts import IMAGE_TYPES
from events_app.types.agent_events import TextDelta, ThinkingDelta
from events_app.types.base import JsonObject
from events_app.types.sessions import Usage

_STOPS = {"length": Stop("length"), "content_filter": Stop("refusal")}


class OpenAiApi:
    media_types = IMAGE_TYPES

    def __init__(self, base_url: str | None, key: str) -> None:
        self._client = openai.AsyncOpenAI(base_url=base_url, api_key=key)

    async def stream(self, request: Request) -> AsyncGenerator[Piece, None]:
        completions = self._client.chat.completions
        try:
            async with await completions.create(stream=True, **_parameters(request)) as chunks:
                async for chunk in chunks:
                    for piece in map_chunk(chunk):
                        yield piece
        except (openai.APIConnectionError, httpx2.TransportError) as error:
            raise network_failure(error) from None
        except openai.APIError as error:
            status = error.status_code if isinstance(error, openai.APIStatusError) else None
            raise provider_failure(error.message, error.body, status) from None


def map_chunk(chunk: ChatCompletionChunk) -> Iterator[Piece]:
    for choice in chunk.choices or []:
        # Thinking is no part of OpenAI's API. The other servers use one of these names for it.
        thinking = getattr(choice.delta, "reasoning_content", None) or getattr(
            choice.delta, "reasoning", None
        )
        if thinking:
            yield ThinkingDelta(thinking)
        if choice.delta and (text := choice.delta.content or choice.delta.refusal):
            yield TextDelta(text)
        if choice.finish_reason:
            yield _STOPS.get(choice.finish_reason, Stop("done"))
    if used := chunk.usage:
        cached = used.prompt_tokens_details.cached_tokens if used.prompt_tokens_details else None
        yield Usage(used.prompt_tokens - (cached or 0), used.completion_tokens, cached)


def _parameters(request: Request) -> dict[str, Any]:
    system = [{"role": "system", "content": request.system}] if request.system else []
    effort = "none" if request.thinking_level == "off" else request.thinking_level
    return {
        "model": request.model,
        "messages": [*system, *map(_message, request.entries)],
        "stream_options": {"include_usage": True},
        "reasoning_effort": effort or openai.omit,
        "max_completion_tokens": request.max_tokens or openai.omit,
    }


def _message(entry: Entry) -> JsonObject:
    text = entry.said.text
    images = [
        {"type": "image_url", "image_url": {"url": f"data:{media.mime_type};base64,{media.base64}"}}
        for media in entry.said.media
    ]
    # Some servers take only a string from a model that sees no images.
    return {"role": entry.role, "content": [*images, {"type": "text", "text": text}] if images else text}
