"""Cutting a transcript into passages."""

from collections.abc import Callable, Iterable, Iterator
from math import ceil
from typing import NamedTuple

import msgspec

from events_app.types.limits import KIB, MAX_NAME_CHARS
from events_app.types.messages import Message
from sessions_app.search import sketches
from sessions_app.search.models import WAITING
from sessions_app.search.words import fold, searchable, whole_words, words_of

# Larger ones make a smaller index, but a changed message rewrites its passage.
PASSAGE_CHARS = 16 * KIB
# A long message is cut into pieces, which overlap by the longest query. PostgreSQL limits a row's words.
PIECE_CHARS = 32 * KIB


class PassageRow(msgspec.Struct, gc=False):
    session_id: str
    first: int
    last: int
    timestamp: int
    message_ids: str
    text: str
    words: str


class Analysis(NamedTuple):
    """The costly part of a passage, which depends on its lines alone."""

    text: str
    words: str
    word_order: bytes
    word_lines: bytes


Analyser = Callable[[tuple[str, ...]], Analysis]


class _Line(NamedTuple):
    message: Message
    text: str


def analyse(lines: tuple[str, ...]) -> Analysis:
    text, words_by_line = fold("\n".join(lines)), [words_of(line) for line in lines]
    words = " ".join(set().union(*words_by_line))
    return Analysis(text, words, sketches.of_order(text), sketches.of_lines(words_by_line))


def cut(
    session_id: str, messages: Iterable[Message], analyser: Analyser
) -> Iterator[tuple[PassageRow, Analysis]]:
    for lines in _grouped(messages):
        analysis = analyser(tuple(line.text for line in lines))
        row = PassageRow(
            session_id=session_id,
            first=lines[0].message.position or WAITING,
            last=lines[-1].message.position or WAITING,
            timestamp=lines[-1].message.timestamp,
            message_ids=msgspec.json.encode([line.message.id for line in lines]).decode(),
            text=analysis.text,
            words=analysis.words,
        )
        yield row, analysis


def _grouped(messages: Iterable[Message]) -> Iterator[list[_Line]]:
    """Passages never share a message, unless it is a long one, whose pieces each have their own."""
    lines: list[_Line] = []
    size = 0
    for message in messages:
        text = searchable(message)
        if lines and size + len(text) > PASSAGE_CHARS:
            yield lines
            lines, size = [], 0
        if len(text) > PASSAGE_CHARS:
            # Of equal size: a short last piece would be taken for a passage with room.
            step = ceil(len(text) / ceil(len(text) / PIECE_CHARS))
            for start in range(0, len(text), step):
                if piece := whole_words(text, start, min(start + step + MAX_NAME_CHARS, len(text))):
                    yield [_Line(message, piece)]
        elif text:
            lines.append(_Line(message, text))
            size += len(text)
    if lines:
        yield lines
