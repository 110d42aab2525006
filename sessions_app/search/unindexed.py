"""The messages that the index has yet to get. A search reads them itself, and so never trails the log."""

import re
from collections.abc import Iterator

from django.db.models import F, Q, QuerySet

from events_app import log, sql
from events_app.types.messages import Message
from sessions_app.models import Session
from sessions_app.search import changes, engines
from sessions_app.search.index import PROGRESS
from sessions_app.search.words import Term, fold
from sessions_app.store.rows import MESSAGES, decode_message

_PLAIN_WORD = re.compile("[a-z]+")


def messages(sessions: QuerySet[Session], terms: list[Term]) -> Iterator[tuple[str, Message]]:
    """Those that may have one of the terms, each with its session's id. Needs a consistent read."""
    if not (session_ids := _behind(sessions)):
        return
    # Letters that JSON leaves as they are, so that most messages need no decoding.
    clues = [max(_PLAIN_WORD.findall(term.text), key=len, default="") for term in terms]
    for page in _pages(_new_or_changed(session_ids)):
        is_listed, ids = engines.among(page)
        _count, rows = sql.fetch_lines(
            f"SELECT session_id || ' ' || body AS line FROM {MESSAGES} WHERE id {is_listed}", ids
        )
        for row in rows.decode().split("\n"):
            folded = fold(row)
            if any(clue in folded for clue in clues):
                session_id, _, body = row.partition(" ")
                yield session_id, decode_message(body)


def _behind(sessions: QuerySet[Session]) -> list[str]:
    lagging = sessions.filter(Q(progress=None) | Q(progress__seq__lt=F("stream__head_seq")))
    return list(lagging.order_by().values_list("pk", flat=True))


def _new_or_changed(session_ids: list[str]) -> list[tuple[int, int]]:
    """The id and size of each such row."""
    listing, param = sql.among(session_ids)
    rows = f"SELECT m.id, m.size FROM {{}} CROSS JOIN {MESSAGES} m WHERE m.session_id = stream AND m.position"
    return sql.fetch(
        f"WITH behind AS (SELECT s.id AS stream, COALESCE(p.seq, 0) AS done FROM {log.STREAMS} s"
        f" LEFT JOIN {PROGRESS} p ON p.session_id = s.id WHERE s.id IN {listing}),"
        f" changed AS (SELECT DISTINCT stream, {changes.position()} AS place FROM behind"
        f" CROSS JOIN {log.EVENTS} WHERE stream_id = stream"
        f" AND done > 0 AND seq > done AND type IN {changes.TYPES})"
        f" {rows.format('behind')} > done UNION {rows.format('behind')} IS NULL"
        f" UNION {rows.format('changed')} = place",
        param,
    )


def _pages(rows: list[tuple[int, int]]) -> Iterator[list[int]]:
    page: list[int] = []
    room = log.PAGE_BYTES
    for row_id, size in rows:
        if page and size > room:
            yield page
            page, room = [], log.PAGE_BYTES
        page.append(row_id)
        room -= size
    if page:
        yield page
