"""What differs between SQLite's FTS5 and PostgreSQL's GIN. Each follows the passages table by itself."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, Func
from django.db.models.expressions import RawSQL
from django.db.models.lookups import In

from events_app import sql
from events_app.pacing import Pace
from sessions_app.search.words import Term

_LOCK_SPACE = 0x73656172
_PAGES_PER_MERGE = 200


def has_words(terms: list[Term]) -> In:
    """A condition on passages: that they have the terms' words."""
    # SQLite would read a page of the wide table for each id. The plus makes it walk a narrow index instead.
    column = F("pk") if sql.is_postgres() else Func("pk", template="+%(expressions)s")
    return In(column, _passages_with(terms))


def _passages_with(terms: list[Term]) -> RawSQL:
    words = sorted({word for term in terms for word in term.words})
    prefixes = [term.prefix for term in terms if term.prefix]
    if sql.is_postgres():
        query = " & ".join([*_each("'{}'", words), *_each("'{}':*", prefixes)])
        return RawSQL("SELECT * FROM search_passages_with(%s::tsquery)", [query])
    query = " ".join([*_each('"{}"', words), *_each('"{}"*', prefixes)])
    return RawSQL("SELECT rowid FROM search_words WHERE search_words MATCH %s", [query])


@contextmanager
def unsynced_transaction() -> Iterator[None]:
    """Its commit does not wait for the disk. What a power cut takes of the index is indexed again."""
    if sql.is_postgres():
        with transaction.atomic():
            sql.execute("SET LOCAL synchronous_commit = off")
            yield
        return
    [(usual,)] = sql.fetch("PRAGMA synchronous")
    sql.execute("PRAGMA synchronous = NORMAL")
    try:
        with transaction.atomic():
            yield
    finally:
        sql.execute(f"PRAGMA synchronous = {usual}")


def lock(session_id: str) -> None:
    """One transaction at a time changes a session's passages. Appends do not wait for this lock."""
    if sql.is_postgres():
        sql.execute("SELECT pg_advisory_xact_lock(%s, hashtext(%s))", _LOCK_SPACE, session_id)


def drop_deleted_words() -> None:
    """FTS5 only marks a row deleted, until its segments are merged into one. This merges them in steps."""
    pages = -_PAGES_PER_MERGE  # A negative number starts the merge of everything.
    pace = Pace()
    while not sql.is_postgres():
        with pace.writing(), transaction.atomic():
            [(before,)] = sql.fetch("SELECT total_changes()")
            sql.execute("INSERT INTO search_words (search_words, rank) VALUES ('merge', %s)", pages)
            [(after,)] = sql.fetch("SELECT total_changes()")
        if after - before < 2:
            return
        pages = _PAGES_PER_MERGE


def _each(form: str, words: Iterable[str]) -> list[str]:
    return [form.format(word) for word in words]
