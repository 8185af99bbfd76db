from datetime import UTC, datetime

import pytest
import time_machine


@pytest.fixture(autouse=True)
def thursday():
    with time_machine.travel(datetime(2026, 12, 31, 12, tzinfo=UTC)):
        yield
