"""For every route: who is refused, that nothing leaks to them, and that nothing changes."""

import pytest

from permissions.models import Event
from tests.access.routes import LADDER, SAMPLES, SECRET_WORD, all_routes, content_of, send, undone
from tests.cast import Caller

pytestmark = pytest.mark.django_db
every_route = pytest.mark.parametrize("route", SAMPLES)


def test_every_route_has_a_sample():
    assert set(all_routes()) == set(SAMPLES)


@every_route
def test_a_missing_or_unknown_token_is_refused(stage, route):
    _, world = stage
    for token in ("", "tl_unknown"):
        response = send(Caller(token), route, world)
        assert response.status_code == 401
        assert response["Content-Type"] == "application/problem+json"


@every_route
def test_each_role_gets_exactly_its_rights(stage, route):
    cast, world = stage
    callers = [cast.eve, cast.dan, cast.cleo, cast.bob, cast.ada]
    least = LADDER.index(SAMPLES[route].needs)
    for rung, caller in enumerate(callers):
        with undone():
            before = Event.objects.count()
            response = send(caller, route, world)
            content = content_of(response)
            if rung >= least:
                assert response.status_code < 300, (LADDER[rung], content)
            else:
                assert response.status_code in (403, 404), (LADDER[rung], content)
                assert Event.objects.count() == before
            if rung < least or caller is cast.eve:
                assert SECRET_WORD not in content.lower()


@every_route
def test_another_organisations_admin_sees_and_changes_nothing(stage, route):
    cast, world = stage
    ours = Event.objects.filter(organisation=cast.organisation)
    before = ours.count()
    response = send(cast.zed, route, world)
    content = content_of(response)
    assert SECRET_WORD not in content.lower()
    assert not any(name in content for name in world.values())
    assert ours.count() == before
    if "{" in SAMPLES[route].path:
        assert response.status_code == 404


@every_route
def test_an_admins_token_that_is_narrowed_to_reading_changes_nothing(stage, route):
    cast, world = stage
    response = send(cast.ada.with_token(role="reader"), route, world)
    # People may always read their own tokens and traces, and issue tokens within their limits.
    is_own = route.startswith("GET") or route == "POST tokens"
    if SAMPLES[route].needs not in ("member", "reader") and not is_own:
        assert response.status_code in (403, 404), content_of(response)
