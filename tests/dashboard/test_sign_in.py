import pytest

from agents import accounts
from permissions import one_time_links, people
from permissions.models import OneTimeLink, Organisation, Principal
from teamlore import onboarding
from tests.dashboard.visitors import Visitor, words

SIGN_IN = "/accounts/login/"
PASSWORD = "correct horse battery"
CHOSEN = {"password": PASSWORD, "again": PASSWORD}


def with_password(caller):
    people.set_password(person=caller.actor.principal, password=PASSWORD)
    return caller


def signs_in(login, password=PASSWORD):
    visitor = Visitor()
    visitor.post(SIGN_IN, login=login, password=password)
    return visitor.is_signed_in


def test_a_sign_in_link_works_once_by_a_get(cast):
    link = one_time_links.issue(OneTimeLink.Purpose.SIGN_IN, cast.founder)
    first, second = Visitor(), Visitor()
    assert first.client.head(link).status_code == 200
    assert not first.is_signed_in
    first.get(link)
    assert first.is_signed_in
    assert "already been used" in second.read(link, status=404)
    assert not second.is_signed_in


def test_first_run_makes_one_organisation_and_survives_a_refusal(db):
    link, spare = onboarding.first_run_url(), onboarding.first_run_url()
    visitor = Visitor()
    typed = {"organisation": "Acme Ltd", "username": "Ada", "email": "ada@acme.test"}
    refused = visitor.post(link, **typed, password="password", again="password", status=400)
    assert "too common" in words(refused)
    assert 'value="Acme Ltd"' in refused.text
    assert not Organisation.objects.exists()
    visitor.post(link, **typed, **CHOSEN)
    assert visitor.is_signed_in
    assert Principal.objects.get().login == "acme-ltd/ada"
    Visitor().get(spare, status=404)


def test_an_invitation_chooses_a_password(cast):
    link = cast.ada.post("/people", {"username": "fay", "email": "fay@acme.test"})["invite_url"]
    visitor = Visitor()
    assert "Join acme" in visitor.read(link)
    assert not visitor.is_signed_in
    assert "differ" in words(visitor.post(link, password=PASSWORD, again="other", status=400))
    visitor.post(link, **CHOSEN)
    assert visitor.is_signed_in
    assert signs_in("fay")
    Visitor().get(link, status=404)


def test_a_reset_ends_sessions_and_the_old_password(cast):
    before = Visitor(with_password(cast.bob))
    link = accounts.reset_password(actor=cast.ada.actor, username="bob")
    assert not before.is_signed_in
    assert not signs_in("bob")
    Visitor().post(link, password="another long one", again="another long one")
    assert signs_in("bob", "another long one")


@pytest.mark.parametrize("login", ["bob", "BOB", "acme/bob", "Bob@acme.test"])
def test_a_person_signs_in_by_any_of_their_names(cast, login):
    with_password(cast.bob)
    assert signs_in(login)
    assert not signs_in(login, "wrong")


def test_a_name_in_two_organisations_needs_the_organisation(cast):
    with_password(cast.bob)
    twin = people.add(actor=cast.zed.actor, username="bob", email="bob@rival.test")
    assert signs_in("bob")
    people.set_password(person=twin, password=PASSWORD)
    assert not signs_in("bob")
    assert signs_in("rival/bob")


def test_agents_and_leavers_never_sign_in(cast):
    agent = cast.triage.actor.principal
    agent.set_password(PASSWORD)
    agent.save()
    assert not signs_in(agent.login)
    assert not Visitor(cast.triage).is_signed_in
    leaver = Visitor(with_password(cast.dan))
    accounts.offboard(actor=cast.ada.actor, username="dan")
    assert not leaver.is_signed_in
    assert not signs_in("acme/dan")


def test_five_failures_lock_an_account_under_all_its_names_and_hosts(cast):
    with_password(cast.bob)
    with_password(cast.dan)
    for port, login in enumerate(["bob", "acme/bob", "bob@acme.test", "Bob", "bob"], 8000):
        typed = {"login": login, "password": "wrong"}
        Visitor().client.post(SIGN_IN, typed, headers={"Host": f"localhost:{port}"})
    assert "Too many attempts" in words(Visitor().post(SIGN_IN, login="bob", password=PASSWORD))
    assert signs_in("dan")


def test_a_visitor_is_sent_to_sign_in_and_back(cast):
    with_password(cast.bob)
    memory = cast.ada.remember("Invoices go out on the first.")
    visitor = Visitor()
    form = visitor.get(memory["url"])
    assert "Invoices" not in form.text
    back = form.context["redirect_field_value"]
    assert "Invoices go out" in words(
        visitor.post(SIGN_IN, login="bob", password=PASSWORD, next=back)
    )
    visitor.post("/accounts/logout/")
    assert not visitor.is_signed_in


def test_signing_in_never_leads_to_another_site(cast):
    with_password(cast.bob)
    typed = {"login": "bob", "password": PASSWORD, "next": "https://elsewhere.example/"}
    assert Visitor().client.post(SIGN_IN, typed).url == "/"


def test_nobody_signs_themselves_up(cast):
    assert "no page" in Visitor().read("/accounts/signup/", status=404)


def test_every_url_in_a_reply_opens_its_record(cast):
    memory = cast.ada.remember("Invoices go out on the first.")
    cast.ada.say("chat", *(f"Line {number}." for number in range(150)), extract=False)
    message = cast.ada.get("/conversations/chat/messages?limit=200")["results"][120]
    body = {"scope": "project:billing", "title": "Runbook", "text": "Restart the worker."}
    document = cast.ada.post("/documents", body)
    ada, eve = Visitor(cast.ada), Visitor(cast.eve)
    for record, text in (
        (memory, "Invoices go"),
        (message, "Line 120."),
        (document, "Restart the"),
    ):
        assert text in ada.read(record["url"])
        assert text not in eve.read(record["url"], status=404)
    assert "Invoices go" in ada.read("/scopes/project:billing")
