"""Server logs: JSON lines, or plain ones on a terminal. They carry no prompt, path, token or error detail."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

_OURS = ("craft", "events_app", "sessions_app")
# In place of messages that quote the request.
_MEANINGS = {
    "django.request": "A request failed",
    "django.security.DisallowedHost": "A request named an unknown host. If it is right, set CRAFT_PUBLIC_URL",
}


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        if not sys.stderr.isatty():
            return json.dumps(fields)
        head = " ".join(fields.pop(name) for name in ("time", "level", "logger"))
        message, stack = fields.pop("message"), fields.pop("stack", [])
        rest = " ".join(f"{name}={value}" for name, value in fields.items())
        return "\n    ".join([f"{head}: {message} ({rest})", *stack])


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": _message(record),
        "at": f"{record.module}:{record.lineno}",
    }
    if status := getattr(record, "status_code", None):
        fields["status"] = status
    # The pattern, as the address itself may hold a share link's secret.
    if match := getattr(getattr(record, "request", None), "resolver_match", None):
        fields["route"] = match.route
    if record.exc_info and (error := record.exc_info[1]):
        fields["error"] = type(error).__name__
        fields["stack"] = [
            f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
    return fields


def _message(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] in _OURS:
        return record.getMessage()
    if record.name in _MEANINGS:
        return _MEANINGS[record.name]
    if record.name.startswith("django.security."):
        return "A request was refused as suspicious"
    # A library's arguments may hold anything, and so may a message that it has already filled in.
    return str(record.msg).partition("\n")[0] if record.args else "A library's message is withheld"
