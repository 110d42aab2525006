"""Ends the turns whose lease has run out, and the requests that have expired."""

import asyncio

from django.conf import settings

from events_app.clock import now_ms
from events_app.database import in_thread
from events_app.models import Stream
from sessions_app import credentials
from sessions_app.rules.decide import Expire
from sessions_app.store.writing import Job, writer

SWEEP_SECONDS = 1
# A longer gap between two sweeps means that this process was frozen, asleep or without its database.
MAX_GAP_MS = 10_000


async def enforce_forever() -> None:
    """Runners cannot renew while the server is down, so only time in which it was up counts against them."""
    lease_ms = round(settings.CRAFT_LEASE_SECONDS * 1000)
    up_since = last_sweep = now_ms()
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        due = await in_thread(_due_sessions)
        now = now_ms()
        if now - last_sweep > min(MAX_GAP_MS, lease_ms + SWEEP_SECONDS * 1000):
            up_since = now
        # On a full disk, reads go on but no renewal can be written.
        up_since, last_sweep = max(up_since, writer.last_outage_at), now
        silent_since = now - lease_ms if now - lease_ms >= up_since else 0
        expiries = [writer.write_soon(Job(one, "", Expire(silent_since)), client=None) for one in due]
        await asyncio.gather(*expiries, return_exceptions=True)


def _due_sessions() -> list[str]:
    credentials.forget_untaken()
    return list(Stream.objects.filter(due_at__lte=now_ms()).values_list("pk", flat=True))
