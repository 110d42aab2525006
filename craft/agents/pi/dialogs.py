"""Answers what Pi's extensions ask: our gate about each tool call, and the user's own about anything."""

import json
from pathlib import Path

from craft.agents.environment import protected_below
from craft.agents.permissions import ToolKind
from craft.agents.tool_calls import permit_call
from craft.client import Turn
from events_app.types.agent_events import PermissionRequest
from events_app.types.base import JsonObject
from events_app.types.requests import Question, QuestionOption

DIALOGS = ("confirm", "select", "input", "editor")
_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("read", "grep", "find", "ls"), "read"),
    **dict.fromkeys(("edit", "write"), "edit"),
    **dict.fromkeys(("bash", "powershell"), "execute"),
}
_EXTENSION = "Pi extension"


async def answer_dialog(turn: Turn, dialog: JsonObject, directory: Path) -> JsonObject:
    """The fields of the `extension_ui_response`."""
    title = dialog["title"]
    if title == "craft:permission":
        return {"value": json.dumps(await _gate(turn, json.loads(dialog["placeholder"]), directory))}
    seconds = dialog["timeout"] / 1000 if dialog.get("timeout") else None
    options = [QuestionOption(label) for label in dialog.get("options", [])]
    is_confirm = dialog["method"] == "confirm"
    answer = await turn.ask(
        PermissionRequest(
            _EXTENSION,
            "\n\n".join(filter(None, [title, dialog.get("message"), dialog.get("prefill")])),
            questions=None if is_confirm else [Question(title, options=options)],
            request_id=dialog["id"],
            approval_ttl_seconds=seconds,
        )
    )
    if is_confirm:
        return {"confirmed": answer.allowed}
    value = (answer.answers or {}).get(title) if answer.allowed else None
    return {"cancelled": True} if value is None else {"value": value}


async def _gate(turn: Turn, call: JsonObject, directory: Path) -> JsonObject:
    name, paths = call["toolName"], call["paths"]
    if name == "grep":
        paths += [str(folder) for top in paths or [directory] for folder in protected_below(Path(top))]
    kind = _KINDS.get(name, "other")
    answer = await permit_call(turn, kind, name, call["toolCallId"], call["input"], directory, paths)
    return {"allowed": answer.allowed, "reason": answer.reason}
