"""What sessions are doing now."""

from django.db.models import Count, Q

from sessions_app.console import stuck
from sessions_app.models import Session

BUSY = {"running": Q(is_processing=True), "asking": Q(needs_you=True), "waiting": Q(has_work=True)}


def counts() -> dict[str, int]:
    """Of `all` sessions, of the `stuck` ones, of each kind of busy ones, and of the `runners` online."""
    busy = {name: Count("pk", filter=condition) for name, condition in BUSY.items()}
    return {
        **Session.objects.aggregate(all=Count("*"), **busy),
        "stuck": stuck.among(Session.objects.all()).count(),
        "runners": len(stuck.online_runners()),
    }
