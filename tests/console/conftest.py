import pytest

from tests.console.signed_in import SignedIn


@pytest.fixture(scope="module")
def boss(server):
    """A superuser who is a member of none of the tests' workspaces."""
    return SignedIn(server.user(admin=True))


@pytest.fixture
def session(user):
    return user.new_session()
