import pytest

from tests.web_host import web_host
from tests.webhooks.receiver import Receiver


@pytest.fixture
def subscribe(cast):
    """Subscribes a stand-in endpoint to billing, as Ada unless another caller is given."""
    with web_host() as host:
        yield lambda caller=cast.ada, **settings: Receiver(host, caller, **settings)
