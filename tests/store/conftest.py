from tests.rules.conftest import session, turn

__all__ = ["session", "turn"]
