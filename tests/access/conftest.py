import pytest

from tests.access.routes import build_world, undone
from tests.cast import Cast


@pytest.fixture(scope="module")
def stage(django_db_setup, django_db_blocker, models):
    """The cast and its world, built once for a module. Each test's changes are rolled back."""
    with django_db_blocker.unblock(), undone():
        cast = Cast()
        yield cast, build_world(cast)
