from contextlib import closing

import pytest

from memory.inference import embedder
from memory.search import retrievers
from tests.search.endpoint import EmbeddingEndpoint


@pytest.fixture
def no_embedder(settings, tmp_path):
    settings.TEAMLORE_EMBEDDER = str(tmp_path / "absent")


@pytest.fixture
def as_a_large_store(monkeypatch):
    """Search goes through the sample and the retrievers, however little is stored."""
    monkeypatch.setattr(retrievers, "READ_ALL", -1)
    monkeypatch.setattr(retrievers, "ESTIMATE_FROM_ONE_IN", 1)


@pytest.fixture(params=["small", "large"])
def either_size(request):
    if request.param == "large":
        request.getfixturevalue("as_a_large_store")


@pytest.fixture
def endpoint():
    with closing(EmbeddingEndpoint()) as running:
        yield running
    # A later stand-in may get the same port, and must not inherit this one's cooldown.
    embedder._embedder_for.cache_clear()


@pytest.fixture
def use_endpoint(settings, endpoint):
    def switch():
        settings.TEAMLORE_EMBEDDER = "word-counter"
        settings.TEAMLORE_EMBEDDER_URL = endpoint.url
        return endpoint

    return switch
