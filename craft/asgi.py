"""The application, as plain ASGI. `craft serve` runs it on Daphne; any other ASGI server will do too."""

import os

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "craft.settings"
django_application = get_asgi_application()

# These import models, so Django must be set up first.
from craft.server import middleware  # noqa: E402
from sessions_app.live.consumer import SessionsConsumer  # noqa: E402

_routes = ProtocolTypeRouter(
    {
        "http": middleware.with_static_files(middleware.few_at_a_time(django_application)),
        "websocket": middleware.only_at("/ws", SessionsConsumer.as_asgi()),
    }
)

application = middleware.WithServices(middleware.at_public_url(_routes))
