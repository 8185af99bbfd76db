import pytest

from lorecore.errors import Conflict
from teamlore import onboarding
from tests.dashboard.visitors import Visitor

PASSWORD = "correct horse battery"


def test_the_first_organisation_can_still_be_created_after_the_demo(db, models):
    onboarding.load_demo()
    visitor = Visitor()
    typed = {"organisation": "Acme", "username": "ada", "email": "ada@acme.test"}
    visitor.post(onboarding.first_run_url(), **typed, password=PASSWORD, again=PASSWORD)
    assert visitor.is_signed_in
    assert onboarding.first_run_url() is None


def test_a_real_organisation_named_demo_is_not_taken_for_the_demo(db):
    onboarding.setup(org="demo", username="hatter", email="hatter@acme.test")
    assert onboarding.first_run_url() is None
    with pytest.raises(Conflict, match="demo exists already"):
        onboarding.load_demo()
