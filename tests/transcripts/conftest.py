"""This file may be loaded before Django is set up, so the fixtures import what they need."""

import pytest


@pytest.fixture
def importer(database):
    from tests.transcripts.support import Importer

    return Importer()


@pytest.fixture
def other(database):
    from tests.transcripts.support import Importer

    return Importer()


@pytest.fixture(params=["claude", "pi", "craft", "anthropic", "events"])
def sample(request, other):
    """The same short conversation, as a file of each format."""
    from tests.transcripts.support import sample_file

    return sample_file(request.param, other)
