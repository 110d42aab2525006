"""Tokens and cost."""

from msgspec.structs import replace

from events_app.types import session_events as events
from events_app.types.sessions import TokenUsage, Usage
from sessions_app.rules.decision import Decision


def report_context(decision: Decision, generation: int, usage: Usage) -> None:
    state = decision.state
    state.publishers[generation] = replace(state.publishers[generation], has_reported_context=True)
    total = state.session.token_usage
    updated = replace(
        total,
        input_tokens=usage.input_tokens,
        context_tokens=usage.input_tokens,
        total_tokens=usage.input_tokens + total.output_tokens,
        context_window=usage.context_window or total.context_window,
    )
    if updated != total:
        decision.log(events.UsageUpdate(updated))


def with_turn(total: TokenUsage, usage: Usage, *, keeps_context: bool) -> TokenUsage:
    output_tokens = total.output_tokens + usage.output_tokens
    return TokenUsage(
        input_tokens=usage.input_tokens,
        output_tokens=output_tokens,
        total_tokens=usage.input_tokens + output_tokens,
        # A turn's input adds up its model calls, so it stands in for the context only if none was reported.
        context_tokens=total.context_tokens if keeps_context else usage.input_tokens,
        cost_usd=round(total.cost_usd + (usage.cost_usd or 0), 10),
        cache_read_tokens=usage.cache_read_tokens,
        cache_creation_tokens=usage.cache_creation_tokens,
        context_window=usage.context_window or total.context_window,
    )
