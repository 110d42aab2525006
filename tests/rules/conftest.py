import pytest


@pytest.fixture
def session(database):
    """Whatever a test does to it, its broadcasts, its projections and its log must agree in the end."""
    from tests.support.stored import StoredSession  # Not before Django is set up.

    session = StoredSession()
    yield session
    session.assert_consistent()


@pytest.fixture
def turn(session):
    """The session, in an unprompted turn."""
    session.start_turn()
    return session
