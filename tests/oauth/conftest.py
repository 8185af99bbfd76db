import pytest

from tests.oauth.remote import Remote


@pytest.fixture
def remote(cast):
    return Remote.registered()
