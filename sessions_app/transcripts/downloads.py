"""An export as an HTTP response."""

from collections.abc import AsyncIterator, Iterator

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from events_app.database import in_thread
from sessions_app.transcripts.exporting import FORMATS, export, export_zip


def download(session_ids: list[str], format_name: str = "events") -> StreamingHttpResponse:
    """One session's file, or a ZIP of several. The caller checks who may read them."""
    if len(session_ids) != 1:
        return download_zip(session_ids, format_name)
    chosen = FORMATS[format_name]
    name = chosen.path.format(id=session_ids[0]).replace("/", ".")
    return _attachment(export(session_ids[0], format_name), name, chosen.content_type)


def download_zip(session_ids: list[str], format_name: str) -> StreamingHttpResponse:
    return _attachment(export_zip(session_ids, format_name), f"sessions-{format_name}.zip", "application/zip")


def _attachment(chunks: Iterator[bytes], name: str, content_type: str) -> StreamingHttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(True, name) or "attachment",
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, no-store",
        "X-Accel-Buffering": "no",
    }
    return StreamingHttpResponse(_stepwise(chunks), content_type, headers=headers)


async def _stepwise(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Under ASGI, Django reads a plain iterator to its end before it sends a byte."""
    while (chunk := await in_thread(lambda: next(chunks, None))) is not None:
        yield chunk
