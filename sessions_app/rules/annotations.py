"""Annotations on a message of the transcript."""

import msgspec
from msgspec.structs import replace

from events_app.types import commands
from events_app.types import session_events as events
from events_app.types.annotations import Annotation, AnnotationAuthor, AnnotationSource
from events_app.types.codec import convert
from events_app.types.limits import KIB, MAX_ANNOTATION_BYTES, MAX_ANNOTATIONS
from events_app.types.messages import Message
from events_app.types.refusals import Refusal
from sessions_app.rules.decision import Decision, address_of, require_room


def add(decision: Decision, command: commands.AddAnnotation) -> None:
    message = _annotatable(decision, command.message_id)
    if existing := _find(message, command.annotation.id):
        if _stamped(command.annotation, like=existing) != existing:
            raise Refusal("id_conflict", "The message already has another annotation with this id.")
        return
    require_room(len(message.annotations), MAX_ANNOTATIONS, "annotations on one message")
    stamps = replace(
        command.annotation,
        target=replace(
            command.annotation.target, source=AnnotationSource(decision.state.session.id, message.id)
        ),
        created_at=decision.next_timestamp,
        created_by=AnnotationAuthor(decision.actor, decision.actor, "user"),
        updated_at=None,
    )
    _log(decision, message, [*message.annotations, _stamped(command.annotation, like=stamps)])


def update(decision: Decision, command: commands.UpdateAnnotation) -> None:
    message = _annotatable(decision, command.message_id)
    existing = _find(message, command.annotation_id)
    if existing is None:
        raise Refusal("not_found", "There is no such annotation.")
    patched = _stamped(convert(msgspec.to_builtins(existing) | command.patch, Annotation), like=existing)
    if patched != existing:
        patched = replace(patched, updated_at=decision.next_timestamp)
        _log(decision, message, [patched if other is existing else other for other in message.annotations])


def remove(decision: Decision, command: commands.RemoveAnnotation) -> None:
    message = _annotatable(decision, command.message_id)
    if existing := _find(message, command.annotation_id):
        _log(decision, message, [other for other in message.annotations if other is not existing])


def _annotatable(decision: Decision, message_id: str) -> Message:
    message = decision.changes.message(message_id)
    if message is None or message.position is None:
        raise Refusal("not_found", "The transcript has no such message.")
    return message


def _find(message: Message, annotation_id: str) -> Annotation | None:
    return next((annotation for annotation in message.annotations if annotation.id == annotation_id), None)


def _stamped(annotation: Annotation, *, like: Annotation) -> Annotation:
    """The annotation, with the fields that are the server's taken from `like`."""
    if len(msgspec.json.encode(annotation)) > MAX_ANNOTATION_BYTES:
        raise Refusal("too_large", f"An annotation may have {MAX_ANNOTATION_BYTES // KIB} KiB at most.")
    return replace(
        annotation,
        id=like.id,
        schema_version=1,
        target=replace(annotation.target, source=like.target.source),
        created_at=like.created_at,
        created_by=like.created_by,
        updated_at=like.updated_at,
    )


def _log(decision: Decision, message: Message, annotations: list[Annotation]) -> None:
    decision.log(events.MessageAnnotationsUpdated(annotations, **address_of(message)))
