import pytest

from tests.support.stored import StoredSession


@pytest.fixture
def session(database):
    """Whatever a test does to it, its broadcasts, its projections and its log must agree in the end."""
    session = StoredSession()
    yield session
    session.assert_consistent()


@pytest.fixture
def turn(session):
    """The session, in an unprompted turn."""
    session.start_turn()
    return session
