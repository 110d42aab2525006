import pytest

from tests.agents.harness import eventually
from tests.client.support import demo_runner, environment


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="session")
def owner(server, home):
    """A user whose demo agent is online."""
    user = server.user()
    with demo_runner(environment(server, user, home)):
        eventually(lambda: user.get_all("/api/connections/"))
        yield user


@pytest.fixture
def env(server, owner, home):
    return environment(server, owner, home)
