"""From what a provider says went wrong to a typed error."""

import re

from events_app.types.typed_errors import TypedError

_BY_STATUS = {
    400: "invalid_request",
    401: "invalid_api_key",
    402: "billing_error",
    403: "invalid_credentials",
    404: "invalid_model",
    407: "proxy_error",
    408: "network_error",
    413: "context_too_long",
    422: "invalid_request",
    429: "rate_limited",
    503: "service_unavailable",
    529: "service_unavailable",
}
# Providers give these under a status that says less, such as 400 or 429.
_BY_WORDS = {
    "context_too_long": r"prompt is too long|context.(length|window)|maximum context",
    "billing_error": r"credit balance|insufficient.quota|billing",
    "expired_oauth_token": r"oauth token (has )?expired",
    "image_too_large": r"image.{0,40}(exceeds|too large)",
    "model_no_tool_support": r"does not support tools",
}
# An error in mid-stream has no status, only the provider's name for it.
_WITHOUT_STATUS = {
    "invalid_api_key": r"authentication.(error|failed|required)|invalid.{0,3}api.key",
    "rate_limited": r"rate.limit",
    "service_unavailable": r"overloaded",
    "network_error": r"connection (error|refused|reset)|ECONN|ENOTFOUND|fetch failed|timed out",
}
_MAX_MESSAGE_CHARS = 2_000


def provider_error(message: str, status: int | None = None) -> TypedError:
    """`status` is the HTTP status of the provider's response, if there was one."""
    code = (
        _match(_BY_WORDS, message)
        or _BY_STATUS.get(status or 0)
        or _match(_WITHOUT_STATUS, message)
        or "provider_error"
    )
    return TypedError(code, message[:_MAX_MESSAGE_CHARS])


def _match(patterns: dict[str, str], message: str) -> str | None:
    return next((code for code, words in patterns.items() if re.search(words, message, re.IGNORECASE)), None)
