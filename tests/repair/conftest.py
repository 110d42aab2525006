import pytest
from django.db import transaction


@pytest.fixture
def undone(database):
    """Rolls back all that the test writes, so that no other test meets the damage."""
    from tests.support.stored import callers

    callers()
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
