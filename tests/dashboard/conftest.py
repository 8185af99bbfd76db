import pytest

from tests.dashboard.visitors import Visitor


@pytest.fixture
def visit(cast):
    """`visit(cast.bob)` is Bob's signed-in browser, and `visit()` a stranger's."""
    return Visitor
