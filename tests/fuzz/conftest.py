"""FUZZ_SEED picks other inputs, and FUZZ_SCALE tries that many times as many."""

import os

import pytest

from tests.support.streams import answer


@pytest.fixture
def seed():
    return int(os.environ.get("FUZZ_SEED", 0))


@pytest.fixture
def scale():
    return int(os.environ.get("FUZZ_SCALE", 1))


@pytest.fixture
def session(user):
    """In the middle of a turn, so that most requests get past the first check."""
    session = user.new_session()
    session.start_turn("Hello")
    session.publish(answer("Hi"), {"type": "tool_result", "toolUseId": "call", "result": "x" * 40_000})
    return session
