"""No route takes a string that is longer than the longest document."""

import pytest

from lorecore import limits
from tests.access.routes import SAMPLES, send, undone

pytestmark = pytest.mark.django_db
TOO_LONG = "x" * (limits.DOCUMENT + 1)


def lengthened(value):
    """A copy for each string in it, with that string made too long."""
    if isinstance(value, str):
        yield TOO_LONG
    elif isinstance(value, dict):
        yield from (value | {key: new} for key in value for new in lengthened(value[key]))
    elif isinstance(value, list) and value:
        yield from ([new, *value[1:]] for new in lengthened(value[0]))


@pytest.mark.parametrize("route", [name for name in SAMPLES if any(lengthened(SAMPLES[name].body))])
def test_it_is_refused_without_being_repeated(stage, route, monkeypatch):
    cast, world = stage
    for body in lengthened(SAMPLES[route].body):
        monkeypatch.setattr(SAMPLES[route], "body", body)
        with undone():
            response = send(cast.ada, route, world)
        assert response.status_code in (400, 413), str(body)[:100]
        assert len(response.content) < 2000
