"""The application, as plain ASGI. `craft serve` runs it on Daphne; any other ASGI server will do too."""

import os

import django
from channels.routing import ProtocolTypeRouter

os.environ["DJANGO_SETTINGS_MODULE"] = "craft.settings"
django.setup(set_prefix=False)

# These import models, so Django must be set up first.
from craft.server import middleware  # noqa: E402
from craft.server.handler import Handler  # noqa: E402
from sessions_app.live.consumer import SessionsConsumer  # noqa: E402

_routes = ProtocolTypeRouter(
    {
        "http": middleware.with_static_files(Handler()),
        "websocket": middleware.only_at("/ws", SessionsConsumer.as_asgi()),
    }
)

application = middleware.WithServices(middleware.at_public_url(_routes))
