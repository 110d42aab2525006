import ipaddress
import socket
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import connection

from craft.management.base import CraftCommand, alone, note_origin
from craft.server.local_runner import LocalRunner
from sessions_app.accounts.users import add_user, login_link

OWNER_NAME = "owner"


class Command(CraftCommand):
    help = "Migrates, serves, and runs the owner's local agents in the current folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1, this machine only")
        parser.add_argument("--port", type=int, default=8000, help="default: 8000")
        parser.add_argument("--no-agent", action="store_true", help="run the server only")

    def handle(self, *args: Any, **options: Any) -> None:
        from craft.asgi import application
        from craft.server.daphne import Server

        listener = _listen(options["host"], options["port"])
        origin = _origin_of(listener)
        note_origin(origin)
        if not settings.CRAFT_PUBLIC_ORIGIN and listener.getsockname()[0] not in ("127.0.0.1", "::1"):
            settings.ALLOWED_HOSTS.append("*")  # Others reach it under names that we cannot know.
        self.check(databases=["default"])
        owner = _owner()
        runner = None if options["no_agent"] else LocalRunner(owner)
        greeting = _greeting(owner, origin)
        connection.close()

        def on_start() -> None:
            application.start()
            print(greeting, flush=True)
            if runner:
                runner.start(origin)

        async def before_stop() -> None:
            if runner:
                await runner.stop()

        Server(application, listener).serve(on_start, before_stop)
        if runner:
            runner.token.delete()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=4096
        )
    except (OSError, OverflowError) as error:
        raise CommandError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --port or --host."
        ) from None


def _origin_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = "::1" if ":" in host else "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _owner() -> User:
    """The first admin, made on the first run."""
    with alone():
        first_admin = User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()
        return (
            first_admin
            or User.objects.filter(username=OWNER_NAME).first()
            or add_user(OWNER_NAME, admin=True)
        )


def _greeting(owner: User, origin: str) -> str:
    url = (settings.CRAFT_PUBLIC_ORIGIN or origin) + (settings.FORCE_SCRIPT_NAME or "")
    lines = [f"Craft Sessions is at {url}/", f"Its data is in {settings.CRAFT_DATA_DIR}"]
    # After the first sign-in the link is printed only for a person: a service's output is kept in logs.
    if owner.last_login is None or sys.stdout.isatty():
        lines += [f"Open this link to sign in as {owner.username}. It works once:", login_link(owner, origin)]
    return "\n".join(lines)
