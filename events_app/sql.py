"""The few statements that the ORM is too slow for, and all that differs between the two databases."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import msgspec
from django.db import connection

_SQLITE_ROWS_PER_STATEMENT = 200
# It blocks no writer, so it may wait as long as it likes for whoever takes its output.
_BEGIN_POSTGRES_READ = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
)


def is_postgres() -> bool:
    return connection.vendor == "postgresql"


def fetch(statement: str, *params: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return list(cursor.fetchall())


def execute(statement: str, *params: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)


def among(values: Collection[str]) -> tuple[str, str]:
    """What follows `column IN`, with one parameter however many values there are."""
    listing = "SELECT json_array_elements_text(%s)" if is_postgres() else "SELECT value FROM json_each(%s)"
    return f"({listing})", msgspec.json.encode(list(values)).decode()


def insert(table: str, rows: Sequence[msgspec.Struct], replace_on: Sequence[str] = ()) -> None:
    """Many rows a statement. The struct's fields are the columns."""
    if not rows:
        return
    fields = rows[0].__struct_fields__
    columns = ", ".join(f'"{field}"' for field in fields)
    conflict = ""
    if replace_on:
        updates = ", ".join(f'"{field}" = excluded."{field}"' for field in fields if field not in replace_on)
        conflict = f"ON CONFLICT ({', '.join(replace_on)}) DO UPDATE SET {updates}"

    if is_postgres():
        # One JSON parameter moves the work per value from the driver to the database's own core.
        source = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)"
        execute(f"INSERT INTO {table} ({columns}) {source} {conflict}", msgspec.json.encode(rows).decode())
        return
    placeholders = f"({', '.join(['%s'] * len(fields))})"
    for first in range(0, len(rows), _SQLITE_ROWS_PER_STATEMENT):
        some = rows[first : first + _SQLITE_ROWS_PER_STATEMENT]
        execute(
            f"INSERT INTO {table} ({columns}) VALUES {', '.join([placeholders] * len(some))} {conflict}",
            *chain.from_iterable(map(msgspec.structs.astuple, some)),
        )


@contextmanager
def consistent_read() -> Iterator[None]:
    """The reads inside see one moment, and block no writer, as `atomic` would on SQLite."""
    if connection.in_atomic_block:
        yield
        return
    execute(_BEGIN_POSTGRES_READ if is_postgres() else "BEGIN DEFERRED")
    try:
        yield
    finally:
        execute("ROLLBACK")
