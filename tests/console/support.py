"""What the tests of the operator's tools share."""

import random

from django.contrib.auth.models import Permission
from django.contrib.auth.models import User as Account
from django.db import transaction

from events_app import log
from sessions_app.rules.records import Changes, NoRecords
from sessions_app.store.flushing import Pending, flush
from sessions_app.store.reading import load_state
from tests.support import scenes
from tests.support.memory import MemorySession


def stored_scene(user, seed, steps=120):
    """A session with a random history. Returns its id."""
    session_id = user.new_session().id
    played = MemorySession(session_id)
    played.state = load_state(session_id)
    played.now = played.state.timestamp
    played.changes = Changes(NoRecords())
    rng = random.Random(seed)
    for _ in range(steps):
        scenes.step(rng, played)
    with transaction.atomic():
        stream = log.streams([session_id], lock=True)[session_id]
        pending = Pending.of(load_state(session_id), NoRecords(), stream)
        pending.state, pending.changes = played.state, played.changes
        flush([pending], played.now)
    return session_id


def staff(server, *permissions):
    """A user of the admin who has only these permissions, by code name."""
    user = server.user()
    account = Account.objects.get(username=user.name)
    account.is_staff = True
    account.save()
    own = Permission.objects.filter(codename__in=permissions).exclude(content_type__app_label="sessions")
    account.user_permissions.set(own)
    return user
