import pytest

from tests.agents.scripted_model import Gate, ScriptedModel


@pytest.fixture(scope="session")
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.release()
