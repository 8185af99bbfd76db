import pytest

from memory.background import BACKGROUND_TASKS


@pytest.fixture
def unreconciled(monkeypatch):
    """Leaves look-alike memories as they were written. Reconciling has tests of its own."""
    monkeypatch.delitem(BACKGROUND_TASKS, "reconcile")
