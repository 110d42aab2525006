"""The folder that holds the secret key and the embedded database. It is private to its user."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs


def location() -> Path:
    named = os.environ.get("CRAFT_DATA_DIR")
    return Path(named).expanduser().resolve() if named else platformdirs.user_data_path("craft-sessions")


def prepare() -> Path:
    folder = location()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def private_file(path: Path) -> Path:
    """Makes it if need be, so that it is private even in a folder that was not made for us."""
    if not path.exists():
        path.touch(mode=0o600)
    return path


def secret_key(folder: Path) -> str:
    path = folder / "secret_key"
    if not path.exists():
        # Linked into place whole, so that two processes starting at once agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            path.hardlink_to(draft.name)
    return path.read_text().strip()
