"""A form that is sent twice acts once."""

import re
from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from agents.models import Token
from dashboard import resubmission
from tests.cast import Caller
from tests.dashboard import site
from tests.dashboard.visitors import Visitor, words
from tests.database import stored_anywhere

PAGE = {"csrfmiddlewaretoken": "a" * 64}
OTHER_PAGE = {"csrfmiddlewaretoken": "b" * 64}


def secret_in(response):
    return re.search(r"<pre>(.*?)</pre>", response.text)[1]


def test_two_at_the_same_moment_issue_one_token(transactional_db, cast):
    def send(visitor):
        try:
            return secret_in(visitor.client.post("/tokens", {"do": "issue", "name": "L", **PAGE}))
        finally:
            connection.close()

    with ThreadPoolExecutor() as pool:
        secrets = set(pool.map(send, [Visitor(cast.ada), Visitor(cast.ada)]))
    assert (len(secrets), Token.objects.filter(name="L").count()) == (1, 1)


def test_a_secret_is_shown_again_only_briefly_and_is_not_stored(cast, monkeypatch):
    ada, form = Visitor(cast.ada), {"do": "issue", "name": "Laptop"}
    first, second = (secret_in(ada.post("/tokens", **form, **PAGE)) for _ in range(2))
    assert first == second
    Caller(first).get("/me")
    assert not stored_anywhere(first)
    assert secret_in(Visitor(cast.bob).post("/tokens", **form, **PAGE)) != first
    assert secret_in(ada.post("/tokens", **form, **OTHER_PAGE)) != first
    monkeypatch.setattr(resubmission, "REPLAYED_FOR_SECONDS", -1)
    late = words(ada.post("/tokens", **form, **PAGE))
    assert ("nothing was done" in late, first in late) == (True, False)
    assert Token.objects.filter(name="Laptop").count() == 3


def test_a_refused_form_can_be_sent_again(cast):
    grant = {"principal": "person:eve", "role": "reader", **PAGE}
    bob, path = Visitor(cast.bob), f"{site.SCOPE}/members"
    cast.eve.get("/me")
    bob.do(path, "grant", status=403, **grant)
    cast.ada.grant("person:bob", "admin")
    assert "reader role" in bob.do(path, "grant", **grant)


def test_an_invitation_that_is_accepted_twice_is_no_error(cast):
    invite = {"do": "invite", "username": "fay", "email": "fay@acme.test"}
    link = secret_in(Visitor(cast.ada).post("/people", **invite, **PAGE))
    typed = {"password": "seven seas of rye", "again": "seven seas of rye", **PAGE}
    Visitor().post(link, **typed)
    assert "Your password is set" in words(Visitor().post(link, **typed))
