import pytest

from tests.agents.scripted_model import ScriptedModel


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model
