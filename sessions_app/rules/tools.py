"""Tool calls: one card per call, however often and in whatever order the agent reports it."""

from msgspec.structs import replace

from events_app.types import agent_events as agent
from events_app.types import session_events as events
from events_app.types.limits import MAX_OPEN_CALLS
from events_app.types.messages import Message, ToolStatus
from sessions_app.rules import blobs, closing
from sessions_app.rules.decision import Decision, address_of, placement_of, require_room
from sessions_app.rules.fold_messages import changed_message

UNKNOWN_TOOL = "unknown"


def find_card(decision: Decision, turn_id: str, tool_use_id: str) -> Message | None:
    """The turn's call with that id or, failing that, one that still runs in the background."""
    if card := decision.changes.tool_call(turn_id, tool_use_id):
        return card
    for message_id, call in decision.state.calls.items():
        if call.tool_use_id == tool_use_id:
            return decision.changes.existing(message_id)
    return None


def start(decision: Decision, turn_id: str, event: agent.ToolStart) -> None:
    tool_input, input_blob = blobs.fit_input(decision, event.input)
    reported = events.ToolStart(
        event.tool_name,
        event.tool_use_id,
        tool_input,
        _status_at_start(decision, turn_id, event.tool_use_id, has_input=bool(tool_input)),
        input_blob,
        event.intent,
        event.display_name,
        event.tool_display_meta,
        **decision.new_placement(turn_id, event.turn_id, event.parent_tool_use_id),
    )
    card = decision.changes.tool_call(turn_id, event.tool_use_id)
    if card is None or _is_another_call(card, reported):
        require_room(len(decision.state.calls), MAX_OPEN_CALLS, "tool calls open at once")
        decision.log(reported)
        return
    merged = _fill_in(card, reported)
    if changed_message(card, merged) != card:
        decision.log(merged)


def finish(decision: Decision, turn_id: str, event: agent.ToolResult) -> None:
    card = find_card(decision, turn_id, event.tool_use_id)
    if card and not awaits_result(card):
        return
    if event.input and not (card and card.tool_input):
        name = (card and card.tool_name) or event.tool_name or UNKNOWN_TOOL
        implied = agent.ToolStart(
            name,
            event.tool_use_id,
            event.input,
            turn_id=event.turn_id,
            parent_tool_use_id=event.parent_tool_use_id,
        )
        turn_id = (card and card.turn_id) or turn_id
        start(decision, turn_id, implied)
        card = decision.changes.tool_call(turn_id, event.tool_use_id)

    status: ToolStatus = "error" if event.is_error else "completed"
    if card and card.tool_status == "backgrounded":
        status = "backgrounded"  # This result only says that the task was launched.
    elif card:
        closing.close_under(decision, card, interrupted=event.is_error)
    result, blob = blobs.fit_text(decision, event.result)
    known_name = card.tool_name if card and card.tool_name != UNKNOWN_TOOL else None
    decision.log(
        events.ToolResult(
            known_name or event.tool_name or UNKNOWN_TOOL,
            event.tool_use_id,
            result,
            event.is_error,
            status,
            decision.next_timestamp - card.timestamp if card else None,
            blob,
            sdk_message_id=event.sdk_message_id,
            **(
                placement_of(card)
                if card
                else decision.new_placement(turn_id, event.turn_id, event.parent_tool_use_id)
            ),
        )
    )


def progress(decision: Decision, turn_id: str, event: agent.ToolProgress) -> None:
    card = find_card(decision, turn_id, event.tool_use_id)
    if card and card.id in decision.state.calls:
        output = event.output and blobs.head_and_tail(event.output)
        decision.notify(
            events.ToolProgress(event.tool_use_id, output, event.elapsed_seconds, **address_of(card))
        )


def awaits_result(card: Message) -> bool:
    return card.tool_result is None or card.is_outcome_unknown


def _status_at_start(decision: Decision, turn_id: str, tool_use_id: str, *, has_input: bool) -> ToolStatus:
    awaits_permission = any(
        (request.turn_id, request.tool_use_id) == (turn_id, tool_use_id)
        for request in decision.state.requests.values()
    )
    return "executing" if has_input and not awaits_permission else "pending"


def _is_another_call(card: Message, reported: events.ToolStart) -> bool:
    """Some providers number their calls from zero in every response."""
    if card.tool_result is None:
        return False

    def differ(known: object, new: object) -> bool:
        return bool(known and new and known != new)

    return (
        (card.tool_name != UNKNOWN_TOOL and card.tool_name != reported.tool_name)
        or differ(card.tool_input, reported.tool_input)
        or differ(card.input_blob, reported.input_blob)
        or differ(card.response_id, reported.response_id)
    )


def _fill_in(card: Message, reported: events.ToolStart) -> events.ToolStart:
    """A repeated start adds what it knows and erases nothing."""
    keeps_input = not reported.tool_input or card.is_redacted
    was_denied = card.resolution is not None and not card.resolution.allowed
    moves_on = card.tool_status == "pending" and not was_denied
    return replace(
        reported,
        message_id=card.id,
        position=card.position,
        timestamp=card.timestamp,
        response_id=card.response_id or reported.response_id,
        parent_tool_use_id=card.parent_tool_use_id or reported.parent_tool_use_id,
        tool_name=reported.tool_name if card.tool_name == UNKNOWN_TOOL else card.tool_name,
        tool_input=(card.tool_input or {}) if keeps_input else reported.tool_input,
        input_blob=card.input_blob if keeps_input else reported.input_blob,
        tool_status=reported.tool_status if moves_on else card.tool_status,
        tool_intent=card.tool_intent or reported.tool_intent,
        tool_display_name=card.tool_display_name or reported.tool_display_name,
        tool_display_meta=card.tool_display_meta or reported.tool_display_meta,
    )
