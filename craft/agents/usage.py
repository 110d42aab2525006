"""Adds up what a turn's model calls used."""

from events_app.types.sessions import Usage


def add_usage(total: Usage | None, call: Usage) -> Usage:
    if total is None:
        return call
    return Usage(
        total.input_tokens + call.input_tokens,
        total.output_tokens + call.output_tokens,
        (total.cache_read_tokens or 0) + (call.cache_read_tokens or 0),
        (total.cache_creation_tokens or 0) + (call.cache_creation_tokens or 0),
        (total.cost_usd or 0) + (call.cost_usd or 0),
    )
