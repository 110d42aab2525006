"""How much room the data takes."""

import shutil
from pathlib import Path
from typing import NamedTuple

from django.db import connection

from events_app import sql


class Storage(NamedTuple):
    engine: str
    database_bytes: int
    # These are known only of SQLite, whose files are on this machine.
    wal_bytes: int | None = None
    disk_free_bytes: int | None = None


def storage() -> Storage:
    if sql.is_postgres():
        return Storage("PostgreSQL", sql.fetch("SELECT pg_database_size(current_database())")[0][0])
    # While a connection is open, the write-ahead log exists.
    [(size,)] = sql.fetch("SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()")
    path = Path(connection.settings_dict["NAME"]).resolve()
    return Storage("SQLite", size, Path(f"{path}-wal").stat().st_size, shutil.disk_usage(path).free)
