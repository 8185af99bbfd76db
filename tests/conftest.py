import pytest
from django.conf import settings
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

# The product gives up or ends a turn after these, which on a busy machine would happen by chance.
# A test of such a limit sets it itself.
SHORT_LIMITS = (
    "lorecore.valkey.TIMEOUT_SECONDS",
    "memory.inference.embedder.URGENT_TIMEOUT_SECONDS",
    "memory.upkeep.runner.TURN_SECONDS",
    "memory.write.reconcile.task.TURN_SECONDS",
)


@pytest.fixture(scope="session", autouse=True)
def patient_limits():
    with pytest.MonkeyPatch.context() as patch:
        for name in SHORT_LIMITS:
            patch.setattr(name, 60)
        yield


@pytest.fixture(scope="session", autouse=True)
def own_conversion_slots(tmp_path_factory):
    settings.TEAMLORE_DATA_DIR = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def models():
    assert download_models() == []


@pytest.fixture
def cast(db, models):
    """Add `transactional_db` before it in a test that needs real commits or threads."""
    return Cast()
