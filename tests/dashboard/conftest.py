import pytest
from django.db import transaction

from tests.cast import Cast
from tests.dashboard.site import build_world


@pytest.fixture(autouse=True)
def quick_hashes(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture(scope="module")
def furnished(django_db_setup, django_db_blocker, models):
    """A cast and its world, built once for a module. Each test's changes are rolled back."""
    with django_db_blocker.unblock(), transaction.atomic():
        cast = Cast()
        yield cast, build_world(cast)
        transaction.set_rollback(True)
