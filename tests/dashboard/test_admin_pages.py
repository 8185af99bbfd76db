"""Governing people, agents and what is kept."""

import csv
import io
import re

from django.db import OperationalError

from dashboard.views.home import Home
from memory.models import Job, LanguageModelUsage
from permissions import people
from tests.cast import BILLING, SEARCH, Caller
from tests.dashboard.visitors import Visitor, words
from tests.database import stored_anywhere

PASSWORD = "correct horse battery"


def test_offboarding_ends_access_hands_over_agents_and_keeps_knowledge(cast):
    cast.bob.remember("Invoices go out on the first")
    cast.helper.remember("Refunds take five days")
    cast.bob.post("/projects", {"slug": "payroll"})
    ada, bob, heir = Visitor(cast.ada), Visitor(cast.bob), cast.dan.actor.principal
    preview = ada.read("/people/bob/offboard")
    assert "2 tokens" in preview
    assert "Their agent, helper," in preview
    assert "only admin of payroll" in preview
    assert "bob no longer has access" in ada.do("/people/bob/offboard", "offboard", heir=heir.slug)
    assert not bob.is_signed_in
    for caller in (cast.bob, cast.helper):
        caller.get("/me", status=401)
    assert cast.ada.get("/agents/helper")["owner"] == heir.label
    assert cast.dan.texts() == ["Invoices go out on the first", "Refunds take five days"]


def test_a_leavers_own_memory_can_be_erased_unread_while_the_projects_stays(cast):
    cast.bob.remember("My dog is Zorblat", scope="person:bob")
    cast.dan.remember("My cat is Quibble", scope="person:dan")
    cast.bob.remember("Invoices go out on the first")
    ada = Visitor(cast.ada)
    ada.do("/people/bob/offboard", "offboard", erase_own="on")
    ada.do("/people/dan/offboard", "offboard")
    assert "Quibble" not in ada.do("/erasure", "by_person", person="person:dan")
    assert (bool(stored_anywhere("Zorblat")), bool(stored_anywhere("Quibble"))) == (False, True)
    ada.do("/erasure", "by_person", person="person:dan", confirmed="yes")
    assert not stored_anywhere("Quibble")
    assert cast.ada.texts() == ["Invoices go out on the first"]


def test_the_last_admin_cannot_offboard_themselves(cast):
    heir = cast.bob.actor.principal.slug
    page = Visitor(cast.ada).do("/people/ada/offboard", "offboard", heir=heir, status=409)
    assert "no admin" in page


def test_a_leaver_is_not_offered_as_their_own_heir(cast):
    leaver, other = cast.bob.actor.principal, cast.dan.actor.principal
    page = Visitor(cast.ada).read(f"/people/{leaver.slug}/offboard")
    assert f"Who takes over their agents ada {other.slug} Also" in page


def test_a_reset_is_shown_to_its_person(cast):
    Visitor(cast.bob)
    link = Visitor(cast.ada).post("/people/bob", do="reset").context["link"]
    home = Visitor().post(link, password=PASSWORD, again=PASSWORD)
    assert "ada reset your password just now" in words(home)


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(cast):
    people.set_password(person=cast.bob.actor.principal, password=PASSWORD)
    here, elsewhere = Visitor(cast.bob), Visitor(cast.bob)
    new = {"password": "another long one", "again": "another long one"}
    assert "required" in here.do("/account", "set_password", status=400, **new)
    assert "not your password" in here.do(
        "/account", "set_password", current="x", status=400, **new
    )
    here.do("/account", "set_password", current=PASSWORD, **new)
    assert (here.is_signed_in, elsewhere.is_signed_in) == (True, False)


def test_a_token_is_shown_once_rotated_and_revoked(cast):
    cast.triage.get("/me")
    ada, path = Visitor(cast.ada), "/agents/triage"
    limits = {"role": "reader", "scopes": [BILLING], "default_scope": BILLING, "for_me": "on"}
    secret = ada.post(path, do="issue", name="Laptop", **limits).context["secret"]
    assert "Laptop agent triage for ada Never used" in ada.read(path)
    assert Caller(secret).get("/me")["scopes"] == [{"scope": BILLING, "role": "reader"}]
    assert "Laptop agent triage for ada Last used just now" in ada.read(path)
    assert not stored_anywhere(secret)
    token_id = Caller(secret).actor.token_id
    rotated = Caller(ada.post(path, do="rotate", id=token_id).context["secret"])
    Caller(secret).get("/me", status=401)
    rotated.get("/me")
    ada.do(path, "revoke", id=token_id)
    rotated.get("/me", status=401)


def test_the_matrix_agrees_with_the_rights_in_force(cast):
    lent = cast.agent("lent", cast.bob)
    cast.bob.grant("agent:lent", "writer")
    cast.ada.grant("person:bob", "contributor")
    callers = [cast.ada, cast.bob, cast.dan, cast.eve, cast.triage, lent]
    cast.ada.post("/teams", {"slug": "ops", "members": ["person:dan", "agent:triage"]})
    cast.ada.grant("team:ops", "admin")
    context = Visitor(cast.ada).get("/access").context
    shown = {holder.label: cells for holder, cells in context["rows"]}
    for caller in callers:
        roles = [held.role if held else 0 for held in shown[caller.actor.label]]
        assert roles == [caller.actor.role_on(scope) for scope in context["scopes"]]
    assert [scope.label for scope in Visitor(cast.eve).get("/access").context["scopes"]] == [
        "org",
        SEARCH,
    ]


def test_an_admin_must_join_a_project_to_read_it_and_that_is_logged(cast):
    cast.eve.remember("Queries are cached", scope=SEARCH)
    ada = Visitor(cast.ada)
    assert "you must join" in ada.read(f"/scopes/{SEARCH}")
    assert "cached" not in ada.read(f"/scopes/{SEARCH}/timeline", status=403)
    ada.get("/scopes/person:eve", status=404)
    ada.do(f"/scopes/{SEARCH}/members", "join")
    assert "Queries are cached" in ada.read(f"/scopes/{SEARCH}")
    assert "grant.created search person ada role: admin" in Visitor(cast.eve).read("/audit")


def test_a_link_is_previewed_before_it_is_offered(cast):
    cast.ada.remember("We bill monthly", kind="decision")
    cast.ada.remember("For Ada alone", kind="decision", restricted=True)
    cast.ada.remember("The office is shut")
    ada, terms = Visitor(cast.ada), {"source": BILLING, "target": "search", "kinds": ["decision"]}
    preview = ada.do("/links", "preview", **terms)
    assert "1 memory would cross" in preview
    assert ("monthly" in preview, "alone" in preview, "shut" in preview) == (True, False, False)
    assert cast.eve.get("/links")["results"] == []
    ada.do("/links", "offer", **terms)
    assert cast.eve.get("/links")["results"][0]["kinds"] == ["decision"]


def test_an_erasure_is_previewed_and_then_leaves_nothing(cast):
    cast.ada.remember("My dog is Zorblat")
    cast.ada.say("chat", "Zorblat barks", extract=False)
    ada = Visitor(cast.ada)
    preview = ada.do("/erasure", "by_value", value="zorblat")
    assert "Memories 1 Messages 1 Documents 0" in preview
    assert "My dog is Zorblat" in preview
    assert stored_anywhere("Zorblat")
    assert "Erased. Memories: 1." in ada.do(
        "/erasure", "by_value", value="zorblat", confirmed="yes"
    )
    assert not stored_anywhere("Zorblat")


def test_an_erasure_says_where_it_reaches_and_a_stale_preview_is_shown_anew(cast):
    cast.ada.remember("Mark rang")
    cast.ada.remember("The benchmark is slow")
    cast.bob.remember("Mark is my dentist", "person:bob")
    ada = Visitor(cast.ada)
    preview = ada.post("/erasure", do="by_value", value="Mark")
    assert "What you cannot see is not searched" in words(preview)
    assert "benchmark is slow" not in words(preview)
    sent = {"value": "Mark", "confirmed": "yes"}
    seen = preview.context["erased"].fingerprint
    assert f'name="fingerprint" value="{seen}"' in preview.text
    cast.bob.remember("Mark rang again")

    page = ada.do("/erasure", "by_value", fingerprint=seen, status=409, **sent)
    assert "Nothing was erased." in page
    assert "Memories 2" in page
    assert len(cast.ada.texts()) == 3

    assert "was not searched" in ada.do("/erasure", "by_value", **sent)
    assert cast.bob.texts() == ["Mark is my dentist", "The benchmark is slow"]
    assert "was erased too" in ada.do("/erasure", "by_value", include_hidden="on", **sent)
    assert cast.bob.texts() == ["The benchmark is slow"]


def test_a_memory_that_was_rewritten_since_it_was_shown_is_not_erased(cast):
    memory = cast.ada.remember("Junk")
    cast.bob.patch(f"/memories/{memory['id']}", {"version": 1, "text": "Precious"})
    Visitor(cast.ada).do(f"/memories/{memory['id']}/erase", "erase", version=1, status=409)
    assert cast.ada.texts() == ["Precious"]


def test_a_conversation_that_has_grown_since_it_was_shown_is_not_erased(cast):
    path = f"/conversations/{cast.ada.say('chat', 'Junk', extract=False)['conversation']}"
    ada = Visitor(cast.ada)
    assert 'name="message_count" value="1"' in ada.get(path).text
    cast.ada.say("chat", "Zorblat is precious", extract=False)
    assert "has grown" in ada.do(path, "erase", message_count=1, status=409)
    cast.ada.delete(f"{path}?message_count=1", status=409)
    assert stored_anywhere("zorblat")
    cast.ada.delete(f"{path}?message_count=2")
    assert not stored_anywhere("zorblat")


def test_a_filter_erases_nothing_of_a_linked_project(cast):
    cast.ada.post("/projects", {"slug": "payroll"})
    link = cast.ada.post("/links", {"source": "project:payroll", "target": BILLING})
    cast.ada.post(f"/links/{link['id']}/accept")
    cast.ada.remember("Wages go out on Fridays", "project:payroll")
    cast.ada.remember("Invoices go out on the first")
    page = Visitor(cast.ada).do("/erasure", "by_filter", scope=BILLING, confirmed="yes")
    assert "Erased. Memories: 1." in page
    assert cast.ada.texts() == ["Wages go out on Fridays"]


def test_after_a_refused_erasure_the_form_previews_again(cast):
    refused = Visitor(cast.ada).post("/erasure", do="by_value", confirmed="yes", status=400)
    assert 'name="confirmed"' in refused.text
    assert 'value="yes"' not in refused.text


def test_the_revert_page_previews_what_it_then_does(cast):
    memory = cast.triage.remember("Stand-up is at nine")
    cast.helper.patch(f"/memories/{memory['id']}", {"version": 1, "text": "Stand-up is at noon"})
    cast.helper.remember("Lunch is free")
    bob, path = Visitor(cast.bob), "/agents/helper/revert"
    preview = bob.get(f"{path}?since=2020-01-01T00:00")
    assert "<del>noon</del><ins>nine</ins>" in preview.text
    assert "Withdrew 1 and restored 1" in bob.do(path, "revert", since=preview.context["since"])
    assert cast.bob.texts() == ["Stand-up is at nine"]


def test_the_audit_export_is_filtered_whole_and_free_of_memory_text(cast):
    cast.ada.post("/memories", [{"scope": BILLING, "text": f"Secret {n}"} for n in range(60)])
    cast.bob.remember("Secret of Bob's")
    cast.ada.patch("/projects/billing", {"name": '=1+1";=2+2\n@SUM(A1)'})
    ada = Visitor(cast.ada)

    def export(query):
        text = ada.get(f"/audit.csv?{query}").getvalue().decode("utf-8-sig")
        assert "Secret" not in text
        return list(csv.DictReader(io.StringIO(text)))

    assert len(export("what=memory")) == 61
    assert [row["actor"] for row in export("what=memory&who=person:bob")] == ["person:bob"]
    assert export("")[0]["type"] == "project.updated"
    assert not [cell for row in export("") for cell in row.values() if re.match("[=+@-]", cell)]
    ada.get("/audit.csv?since=yesterday", status=400)
    first = ada.get("/audit?what=memory").context["feed"]
    second = ada.get(f"/audit?what=memory&before={first.older}").context["feed"]
    assert len({one.event.id for one in first.activities + second.activities}) == 61


def test_a_failed_job_is_shown_and_retried_beside_the_models_usage(cast, settings):
    settings.TEAMLORE_LLM_URL, settings.TEAMLORE_LLM_MODEL = "http://127.0.0.1/v1", "small"
    day = cast.billing.created_at.date()
    LanguageModelUsage.objects.create(organisation=cast.organisation, day=day, calls=7)
    job = Job.objects.create(name="decay", scope=cast.billing, state="failed", error="Disk full.")
    ada = Visitor(cast.ada)
    page = ada.read("/jobs")
    assert "Decay in billing Disk full." in page
    assert "7 of 2,000 calls today" in page
    assert "calls today" not in Visitor(cast.bob).read("/jobs")
    assert "Failures" not in ada.do("/jobs", "retry", id=job.id)
    assert cast.ada.get(f"/jobs/{job.id}")["state"] == "queued"


def test_a_lost_database_and_a_fault_each_have_a_page(cast, monkeypatch):
    ada = Visitor(cast.ada)
    ada.client.raise_request_exception = False
    for error, status, advice in ((OperationalError, 503, "Try again"), (KeyError, 500, "Its log")):

        def fail(page, error=error):
            raise error

        monkeypatch.setattr(Home, "context", fail)
        assert advice in ada.read("/", status=status)
