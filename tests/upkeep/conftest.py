import pytest

from memory.chores import CHORES


@pytest.fixture
def unreconciled(monkeypatch):
    """Leaves look-alike memories as they were written. Reconciling has tests of its own."""
    monkeypatch.delitem(CHORES, "reconcile")
