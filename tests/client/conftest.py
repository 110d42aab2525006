import pytest

from craft.client import Client
from tests.client.support import Relay


@pytest.fixture
async def client(server, user):
    async with Client(server.url, user.token) as client:
        yield client


@pytest.fixture
async def relay(server):
    async with Relay(server.url) as relay:
        yield relay


@pytest.fixture
async def far_client(relay, user):
    """Reaches the server through the relay."""
    async with Client(relay.url, user.token) as client:
        yield client


@pytest.fixture
async def session_id(client):
    """A session in which a message waits."""
    session = await client.create_session()
    await client.send(session.id, "Go")
    return session.id
