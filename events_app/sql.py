"""The few statements that the ORM is too slow for, and all that differs between the two databases.

They go straight to the driver, on Django's connection and within its transaction.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from django.db import DEFAULT_DB_ALIAS, connections

# Few sizes make few different statements, which SQLite then keeps compiled.
_SQLITE_ROWS_PER_STATEMENT = (128, 64, 48, 40, 32, 24, 16, 8, 7, 6, 5, 4, 3, 2, 1)
# It blocks no writer, so it may wait as long as it likes for whoever takes its output.
_BEGIN_POSTGRES_READ = (
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = 0"
)

_decode_lines = msgspec.json.Decoder().decode_lines


class Rows(NamedTuple):
    """For `insert_all`. The structs' fields are the columns."""

    table: str
    rows: Sequence[msgspec.Struct]
    replace_on: tuple[str, ...] = ()


@cache
def is_postgres() -> bool:
    return connections[DEFAULT_DB_ALIAS].vendor == "postgresql"


def fetch(statement: str, *params: Any, keep_plan: bool = False) -> list[Any]:
    """`keep_plan` is for a frequent statement whose best plan stays the same as its tables grow."""
    if not is_postgres():
        statement %= ("?",) * len(params)
    return _run(statement, params, keep_plan)


def execute(statement: str, *params: Any) -> None:
    fetch(statement, *params)


def among(values: Collection[str]) -> tuple[str, str]:
    """What follows `column IN`, with one parameter however many values there are."""
    listing = "SELECT json_array_elements_text(%s)" if is_postgres() else "SELECT value FROM json_each(%s)"
    return f"({listing})", msgspec.json.encode(list(values)).decode()


def fetch_lines(query: str, *params: Any) -> tuple[int, bytes]:
    """How many rows the query has, and their column `line` as one UTF-8 text."""
    if is_postgres():
        rows = fetch(query, *params)
        return len(rows), "\n".join([line for (line,) in rows]).encode()
    # SQLite's driver would give up the interpreter, and wait for it again, at every row.
    lines = "CAST(group_concat(line, char(10)) AS BLOB)"
    [(count, text)] = fetch(f"SELECT COUNT(*), {lines} FROM ({query})", *params)
    return count, text or b""


def fetch_at_once(columns: Sequence[str], source: str, *params: Any, keep_plan: bool = False) -> list[Any]:
    """As `fetch`, for texts and whole numbers, but SQLite hands over all the rows as one."""
    listed = ", ".join(columns)
    if is_postgres():
        return fetch(f"SELECT {listed} FROM {source}", *params, keep_plan=keep_plan)
    _, lines = fetch_lines(f"SELECT json_array({listed}) AS line FROM {source}", *params)
    return _decode_lines(lines)


def insert(table: str, rows: Sequence[msgspec.Struct], replace_on: Sequence[str] = ()) -> None:
    insert_all(Rows(table, rows, tuple(replace_on)))


def insert_all(*tables: Rows) -> None:
    """In as few statements as the database allows."""
    filled = [table for table in tables if table.rows]
    if not is_postgres():
        for table in filled:
            _insert_into_sqlite(*table)
    elif filled:
        # One JSON parameter a table moves the work per value from the driver to the database's own core.
        parts = [
            f"part{number} AS ({_insertion(table, rows[0].__struct_fields__, replace_on)})"
            for number, (table, rows, replace_on) in enumerate(filled)
        ]
        documents = [msgspec.json.encode(table.rows).decode() for table in filled]
        _run(f"WITH {', '.join(parts)} SELECT", documents, keep_plan=True)


@contextmanager
def consistent_read() -> Iterator[None]:
    """The reads inside see one moment, and block no writer, as `atomic` would on SQLite."""
    if connections[DEFAULT_DB_ALIAS].in_atomic_block:
        yield
        return
    execute(_BEGIN_POSTGRES_READ if is_postgres() else "BEGIN DEFERRED")
    try:
        yield
    finally:
        execute("COMMIT")


def tune_for_appends() -> None:
    """For the one connection that makes many small changes, and no large one."""
    if not is_postgres():
        execute("PRAGMA temp_store=MEMORY")  # Or each statement copies the pages that it changes to a file.
        execute("PRAGMA cache_size=-2000")


def _run(statement: str, params: Sequence[Any], keep_plan: bool = False) -> list[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    if database.connection is None or database.closed_in_transaction:
        database.ensure_connection()
    with database.wrap_database_errors:
        if is_postgres():
            import psycopg  # A tenth of a second that SQLite's users need not wait at each start.

            cursor = psycopg.Cursor(database.connection)
            cursor.execute(statement, params or None, prepare=keep_plan, binary=bool(params))
            return cursor.fetchall() if cursor.rownumber is not None else []
        rows: list[Any] = database.connection.execute(statement, params).fetchall()
        return rows


def _insert_into_sqlite(table: str, rows: Sequence[msgspec.Struct], replace_on: tuple[str, ...]) -> None:
    done = 0
    while left := len(rows) - done:
        count = next(size for size in _SQLITE_ROWS_PER_STATEMENT if size <= left)
        values = list(chain.from_iterable(map(msgspec.structs.astuple, rows[done : done + count])))
        _run(_insertion(table, rows[0].__struct_fields__, replace_on, count), values)
        done += count


@cache
def _insertion(table: str, fields: tuple[str, ...], replace_on: tuple[str, ...], count: int = 0) -> str:
    columns = ", ".join(f'"{field}"' for field in fields)
    if is_postgres():
        source = f"SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)"
    else:
        source = "VALUES " + ", ".join([f"({', '.join('?' * len(fields))})"] * count)
    statement = f"INSERT INTO {table} ({columns}) {source}"
    if replace_on:
        updates = ", ".join(f'"{field}" = excluded."{field}"' for field in fields if field not in replace_on)
        statement += f" ON CONFLICT ({', '.join(replace_on)}) DO UPDATE SET {updates}"
    return statement
