"""Where the server is, and how patiently to look for it."""

import os
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

DEFAULT_URL = "http://127.0.0.1:8000"
_URL = re.compile(
    r"(?i:https?)://(\[[\da-fA-F:]+\]|([\w-]{1,63}\.)*[\w-]{1,63}\.?)(:(?P<port>\d{1,5}))?(/[^\s?#]*)?"
)
_LOOPBACK = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|::1")


class BadSetting(ValueError):
    """The URL or the token is missing or malformed."""


class Unreachable(ConnectionError):
    """The server did not answer."""


@dataclass(frozen=True)
class Address:
    url: str
    token: str = field(repr=False)

    @classmethod
    def of(cls, url: str | None = None, token: str | None = None) -> Self:
        """What is not given comes from `CRAFT_URL` and `CRAFT_TOKEN`."""
        url = (url or os.environ.get("CRAFT_URL") or DEFAULT_URL).strip().rstrip("/")
        token = (token or os.environ.get("CRAFT_TOKEN", "")).strip()
        if not (parts := _URL.fullmatch(url)) or int(parts["port"] or 0) > 65_535:
            raise BadSetting(f"CRAFT_URL must look like {DEFAULT_URL}.")
        if not re.fullmatch(r"[!-~]+", token):
            raise BadSetting("Set CRAFT_TOKEN to an API token. `craft token NAME` prints one.")
        return cls(url, token)

    @property
    def socket_url(self) -> str:
        return f"ws{self.url[len('http') :]}/ws/"

    def page_of(self, session_id: str) -> str:
        return f"{self.url}/sessions/{session_id}/"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    @property
    def is_loopback(self) -> bool:
        return bool(_LOOPBACK.fullmatch(urlsplit(self.url).hostname or ""))

    def unreachable(self, cause: Exception) -> Unreachable:
        reason = "nothing listens there" if isinstance(cause, ConnectionRefusedError) else cause
        return Unreachable(f"No server answers at {self.url}: {str(reason) or type(cause).__name__}.")


def backoff(ceiling: float = 0.1) -> Iterator[float]:
    """Growing pauses, jittered so that clients that failed together do not all return at once."""
    while True:
        yield random.uniform(ceiling / 4, ceiling)
        ceiling = min(ceiling * 1.5, 5)
