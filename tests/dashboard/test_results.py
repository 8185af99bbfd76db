"""The governing pages ask before what cannot be undone, and say what resulted."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Token
from dashboard.views import login
from lorecore.errors import Invalid
from memory.models import Memory
from permissions import people
from teamlore import onboarding
from tests.cast import BILLING, SEARCH, Caller
from tests.dashboard.visitors import Visitor, words

MEMBERS, SETTINGS = f"/scopes/{BILLING}/members", f"/scopes/{BILLING}/settings"
NEW = {"password": "seven seas of rye", "again": "seven seas of rye"}
LONG_AGO = "2020-01-01T00:00"


def role_of(caller, scope=BILLING):
    return {one["scope"]: one["role"] for one in caller.get("/me")["scopes"]}.get(scope)


def test_the_only_admin_sets_a_new_password_with_the_printed_link(cast, monkeypatch):
    ada, org = cast.ada.actor.principal, cast.organisation.slug
    people.set_password(person=ada, password="long since forgotten")
    browser, late = Visitor(), Visitor()
    late.get(onboarding.issue_token(org=org, username=None)["login_url"])
    with monkeypatch.context() as later:
        later.setattr(login, "NEW_PASSWORD_SECONDS", 0)
        late.do("/account", "set_password", status=400, **NEW)
    link = onboarding.issue_token(org=None, username=None)["login_url"]
    assert "without the old one" in browser.read(link)
    assert "Your password is set" in browser.do("/account", "set_password", **NEW)
    ada.refresh_from_db()
    assert ada.check_password(NEW["password"])
    browser.do("/account", "set_password", status=400, **NEW)
    cast.ada.grant(cast.bob.actor.label, "admin", scope="org")
    with pytest.raises(Invalid, match="--username, with one of: ada, bob"):
        onboarding.issue_token(org=org, username=None)


def test_an_agent_that_is_connected_again_works_only_once_its_new_token_is_used(cast):
    ada, path = Visitor(cast.ada), f"/start?scope={BILLING}"

    def connect():
        page = ada.post(path, do="add_agent", name="Помощник")
        assert "It works" not in words(page)
        return Caller("tl_" + words(page).split("Bearer tl_")[1][:43])

    first, watched = connect(), f"{path}&agent=agent"
    first.remember("We never deploy on Fridays")
    assert "It works" in ada.read(watched)
    second = connect()
    first.remember("Invoices go out on the first")
    assert "Waiting for the new token" in ada.read(watched)
    second.remember("Refunds take five days")
    assert "It works" in ada.read(watched)


def test_a_reader_connects_an_agent_that_only_reads(cast):
    dan, path = Visitor(cast.dan), f"/start?scope={BILLING}"
    page = dan.do(path, "add_agent", name="Owl")
    assert "It works" not in page
    assert role_of(Caller("tl_" + page.split("Bearer tl_")[1][:43])) == "reader"
    assert "It works" in dan.read(f"{path}&agent=owl")


def test_a_change_of_role_says_what_is_still_held(cast):
    own = cast.ada.grant(cast.dan.actor.label, "reader")
    cast.ada.post("/teams", {"slug": "ops", "name": "Операции", "members": ["person:dan"]})
    team = cast.ada.grant("team:ops", "writer")
    ada, still = Visitor(cast.ada), "dan still has the writer role, through the team Операции."
    assert still in ada.do(MEMBERS, "grant", principal="person:dan", role="reader")
    assert still in ada.do(MEMBERS, "revoke", id=own["id"])
    cast.ada.grant("person:dan", "reader")
    assert "dan keeps the reader role" in ada.do("/teams/ops", "save", name="Операции")
    cast.ada.patch("/teams/ops", {"members": ["person:dan"]})
    assert "a higher one besides: dan." in ada.do(MEMBERS, "revoke", id=team["id"])


def test_a_revert_names_the_projects_that_it_left_out(cast):
    cast.triage.get("/me")
    held = cast.eve.grant("agent:triage", "writer", scope=SEARCH)
    cast.triage.remember("Queries are never cached", scope=SEARCH)
    ada, path = Visitor(cast.ada), "/agents/triage/revert"
    assert "search: join it" in ada.read(f"{path}?since={LONG_AGO}")
    cast.eve.delete(f"/grants/{held['id']}")
    assert "Nothing was reverted in search," in ada.do(path, "revert", since=LONG_AGO)
    assert cast.ada.post(path, {"since": f"{LONG_AGO}:00Z"})["left_out"] == [SEARCH]
    ada.do(f"/scopes/{SEARCH}/members", "join")
    done = ada.do(path, "revert", since=LONG_AGO)
    assert ("Withdrew 1" in done, "Nothing was reverted" in done) == (True, False)


def test_an_expired_token_is_not_rotated(cast):
    token = cast.ada.post("/tokens", {"name": "Old"})["id"]
    Token.objects.filter(id=token).update(expires_at=timezone.now() - timedelta(days=1))
    assert "token_expired" in str(cast.ada.post(f"/tokens/{token}/rotate", status=409))
    page = Visitor(cast.ada).do("/tokens", "rotate", id=token, status=409)
    assert ("Issue a new token" in page, "Rotate Old" in page) == (True, False)


def test_the_last_admin_is_asked_before_she_demotes_herself(cast):
    eve, path = Visitor(cast.eve), f"/scopes/{SEARCH}/members"
    demotion = {"principal": "person:eve", "role": "reader"}
    eve.do(path, "change_role", agreed="something else", **demotion)
    assert role_of(cast.eve, SEARCH) == "admin"
    asked, done = eve.agree(path, "change_role", **demotion)
    assert "search will have no admin" in asked
    assert "cannot take the admin role back" in asked
    assert "eve now has the reader role" in done
    assert role_of(cast.eve, SEARCH) == "reader"


def test_a_retention_period_is_previewed(cast):
    for text in ("Old junk", "New junk"):
        cast.ada.delete(f"/memories/{cast.ada.remember(text)['id']}")
    Memory.objects.filter(text="Old junk").update(updated_at=timezone.now() - timedelta(days=40))
    ada, form = Visitor(cast.ada), {"name": "billing", "policy": "balanced", "outside_models": "on"}
    ada.do(SETTINGS, "save", retention_days=30, **form)
    assert cast.ada.get("/projects/billing")["retention_days"] is None
    asked, done = ada.agree(SETTINGS, "save", retention_days=30, **form)
    assert ("will erase 1 " in asked, "Old junk" in asked, "New junk" in asked) == (
        True,
        True,
        False,
    )
    assert "erased after 30 days" in done
    assert "erased after 90 days" in ada.do(SETTINGS, "save", retention_days=90, **form)


def test_removals_and_handovers_are_previewed(cast):
    cast.helper.get("/me")
    cast.ada.post("/teams", {"slug": "ops", "members": [cast.eve.actor.label]})
    cast.ada.grant("team:ops", "reader")
    ada = Visitor(cast.ada)
    ada.do("/agents/helper", "reassign", owner="eve")
    ada.do("/agents/helper", "remove")
    cast.helper.get("/me")
    assert "eve will have no role in billing" in ada.agree("/teams/ops", "remove")[0]
    assert role_of(cast.eve) is None
    asked, _ = ada.agree("/agents/helper", "reassign", owner="eve")
    assert ("tokens are revoked" in asked, "no role in billing" in asked) == (True, True)
    cast.helper.get("/me", status=401)
    assert "Removed." in ada.agree("/agents/helper", "remove")[1]


@pytest.mark.parametrize("path", ["/teams", "/projects", "/agents"])
def test_any_name_gets_a_free_slug_and_is_shown_by_name(cast, path):
    ada, names = Visitor(cast.ada), ["Платежи", "開発チーム", "C++", "C#"]
    pages = [ada.post(path, do="create", name=name, policy="fast") for name in names]
    addresses = [page.redirect_chain[-1][0] for page in pages]
    assert len(set(addresses)) == len(names)
    for listing in (path, "/access", "/audit"):
        shown = ada.read(listing)
        assert [name for name in names if name not in shown] == [], listing
    assert "has this name" in ada.do(path, "create", name="c#", policy="fast", status=409)
    if path == "/projects":
        ada.do(f"{addresses[-1]}/settings", "archive")
    else:
        ada.agree(addresses[-1], "remove")
    assert "c-3" in ada.do(path, "create", name="C#", policy="fast")


def test_an_offered_link_is_in_the_review_of_those_who_can_accept_it(cast):
    cast.eve.get("/me")
    link = cast.ada.post("/links", {"source": BILLING, "target": SEARCH})
    eve, offer = Visitor(cast.eve), "ada offers the memory of billing to search"
    assert offer in eve.read("/review")
    assert offer not in Visitor(cast.ada).read("/review")
    done = eve.do("/review", "accept_link", id=link["id"])
    assert ("are now read in search" in done, offer in done) == (True, False)
    asked, _ = eve.agree(f"/links/{link['id']}", "change", kinds=["fact"])
    assert "Only an admin of billing can widen" in asked
