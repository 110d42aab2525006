"""Which open calls run under which."""

from collections import defaultdict
from collections.abc import Iterable

from sessions_app.rules.state import SessionState


def family(state: SessionState, turn_id: str | None, heads: Iterable[str]) -> set[str]:
    """These tool use ids, with those of the calls under them. A background task heads a family of its own."""
    children = defaultdict(list)
    for call in state.calls.values():
        if call.parent and call.turn_id == turn_id and call.task_id is None:
            children[call.parent].append(call.tool_use_id)
    members = list(heads)
    for member in members:
        members += children.pop(member, ())
    return set(members)


def background(state: SessionState, turn_id: str | None) -> set[str]:
    """The tool use ids of all that outlives the turn."""
    tasks = [call.tool_use_id for call in state.calls.values() if call.task_id and call.turn_id == turn_id]
    return family(state, turn_id, tasks) if tasks else set()
