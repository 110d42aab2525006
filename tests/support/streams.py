"""Helpers for checking what a subscriber was sent."""

import json
from contextlib import contextmanager


def delta(text, **fields):
    return {"type": "text_delta", "text": text, **fields}


def answer(text, **fields):
    return {"type": "text_complete", "text": text, **fields}


def infos(count, size=1):
    return [{"type": "info", "message": "x" * size}] * count


COMPLETE = {"type": "complete"}


def seqs(events):
    return [event["seq"] for event in events if "seq" in event]


def types(events):
    return [event["type"] for event in events]


def streamed_text(events, start=""):
    """The draft that these deltas make. Fails on a hole or an overlap."""
    text = start
    for event in events:
        if event["type"] == "text_delta":
            assert event["payload"]["offset"] == len(text)
            text += event["payload"]["delta"]
    return text


@contextmanager
def server_sent_events(http, path, **options):
    """Gives an iterator of dicts with `event`, `data` and perhaps `id`. Heartbeats are left out."""

    def parse(response):
        fields = {}
        for line in response.iter_lines():
            if line:
                name, _, value = line.partition(": ")
                fields[name] = json.loads(value) if name == "data" else value
            else:
                if fields.get("event") not in (None, "heartbeat"):
                    yield fields
                fields = {}

    with http.stream("GET", path, **options) as response:
        assert response.status_code == 200
        assert response.headers["content-type"] == "text/event-stream"
        yield parse(response)
