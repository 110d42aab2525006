from events_app.types.calls import Done


def redact_message(session_id: str, actor: str, message_id: str) -> Done:
    raise NotImplementedError
