"""Generated for every action: sent twice, it acts once."""

import pytest

from permissions.models import Event
from tests.access.routes import undone
from tests.dashboard import site
from tests.dashboard.test_resubmission import PAGE
from tests.dashboard.visitors import Visitor


@pytest.mark.django_db
def test_every_action_that_is_sent_twice_acts_once_and_answers_alike(furnished):
    cast, world = furnished
    log = Event.objects.filter(organisation=cast.organisation)
    for action, (needs, *_) in site.ACTIONS.items():
        if needs is None:
            continue
        address, fields = site.request_for(action, world)
        with undone():
            browser = Visitor(cast.ada).client
            first = browser.post(address, fields | PAGE)
            events = log.count()
            second = browser.post(address, fields | PAGE)
            assert first.status_code < 400, action
            assert log.count() == events, action
            assert second.status_code == first.status_code, action
            assert second.get("Location") == first.get("Location"), action
