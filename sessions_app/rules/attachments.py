"""Files that come with a user message."""

from typing import Literal

from events_app.types.calls import Upload
from events_app.types.limits import MAX_ATTACHMENT_BYTES, MIB
from events_app.types.messages import Attachment
from events_app.types.refusals import Refusal
from sessions_app.rules import blobs
from sessions_app.rules.decision import Decision
from sessions_app.rules.records import BlobContent


def store(decision: Decision, uploads: list[Upload]) -> list[Attachment]:
    if sum(len(upload.base64) for upload in uploads) > MAX_ATTACHMENT_BYTES:
        raise Refusal(
            "too_large", f"A message's attachments may have {MAX_ATTACHMENT_BYTES // MIB} MiB in all."
        )
    attachments = []
    for upload in uploads:
        mime_type = upload.mime_type.partition(";")[0].strip().lower() or "application/octet-stream"
        blob = blobs.store(decision, BlobContent(upload.base64, mime_type, upload.name))
        attachments.append(
            Attachment(
                blobs.blob_id_of(blob.url), _kind(mime_type), upload.name, mime_type, blob.size, blob.url
            )
        )
    return attachments


def _kind(mime_type: str) -> Literal["image", "text", "pdf", "office", "audio", "unknown"]:
    match mime_type.partition("/"):
        case ("image", _, _):
            return "image"
        case ("audio", _, _):
            return "audio"
        case ("text", _, _) | ("application", _, "json" | "xml" | "yaml" | "toml"):
            return "text"
        case ("application", _, "pdf"):
            return "pdf"
        case ("application", _, subtype) if "officedocument" in subtype or "opendocument" in subtype:
            return "office"
        case _:
            return "unknown"
