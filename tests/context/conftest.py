import pytest

from tests.cast import BILLING, SEARCH


@pytest.fixture
def linked(cast):
    """Eve's project is linked into billing."""
    offered = cast.eve.post("/links", {"source": SEARCH, "target": BILLING})
    return cast.ada.post(f"/links/{offered['id']}/accept")
