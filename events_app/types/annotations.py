"""Highlights and notes on a message's text."""

from typing import Annotated, Literal

from msgspec import Meta

from events_app.types.base import Count, Id, JsonObject, Tagged, Wire


class Highlight(Tagged, tag="highlight", frozen=True):
    pass


class Note(Tagged, tag="note", frozen=True):
    text: str
    format: Literal["plain", "markdown"] | None = None


class Tag(Tagged, tag="tag", frozen=True):
    value: str


class TextQuote(Tagged, tag="text-quote", frozen=True):
    exact: str
    prefix: str | None = None
    suffix: str | None = None


class TextPosition(Tagged, tag="text-position", frozen=True):
    start: Count
    end: Count
    text_version: str | None = None


class Block(Tagged, tag="block", frozen=True):
    block_type: str
    path: str
    block_id: str | None = None


class Region(Tagged, tag="xywh", frozen=True):
    unit: str
    x: float
    y: float
    w: float
    h: float
    page: Count | None = None
    rotation: float | None = None


class TableCell(Tagged, tag="table-cell", frozen=True):
    row_key: str | int
    column_key: str


class AnnotationSource(Wire, frozen=True):
    session_id: Id
    message_id: Id


class AnnotationTarget(Wire, frozen=True):
    selectors: Annotated[list[TextQuote | TextPosition | Block | Region | TableCell], Meta(min_length=1)]
    source: AnnotationSource | None = None


class AnnotationAuthor(Wire, frozen=True):
    id: str
    name: str | None = None
    type: str | None = None


class Annotation(Wire, frozen=True):
    """The server sets `schemaVersion`, `createdAt`, `createdBy`, `updatedAt` and the target's `source`."""

    id: Id
    body: list[Highlight | Note | Tag]
    target: AnnotationTarget
    schema_version: Literal[1] | None = None
    created_at: Count | None = None
    created_by: AnnotationAuthor | None = None
    updated_at: Count | None = None
    intent: Literal["highlight", "comment", "question"] | None = None
    status: Literal["pending", "acknowledged", "resolved", "dismissed"] | None = None
    thread_ref: JsonObject | None = None
    style: JsonObject | None = None
    meta: JsonObject | None = None
