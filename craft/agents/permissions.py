"""What each permission mode allows, the same for every backend."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from craft.agents.environment import is_protected
from craft.client import Answer, Turn
from events_app.types.agent_events import PermissionRequest
from events_app.types.sessions import PermissionMode

# `read` changes nothing. A tool of unknown effect is `other`.
ToolKind = Literal["read", "edit", "execute", "other"]
Verdict = Literal["allow", "ask", "deny"]

ALL_MODES: list[PermissionMode] = ["safe", "ask", "allow-all"]
READ_ONLY = "This session is read-only. Its user can change the permission mode."
PROTECTED = "Agents may not use the session server's data folder, or read another process's environment."


def verdict(mode: PermissionMode, kind: ToolKind) -> Verdict:
    if kind == "read" or mode == "allow-all":
        return "allow"
    return "ask" if mode == "ask" else "deny"


async def permit(
    turn: Turn,
    kind: ToolKind,
    request: PermissionRequest,
    directory: Path = Path(),
    paths: Iterable[str] = (),
) -> Answer:
    """Decides on a call that touches `paths`, and asks the user only if the mode says so."""
    if any(is_protected(path, directory) for path in paths):
        return Answer(allowed=False, reason=PROTECTED)
    match verdict(turn.permission_mode, kind):
        case "allow":
            return Answer(allowed=True)
        case "deny":
            return Answer(allowed=False, reason=READ_ONLY)
        case "ask":
            return await turn.ask(request)
