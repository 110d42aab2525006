"""Has a backend name sessions, beside their turns."""

import asyncio
from collections import deque
from contextlib import suppress

from craft.agents.backend import Backend
from craft.client import Refusal
from craft.client.link import Link, logger
from craft.client.rest import Rest

_AT_ONCE = 4
_SECONDS = 60
_PROMPTS = 3
_PROMPT_CHARS = 2_000
_TITLE_CHARS = 100


class Titles:
    def __init__(self, backend: Backend, link: Link, rest: Rest) -> None:
        self._backend, self._link, self._rest = backend, link, rest
        self._jobs: dict[str, asyncio.Task[None]] = {}
        self._slots = asyncio.Semaphore(_AT_ONCE)

    def make(self, session_id: str, first_prompt: str | None = None) -> None:
        """Without a prompt, the title is about the session's latest ones."""
        if self._backend.capabilities.titles and session_id not in self._jobs:
            job = self._jobs[session_id] = asyncio.create_task(self._make(session_id, first_prompt))
            job.add_done_callback(lambda _: self._jobs.pop(session_id))

    async def close(self) -> None:
        jobs = list(self._jobs.values())
        for job in jobs:
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)

    async def _make(self, session_id: str, first_prompt: str | None) -> None:
        params = {"sessionId": session_id}
        try:
            async with self._slots, asyncio.timeout(_SECONDS):
                prompts = [first_prompt] if first_prompt else await self._latest_prompts(session_id)
                title = await self._backend.title("\n\n".join(prompt[:_PROMPT_CHARS] for prompt in prompts))
            if title := _tidy(title or ""):
                params["title"] = title
        except Exception as error:
            logger.warning("A title could not be made (%s).", type(error).__name__)
        with suppress(Refusal, OSError):  # The session may be gone by now.
            await self._link.call("titlePublish", params, object)

    async def _latest_prompts(self, session_id: str) -> list[str]:
        prompts: deque[str] = deque(maxlen=_PROMPTS)
        async for message in self._rest.messages(session_id):
            if message.role == "user" and not (message.command or message.is_redacted):
                prompts.append(message.content)
        return list(prompts)


def _tidy(title: str) -> str:
    """Models like to dress a title up."""
    return title.strip().partition("\n")[0].strip('#*"“” .')[:_TITLE_CHARS]
