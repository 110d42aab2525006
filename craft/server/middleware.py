"""The ASGI layers around Django and the consumer."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.apps import apps
from django.conf import settings
from servestatic import ServeStaticASGI

from events_app import services

Scope = dict[str, Any]
Application = Callable[[Any, Any, Any], Awaitable[None]]


class WithServices:
    """Starts the background services with the first connection, since not every server has a lifespan."""

    def __init__(self, inner: Application) -> None:
        self._inner = inner
        self._is_started = False

    def start(self) -> None:
        if not self._is_started:
            self._is_started = True
            services.start_all()

    async def __call__(self, scope: Scope, receive: Any, send: Any) -> None:
        self.start()
        if scope["type"] != "lifespan":
            await self._inner(scope, receive, send)


def at_public_url(inner: Application) -> Application:
    """Makes each request look as it did to the browser, whatever a proxy has rewritten or stripped."""
    public = urlsplit(settings.CRAFT_PUBLIC_ORIGIN)
    prefix = settings.FORCE_SCRIPT_NAME or ""

    async def application(scope: Scope, receive: Any, send: Any) -> None:
        scope["root_path"] = prefix
        if public.netloc:
            headers = [(name, value) for name, value in scope["headers"] if name != b"host"]
            scope["headers"] = [*headers, (b"host", public.netloc.encode())]
            scope["scheme"] = (
                public.scheme if scope["type"] == "http" else public.scheme.replace("http", "ws")
            )
            if not scope["path"].startswith(f"{prefix}/"):
                scope["path"] = prefix + scope["path"]
        await inner(scope, receive, send)

    return application


def with_static_files(inner: Application) -> Application:
    """Straight from each app's folder, so that there is no step of collecting them."""
    static = ServeStaticASGI(inner, immutable_file_test=r"-[A-Z0-9]{8}\.", allow_all_origins=False)
    for config in apps.get_app_configs():
        if (folder := Path(config.path, "static")).is_dir():
            static.add_files(str(folder), prefix=settings.STATIC_URL)
    application: Application = static
    return application


def only_at(path: str, inner: Application) -> Application:
    async def application(scope: Scope, receive: Any, send: Any) -> None:
        if scope["path"].removeprefix(scope["root_path"]).rstrip("/") == path:
            await inner(scope, receive, send)
        else:
            await receive()
            await send({"type": "websocket.close"})

    return application
