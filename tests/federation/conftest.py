"""Billing is the source, and Eve's project, search, is the target."""

import pytest

from tests.cast import BILLING, SEARCH


@pytest.fixture
def link(cast):
    eve = cast.eve

    def offer_and_accept(source=BILLING, target=SEARCH, *, by=cast.ada, to=eve, **terms):
        offered = by.post("/links", {"source": source, "target": target, **terms})
        return to.post(f"/links/{offered['id']}/accept")

    return offer_and_accept


@pytest.fixture
def fay(cast):
    """The admin of a third project, and a member of no other."""
    person = cast.person("fay")
    person.post("/projects", {"slug": "mobile"})
    return person
