"""The Channels design that a tutorial leads to: an ORM transaction and a `group_send` for each event.

python textbook.py PORT FOLDER
"""

import sys
from pathlib import Path

from daphne.server import Server  # isort: skip (it installs the reactor)

import django
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.conf import settings
from django.db import connection, models, transaction

port, folder = sys.argv[1:]
settings.configure(
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": Path(folder, "textbook.sqlite3"),
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    },
    CHANNEL_LAYERS={"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}},
)
django.setup()


class Session(models.Model):  # noqa: DJ008
    name = models.TextField(primary_key=True)
    head = models.IntegerField(default=0)

    class Meta:
        app_label = "textbook"


class Event(models.Model):  # noqa: DJ008
    session = models.ForeignKey(Session, models.CASCADE)
    seq = models.IntegerField()
    payload = models.JSONField()

    class Meta:
        app_label = "textbook"
        unique_together = [("session", "seq")]


@database_sync_to_async
@transaction.atomic
def append(name, payload):
    session, _ = Session.objects.select_for_update().get_or_create(name=name)
    session.head += 1
    session.save()
    return Event.objects.create(session=session, seq=session.head, payload=payload).seq


class Consumer(AsyncJsonWebsocketConsumer):
    async def receive_json(self, content):
        seq = await append(content["session"], content["event"])
        await self.channel_layer.group_send(content["session"], {"type": "event", "seq": seq, **content})
        await self.send_json({"appended": seq})


with connection.schema_editor() as editor:
    editor.create_model(Session)
    editor.create_model(Event)
Server(Consumer.as_asgi(), endpoints=[f"tcp:port={port}:interface=127.0.0.1"]).run()
