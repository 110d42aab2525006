"""System checks for unsafe settings. `craft serve` prints them, and the admin's overview shows them."""

import ipaddress
import stat
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks
from django.db import connection

from events_app import sql

TAG = "craft"
MIN_SECRET_KEY_CHARS = 32
MIN_METRICS_TOKEN_CHARS = 16
MIN_DISTINCT_CHARS = 6
MIN_LEASE_SECONDS = 10

_MAKE_ONE = "`openssl rand -hex 32` makes a good one."


@checks.register(TAG)
def check_settings(**_: Any) -> list[checks.CheckMessage]:
    return [*_transport(), *_secrets(), *_files(), *_lease()]


@checks.register(TAG, checks.Tags.database)
def check_durability(databases: Sequence[str] | None = None, **_: Any) -> list[checks.CheckMessage]:
    if not databases or not sql.is_postgres():
        return []
    switched_off = sql.fetch(
        "SELECT name FROM pg_settings"
        " WHERE name IN ('fsync', 'synchronous_commit', 'full_page_writes') AND setting = 'off'"
    )
    return [
        _warning(
            8,
            f"PostgreSQL runs with {name} off, so a crash can lose events that were acknowledged.",
            f"Set {name} = on for this database.",
        )
        for (name,) in switched_off
    ]


def _transport() -> Iterator[checks.CheckMessage]:
    if _is_in_clear(settings.CRAFT_PUBLIC_ORIGIN):
        yield _warning(
            1,
            "CRAFT_PUBLIC_URL starts with http://, so tokens and transcripts cross the network in clear.",
            "Put a TLS proxy in front, and set CRAFT_PUBLIC_URL to its https:// address.",
        )
    if "*" in settings.ALLOWED_HOSTS:
        yield _warning(
            2,
            "The server listens beyond this machine over plain HTTP, under any host name.",
            "Put a TLS proxy in front, and set CRAFT_PUBLIC_URL to its https:// address.",
        )
    if any(origin == "null" or _is_in_clear(origin) for origin in settings.CORS_ALLOWED_ORIGINS):
        yield _warning(
            3,
            "CRAFT_CORS_ORIGINS has an origin that anyone on the network can pose as.",
            "List only https:// origins, and localhost.",
        )


def _secrets() -> Iterator[checks.CheckMessage]:
    if _is_weak(settings.SECRET_KEY, MIN_SECRET_KEY_CHARS):
        yield _warning(
            4,
            "CRAFT_SECRET_KEY is easy to guess. It signs sign-in links and encrypts waiting credentials.",
            f"Unset it to have one generated, or use {MIN_SECRET_KEY_CHARS} random characters. {_MAKE_ONE}",
        )
    if settings.CRAFT_METRICS_TOKEN and _is_weak(settings.CRAFT_METRICS_TOKEN, MIN_METRICS_TOKEN_CHARS):
        yield _warning(
            5,
            "CRAFT_METRICS_TOKEN is easy to guess.",
            f"Use {MIN_METRICS_TOKEN_CHARS} random characters or more. {_MAKE_ONE}",
        )


def _files() -> Iterator[checks.CheckMessage]:
    private = {"The secret key's file": settings.CRAFT_DATA_DIR / "secret_key"}
    if not sql.is_postgres():
        private["The database's file"] = settings.CRAFT_DATA_DIR / connection.settings_dict["NAME"]
    for name, path in private.items():
        if path.exists() and path.stat().st_mode & stat.S_IROTH and path.parent.stat().st_mode & stat.S_IXOTH:
            yield _warning(6, f"{name} can be read by every user of this machine.", "Run `chmod 600` on it.")


def _lease() -> Iterator[checks.CheckMessage]:
    if settings.CRAFT_LEASE_SECONDS < MIN_LEASE_SECONDS:
        yield _warning(
            7,
            "CRAFT_LEASE_SECONDS is so short that a brief network fault ends a running turn.",
            f"Unset it, or make it {MIN_LEASE_SECONDS} or more.",
        )


def _is_in_clear(origin: str) -> bool:
    address = urlsplit(origin)
    if address.scheme != "http":
        return False
    try:
        return not ipaddress.ip_address(address.hostname or "").is_loopback
    except ValueError:
        return not f".{address.hostname}".endswith(".localhost")


def _is_weak(secret: str, min_chars: int) -> bool:
    return len(secret) < min_chars or len(set(secret)) < MIN_DISTINCT_CHARS


def _warning(number: int, message: str, hint: str) -> checks.CheckMessage:
    return checks.Warning(message, hint=hint, id=f"craft.W{number:03}")
