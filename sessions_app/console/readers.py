"""Who has read what."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sessions_app.models import Member, ReadMark, Session


class Reader(NamedTuple):
    user_id: int
    name: str
    role: str
    has_unread: bool
    marked_at: int | None


def readers(sessions: Collection[Session]) -> dict[str, list[Reader]]:
    """The active members of each session's workspace, by the session's id."""
    members = defaultdict(list)
    active = Member.objects.filter(workspace__in={one.workspace_id for one in sessions}, user__is_active=True)
    for workspace_id, user_id, name, role in active.order_by("user__username").values_list(
        "workspace_id", "user_id", "user__username", "role"
    ):
        members[workspace_id].append((user_id, name, role))
    marks = {
        (session_id, user_id): (seq, updated_at)
        for session_id, user_id, seq, updated_at in ReadMark.objects.filter(
            session__in=list(sessions)
        ).values_list("session_id", "user_id", "seq", "updated_at")
    }

    def reader(session: Session, user_id: int, name: str, role: str) -> Reader:
        seq, marked_at = marks.get((session.pk, user_id), (0, None))
        return Reader(user_id, name, role, session.answer_seq > seq, marked_at)

    return {one.pk: [reader(one, *member) for member in members[one.workspace_id]] for one in sessions}
