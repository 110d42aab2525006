"""Answering a query: as a filter on sessions, or as hits with snippets."""

import re
from collections.abc import Collection, Iterator
from heapq import merge
from itertools import chain, islice
from operator import attrgetter

from django.db.models import BooleanField, Q, QuerySet
from django.db.models.expressions import RawSQL

from events_app import sql
from events_app.types.base import Wire
from events_app.types.messages import Message, Role
from sessions_app.models import Session
from sessions_app.search import candidates, unindexed
from sessions_app.search.candidates import Candidate, batches
from sessions_app.search.snippets import snippet
from sessions_app.search.words import Term, fold, occurrences, parse, searchable, tidy
from sessions_app.store.rows import MESSAGES, decode_message

_MARKS_PER_TERM = 20
# Read beyond those that are wanted, so that a few false candidates take no second query.
_SPARE = 20
_MOST_MESSAGES = 200
_MOST_SESSIONS = 4_000


class SearchHit(Wire, frozen=True):
    """In the session's name, or with `messageId` in a message. One that still waits has no `position`."""

    session_id: str
    session_name: str
    snippet: str
    # Ranges of the snippet, in code points.
    matches: list[tuple[int, int]]
    message_id: str | None = None
    position: int | None = None
    role: Role | None = None


def first_matching(sessions: QuerySet[Session], query: str, count: int) -> QuerySet[Session]:
    """The first `count` of the sessions that have each term somewhere, in their name or in a message."""
    if not (terms := parse(query)):
        return sessions
    with sql.consistent_read():
        found = list(islice(_matching(sessions, terms, count), count))
    return sessions.filter(_among(found))


def hits(sessions: QuerySet[Session], query: str, count: int) -> list[SearchHit]:
    """The first `count` of the names that have all the terms, and then of the messages that do."""
    if not (terms := parse(query)):
        return []
    with sql.consistent_read():
        found = _in_names(sessions, terms, count)
        wanted = count - len(found)
        return [*found, *islice(_in_messages(sessions, terms, wanted), wanted)]


def _matching(sessions: QuerySet[Session], terms: list[Term], wanted: int) -> Iterator[str]:
    lately: dict[Term, set[str]] = {term: set() for term in terms}
    for session_id, message in unindexed.messages(sessions, terms):
        folded = fold(text := searchable(message))
        for term, found in lately.items():
            if any(occurrences(term, text, folded)):
                found.add(session_id)
    surely = {term: _has_in_name(term) | _among(found) for term, found in lately.items()}

    possible = sessions.filter(*(Q(pk__in=candidates.sessions_with(term)) | surely[term] for term in terms))
    session_ids = possible.values_list("pk", flat=True)
    checks = [surely[term] | _says(term) for term in terms if not term.is_one_word]
    if not checks:
        yield from session_ids[:wanted]
        return
    for batch in batches(session_ids, wanted + _SPARE, _MOST_SESSIONS):
        confirmed = set(Session.objects.filter(_among(batch), *checks).values_list("pk", flat=True))
        yield from filter(confirmed.__contains__, batch)


def _among(session_ids: Collection[str]) -> Q:
    if not session_ids:
        return Q(pk__in=[])
    listing, param = sql.among(session_ids)
    return Q(pk__in=RawSQL(listing[1:-1], [param]))


def _says(term: Term) -> Q:
    return Q(RawSQL(candidates.session_says(term), [term.text], BooleanField()))


def _has_in_name(term: Term) -> Q:
    # SQLite's LIKE ignores the case of ASCII letters only.
    if all(letter.isascii() or letter == letter.upper() for letter in term.text):
        return Q(name__icontains=term.text)
    return Q(name__iregex=re.escape(term.text))


def _in_names(sessions: QuerySet[Session], terms: list[Term], count: int) -> list[SearchHit]:
    named = sessions.filter(*map(_has_in_name, terms)).order_by("-last_message_at", "-stream_id")
    found = []
    for session_id, name in named.values_list("pk", "name")[:count]:
        text = tidy(name)
        ranges = [match.span() for term in terms for match in re.finditer(re.escape(term.text), fold(text))]
        found.append(SearchHit(session_id, name, *snippet(text, ranges)))
    return found


def _in_messages(sessions: QuerySet[Session], terms: list[Term], wanted: int) -> Iterator[SearchHit]:
    names = dict(sessions.values_list("pk", "name"))
    proposed = merge(
        _unindexed_with(sessions, terms),
        candidates.messages(names, terms, wanted + _SPARE),
        key=attrgetter("timestamp"),
        reverse=True,
    )
    seen = set()
    for batch in batches(proposed, wanted + _SPARE, _MOST_MESSAGES):
        # The message decides, so that nothing shows that it no longer says.
        messages = _load(batch)
        for _, session_id, message_id in batch:
            key = (session_id, message_id)
            if key in seen or not (message := messages.get(key)):
                continue
            seen.add(key)
            if ranges := _ranges(text := searchable(message), terms):
                name, shown = names[session_id], snippet(text, ranges)
                yield SearchHit(session_id, name, *shown, message_id, message.position, message.role)


def _unindexed_with(sessions: QuerySet[Session], terms: list[Term]) -> list[Candidate]:
    found = (
        Candidate(message.timestamp, session_id, message.id)
        for session_id, message in unindexed.messages(sessions, terms)
        if _ranges(searchable(message), terms)
    )
    return sorted(found, reverse=True)


def _load(batch: list[Candidate]) -> dict[tuple[str, str], Message]:
    rows = sql.fetch(
        f"SELECT session_id, message_id, body FROM (VALUES {', '.join(['(%s, %s)'] * len(batch))}) wanted"
        f" CROSS JOIN {MESSAGES} WHERE session_id = column1 AND message_id = column2",
        *chain.from_iterable((one.session_id, one.message_id) for one in batch),
    )
    return {(session_id, message_id): decode_message(body) for session_id, message_id, body in rows}


def _ranges(text: str, terms: list[Term]) -> list[tuple[int, int]]:
    """Where the terms first occur, or nothing unless all of them do."""
    folded, ranges = fold(text), []
    for term in terms:
        if not (found := list(islice(occurrences(term, text, folded), _MARKS_PER_TERM))):
            return []
        ranges += found
    return ranges
