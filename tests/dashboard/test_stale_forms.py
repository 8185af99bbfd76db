"""A form or a call is refused if what it acts on has changed since it was read."""

import html
import re

import pytest

from permissions import people
from tests.cast import BILLING, SEARCH
from tests.dashboard.visitors import Visitor

STALE = "changed while you were reading it"


def hidden_fields(visitor, path, do):
    """Of the last form on the page with this button, as a browser would send them."""
    forms = re.findall(r"<form\b.*?</form>", visitor.get(path).text, re.DOTALL)
    form = [one for one in forms if f'name="do" value="{do}"' in one][-1]
    fields = {}
    for name, value in re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', form):
        fields.setdefault(name, []).append(html.unescape(value))
    return fields


def test_a_stale_team_page_does_not_bring_a_member_back(cast):
    members = [cast.bob.actor.label, cast.dan.actor.label]
    read = cast.ada.post("/teams", {"slug": "ops", "members": members})
    ada = Visitor(cast.ada)
    opened = hidden_fields(ada, "/teams/ops", "save") | {"name": "Ops", "members": members}
    removal = hidden_fields(ada, "/teams/ops", "remove")
    cast.ada.patch("/teams/ops", {"members": ["person:bob"], "version": read["version"]})
    assert STALE in ada.do("/teams/ops", "save", status=409, **opened)
    assert STALE in ada.do("/teams/ops", "remove", status=409, **removal)
    cast.ada.patch("/teams/ops", {"members": members, "version": read["version"]}, status=409)
    cast.ada.delete(f"/teams/ops?version={read['version']}", status=409)
    assert cast.ada.get("/teams/ops")["members"] == ["person:bob"]
    again = hidden_fields(ada, "/teams/ops", "save") | {"name": "Ops", "members": members}
    for _ in range(2):
        assert "Saved" in ada.do("/teams/ops", "save", **again)
    assert cast.ada.get("/teams/ops")["members"] == members


def test_a_link_that_was_widened_is_not_accepted_on_its_old_terms(cast):
    eve = Visitor(cast.eve)
    link = cast.ada.post("/links", {"source": BILLING, "target": SEARCH, "kinds": ["fact"]})
    path = f"/links/{link['id']}"
    accepting, changing = (hidden_fields(eve, path, do) for do in ("accept", "change"))
    widened = cast.ada.patch(path, {"kinds": ["fact", "constraint"]})
    assert STALE in eve.do(path, "accept", status=409, **accepting)
    assert STALE in eve.do(path, "change", status=409, kinds=["fact"], **changing)
    cast.eve.post(f"{path}/accept", {"version": link["version"]}, status=409)
    assert cast.eve.get(path)["state"] == "offered"
    assert cast.eve.post(f"{path}/accept", {"version": widened["version"]})["state"] == "accepted"


def test_stale_settings_do_not_switch_outside_models_back_on(cast):
    ada, path = Visitor(cast.ada), f"/scopes/{BILLING}/settings"
    read = cast.ada.get("/projects/billing")
    opened = hidden_fields(ada, path, "save")
    cast.ada.patch("/projects/billing", {"outside_models": False})
    typed = {"name": "Invoices", "policy": "balanced", "outside_models": "on"}
    assert STALE in ada.do(path, "save", status=409, **opened, **typed)
    cast.ada.patch("/projects/billing", {"name": "X", "version": read["version"]}, status=409)
    now = cast.ada.get("/projects/billing")
    assert (now["name"], now["outside_models"]) == (read["name"], False)


def test_a_stale_person_page_does_not_put_an_old_address_back(cast):
    ada, old = Visitor(cast.ada), cast.bob.actor.principal.email
    opened = hidden_fields(ada, "/people/bob", "save")
    cast.ada.patch("/people/bob", {"email": "robert@acme.test"})
    assert STALE in ada.do("/people/bob", "save", status=409, name="Bob", email=old, **opened)
    assert cast.ada.get("/people/bob")["email"] == "robert@acme.test"


def test_changing_a_role_does_not_bring_a_removed_member_back(cast):
    ada, path = Visitor(cast.ada), f"/scopes/{BILLING}/members"
    role = cast.ada.grant(cast.dan.actor.label, "reader")
    opened = hidden_fields(ada, path, "change_role")
    assert opened["principal"] == ["person:dan"]
    cast.ada.delete(f"/grants/{role['id']}")
    assert STALE in ada.do(path, "change_role", status=409, role="writer", **opened)
    cast.dan.get("/projects/billing", status=404)


@pytest.mark.parametrize("since", ["edited", "joined"])
def test_a_conflict_that_has_changed_is_not_settled(cast, since):
    said = cast.ada.remember("Launch in May", key="launch")
    guess = cast.triage.remember("Launch in June", supersedes=[said["id"]])
    ada, path = Visitor(cast.ada), f"/memories/{said['id']}"
    on_its_page, in_review = (hidden_fields(ada, page, "settle") for page in (path, "/review"))
    if since == "edited":
        cast.triage.patch(f"/memories/{guess['id']}", {"version": 1, "text": "Never launch"})
        assert STALE in ada.do("/review", "settle", status=409, **in_review)
    else:
        cast.triage.remember("Launch in July", supersedes=[said["id"]])
    assert STALE in ada.do(path, "settle", status=409, **on_its_page | {"keep": said["id"]})
    seen = {"keep": [said["id"]], "versions": {said["id"]: 1, guess["id"]: 1}}
    assert cast.ada.post(f"{path}/settle", seen, status=409)["code"] == "stale_version"
    assert cast.ada.read(guess)["status"] == "active"
    assert "Settled" in ada.do(path, "settle", **hidden_fields(ada, path, "settle"))


@pytest.mark.parametrize("do", ["archive", "resolve", "decline", "restore", "promote"])
def test_a_button_does_not_act_on_words_that_were_not_shown(cast, do):
    author = cast.cleo if do == "decline" else cast.bob
    memory = author.remember("Never deploy on Fridays", kind="constraint")
    ada, path = Visitor(cast.ada), f"/memories/{memory['id']}"
    read = cast.ada.delete(path) if do == "restore" else memory
    opened = hidden_fields(ada, path, do)
    edited = author.patch(path, {"version": read["version"], "text": "Never deploy at night"})
    assert STALE in ada.do(path, do, status=409, **opened)
    if do == "archive":
        cast.ada.delete(f"{path}?version={read['version']}", status=409)
    elif do != "promote":
        cast.ada.post(f"{path}/{do}", {"version": read["version"]}, status=409)
    assert cast.ada.read(memory)["version"] == edited["version"]
    assert cast.ada.get("/promotions")["results"] == []


def test_a_promotion_is_released_and_accepted_only_as_it_was_read(cast):
    memory = cast.bob.remember("Refunds take three days")
    asked = cast.bob.post("/promotions", {"memory": memory["id"], "target": "org"})
    ada, path = Visitor(cast.ada), f"/promotions/{asked['id']}"
    opened = hidden_fields(ada, "/review", "release")
    cast.bob.patch(f"/memories/{memory['id']}", {"version": 1, "text": "Margins are thin"})
    assert STALE in ada.do("/review", "release", status=409, **opened)
    cast.ada.post(f"{path}/release", {"version": 1}, status=409)
    cast.ada.post(f"{path}/release", {"version": 2})
    cast.ada.post(f"{path}/accept", {"version": 2}, status=409)
    assert cast.ada.post(f"{path}/accept", {"version": 1})["state"] == "promoted"


@pytest.mark.parametrize("login", ["bob@acme.test", "rival/robert"])
def test_an_address_stays_with_its_first_owner(cast, login):
    passwords = {"bob@acme.test": "seven seas of rye", "rival/robert": "a night at the opera"}
    people.set_password(person=cast.bob.actor.principal, password=passwords["bob@acme.test"])
    later = people.add(actor=cast.zed.actor, username="robert", email="bob@acme.test")
    people.set_password(person=later, password=passwords["rival/robert"])
    visitor = Visitor()
    visitor.post("/accounts/login/", login=login, password=passwords[login])
    assert visitor.is_signed_in
