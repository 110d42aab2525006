"""Answering a query: as a filter on sessions, or as hits with snippets."""

import re
from collections.abc import Iterator
from itertools import islice

import msgspec
from django.db.models import OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan, IsNull

from events_app.types.base import Wire
from events_app.types.messages import Role
from sessions_app.models import Session
from sessions_app.search import engines
from sessions_app.search.models import Passage
from sessions_app.search.snippets import snippet
from sessions_app.search.words import Term, fold, occurrences, parse, searchable, tidy
from sessions_app.store.records import StoredRecords

_MARKS_PER_TERM = 20
_PASSAGES_PER_READ = 50
_NEWEST_FIRST = ("-timestamp", "-last", "-session_id", "-pk")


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


def matching(sessions: QuerySet[Session], query: str) -> QuerySet[Session]:
    """The sessions that have each term somewhere, in their name or in a message."""
    return sessions.filter(*(_in_messages(term) | _in_name(term) for term in parse(query)))


def matching_names(sessions: QuerySet[Session], query: str) -> QuerySet[Session]:
    return sessions.filter(*map(_in_name, parse(query)))


def hits(sessions: QuerySet[Session], query: str) -> Iterator[SearchHit]:
    """The names that have all the terms, then the messages that do, the newest passage first."""
    if not (terms := parse(query)):
        return
    named = matching_names(sessions, query).order_by("-last_message_at", "-stream_id")
    for session_id, name in named.values_list("pk", "name"):
        text = tidy(name)
        ranges = [match.span() for term in terms for match in re.finditer(re.escape(term.text), fold(text))]
        yield SearchHit(session_id, name, *snippet(text, ranges))

    seen = set()
    for session_id, name, message_id in _candidates(sessions, terms):
        # The message decides, so that nothing shows that it no longer says.
        if (session_id, message_id) in seen or not (message := StoredRecords(session_id).message(message_id)):
            continue
        seen.add((session_id, message_id))
        text = searchable(message)
        if ranges := _ranges(text, terms):
            yield SearchHit(
                session_id, name, *snippet(text, ranges), message.id, message.position, message.role
            )


def _in_name(term: Term) -> Q:
    # SQLite's LIKE ignores the case of ASCII letters only.
    if all(letter.isascii() or letter == letter.upper() for letter in term.text):
        return Q(name__icontains=term.text)
    return Q(name__iregex=re.escape(term.text))


def _in_messages(term: Term) -> Q:
    has_words = Q(pk__in=Passage.objects.filter(engines.has_words([term])).values("session_id"))
    if term.is_one_word:
        return has_words
    # PostgreSQL would turn an EXISTS into one pass over all text. This reads only that of the candidates.
    literal = Passage.objects.filter(_has_text(term), session=OuterRef("pk"))
    return has_words & Q(IsNull(Subquery(literal.values("pk")[:1]), False))


def _candidates(sessions: QuerySet[Session], terms: list[Term]) -> Iterator[tuple[str, str, str]]:
    """The session, its name and the message, for each line that has all the terms."""
    names = dict(sessions.values_list("pk", "name"))
    found = Passage.objects.filter(engines.has_words(terms)).order_by(*_NEWEST_FIRST)
    allowed = (pk for pk, session_id in found.values_list("pk", "session_id") if session_id in names)
    while some := list(islice(allowed, _PASSAGES_PER_READ)):
        passages = Passage.objects.filter(*map(_has_text, terms), pk__in=some).order_by(*_NEWEST_FIRST)
        for session_id, message_ids, text in passages.values_list("session_id", "message_ids", "text"):
            lines = list(zip(msgspec.json.decode(message_ids), text.split("\n"), strict=True))
            for term in terms:
                lines = [line for line in lines if term.text in line[1]]
            for message_id, _ in reversed(lines):
                yield session_id, names[session_id], message_id


def _has_text(term: Term) -> GreaterThan:
    return GreaterThan(StrIndex("text", Value(term.text)), 0)


def _ranges(text: str, terms: list[Term]) -> list[tuple[int, int]]:
    """Where the terms first occur, or nothing unless all of them do."""
    folded = fold(text)
    found = [list(islice(occurrences(term, text, folded), _MARKS_PER_TERM)) for term in terms]
    return [span for spans in found for span in spans] if all(found) else []
