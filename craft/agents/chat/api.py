"""What the two model APIs have in common."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Literal, Protocol

from craft.agents.errors import provider_error
from craft.agents.prompts import Prompt
from craft.client import TurnFailed
from events_app.types.agent_events import TextDelta, ThinkingDelta
from events_app.types.sessions import ThinkingLevel, Usage
from events_app.types.typed_errors import TypedError


@dataclass(frozen=True)
class Entry:
    """What one side said before the other spoke."""

    role: Literal["user", "assistant"]
    said: Prompt


@dataclass(frozen=True)
class Request:
    model: str
    entries: list[Entry]
    system: str | None = None
    thinking_level: ThinkingLevel | None = None
    max_tokens: int | None = None


@dataclass(frozen=True)
class Stop:
    """The model has finished. A stream without this was cut off."""

    reason: Literal["done", "length", "refusal"]


# A later `Usage` replaces an earlier one.
Piece = TextDelta | ThinkingDelta | Usage | Stop


class Api(Protocol):
    media_types: frozenset[str]

    def stream(self, request: Request) -> AsyncGenerator[Piece, None]:
        """One attempt, which raises `TurnFailed`."""


def network_failure(error: BaseException) -> TurnFailed:
    cause = str(error.__cause__ or error) or type(error).__name__
    return TurnFailed(TypedError("network_error", f"The connection to the model failed: {cause}"))


def provider_failure(message: str, body: object, status: int | None) -> TurnFailed:
    """The SDKs' messages quote the whole body, so the provider's own sentence is taken from there."""
    match body:
        case {"error": dict(error)} | dict(error) if isinstance(error.get("message"), str):
            kind = error.get("code") or error.get("type")
            message = f"{error['message']} ({kind})" if kind else error["message"]
    return TurnFailed(provider_error(message, status))
