import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from memory.inference import download_models
from tests.cast import Cast
from tests.given_notes import given_notes  # noqa: F401 (a fixture for every test)
from tests.model_outputs import cached_model_outputs  # noqa: F401

hypothesis_settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
hypothesis_settings.register_profile(
    "thorough", hypothesis_settings.get_profile("seeded"), max_examples=2000
)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models():
    assert download_models() == []


@pytest.fixture
def cast(db, models):
    """Add `transactional_db` before it in a test that needs real commits or threads."""
    return Cast()
