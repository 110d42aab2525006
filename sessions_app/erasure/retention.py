"""Deleting archived sessions past an age. Nothing does so unasked."""

import time

from django.db import transaction
from django.db.models import QuerySet

from events_app import log
from sessions_app.erasure.deletion import delete_session
from sessions_app.models import Session


def archived_before(cutoff: int) -> QuerySet[Session]:
    """An archived session that is still in use is not old."""
    return Session.objects.filter(
        is_archived=True, archived_at__lt=cutoff, last_message_at__lt=cutoff, is_processing=False
    )


def prune(session_id: str, cutoff: int, actor: str) -> bool:
    """Returns False if someone has taken the session up again since it was listed."""
    started = time.monotonic()
    with transaction.atomic():
        log.streams([session_id], lock=True)
        is_old = archived_before(cutoff).filter(pk=session_id).exists()
        if is_old:
            delete_session(session_id, actor)
    time.sleep(time.monotonic() - started)  # SQLite has no queue: the server's writer needs a gap.
    return is_old
