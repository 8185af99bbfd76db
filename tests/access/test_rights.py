import pytest

from lorecore.errors import Forbidden
from memory import access
from permissions import grants, projects, teams
from permissions.roles import Role
from tests.cast import BILLING, SEARCH


def test_three_agents_with_three_roles_get_exactly_their_rights(cast):
    agents = {}
    for role in ("reader", "contributor", "writer"):
        agents[role] = cast.agent(role, cast.ada)
        cast.ada.grant(f"agent:{role}", role)
    agents["reader"].remember("One", status=403)
    assert agents["contributor"].remember("Two")["outcome"] == "proposed"
    assert agents["writer"].remember("Three")["outcome"] == "created"
    assert all(agent.texts() == ["Three"] for agent in agents.values())


def test_an_agent_is_never_an_admin_even_through_a_team(cast):
    cast.ada.grant(cast.triage.actor.label, "admin", status=400)
    cast.ada.post("/teams", {"slug": "ops", "members": ["agent:triage"]})
    cast.ada.grant("team:ops", "admin")
    assert {"scope": BILLING, "role": "writer"} in cast.triage.get("/me")["scopes"]
    cast.triage.grant("agent:triage", "writer", status=403)
    cast.triage.post("/tokens", status=403)
    cast.triage.post("/projects", {"slug": "mine"}, status=403)


def test_a_team_gives_its_members_a_role_until_they_leave(cast):
    memory = cast.ada.remember("Invoices go out on Fridays")
    cast.eve.read(memory, status=404)
    cast.ada.post("/teams", {"slug": "ops", "members": ["person:eve"]})
    cast.ada.grant("team:ops", "reader")
    cast.eve.read(memory)
    cast.ada.patch("/teams/ops", {"members": []})
    cast.eve.read(memory, status=404)


def test_a_grant_replaces_the_role_and_ends_at_once(cast):
    first = cast.ada.grant(cast.eve.actor.label, "writer")
    memory = cast.eve.remember("Written while a writer")
    assert cast.ada.grant("person:eve", "reader")["id"] == first["id"]
    cast.eve.remember("Written as a reader", status=403)
    cast.ada.delete(f"/grants/{first['id']}")
    cast.eve.read(memory, status=404)


def test_an_organisations_admin_must_join_a_project_and_that_is_logged(cast):
    memory = cast.eve.remember("Synonyms are rebuilt at night", SEARCH)
    cast.founder.is_superuser = True
    cast.founder.save()
    cast.ada.read(memory, status=404)
    cast.ada.grant("person:ada", "reader", scope=SEARCH)
    cast.ada.read(memory)
    (joined,) = [
        one for one in cast.eve.get("/events")["results"] if one["type"] == "grant.created"
    ]
    assert (joined["actor"], joined["detail"]["principal"]) == ("person:ada", "person:ada")


def test_a_persons_scope_is_theirs_alone(cast):
    memory = cast.bob.remember("I take Fridays off", "person:bob")
    cast.ada.read(memory, status=404)
    cast.ada.grant("person:ada", "reader", scope="person:bob", status=404)
    cast.bob.grant("person:ada", "reader", scope="person:bob", status=403)
    assert cast.helper.read(memory)["text"] == "I take Fridays off"
    cast.bob.with_token(agent="helper").read(memory, status=404)


def test_my_own_scope_follows_me_and_a_projects_rules_do_not(cast):
    cast.ada.post("/projects", {"slug": "shop"})
    cast.ada.remember("Dates are written day first", "person:ada", kind="preference")
    cast.ada.remember("Never round before summing", kind="constraint")
    in_billing, in_shop = (
        cast.ada.with_token(default_scope=scope) for scope in (BILLING, "project:shop")
    )
    assert in_billing.texts() == ["Dates are written day first", "Never round before summing"]
    assert in_shop.texts() == ["Dates are written day first"]
    assert in_shop.post("/memories", {"text": "Goes by default"})["scope"] == "project:shop"


def test_a_restricted_memory_is_for_its_author_and_its_grants(cast):
    memory = cast.ada.remember("The offer is 40 thousand", restricted=True)
    cast.bob.read(memory, status=404)
    grant = cast.ada.grant("person:bob", "reader", memory=memory["id"])
    cast.bob.read(memory)
    cast.bob.delete(f"/memories/{memory['id']}", status=403)
    readers = cast.ada.get(f"/memories/{memory['id']}/access")["results"]
    assert {(one["principal"], one["through"]) for one in readers} == {
        ("person:ada", "grant"),
        ("person:bob", "grant"),
    }
    cast.ada.delete(f"/grants/{grant['id']}")
    cast.bob.read(memory, status=404)


def test_a_scopes_admin_does_not_see_what_a_writer_restricted(cast):
    cast.ada.read(cast.bob.remember("My review notes", restricted=True), status=404)


def test_a_grant_on_one_memory_opens_nothing_else(cast):
    shared, other = cast.ada.remember("Shared"), cast.ada.remember("Other")
    cast.ada.grant(cast.eve.actor.label, "writer", memory=shared["id"])
    assert cast.eve.texts(f"scope={BILLING}") == ["Shared"]
    cast.eve.read(other, status=404)
    cast.eve.remember("New", status=403)
    assert cast.eve.patch(f"/memories/{shared['id']}", {"version": 1, "text": "Edited"})


def test_what_was_restricted_stays_out_of_history_once_it_is_opened(cast):
    memory = cast.ada.remember("The offer is 40 thousand", restricted=True)
    change = {"version": 1, "text": "An offer was made", "restricted": False}
    cast.ada.patch(f"/memories/{memory['id']}", change)
    history = cast.dan.get(f"/memories/{memory['id']}/history")["results"]
    assert [version["text"] for version in history] == ["An offer was made"]


def test_an_agent_for_a_person_may_do_only_what_both_may(cast):
    agent = cast.agent("aide", cast.dan, for_me=True)
    cast.ada.grant("agent:aide", "writer")
    agent.remember("Dan only reads", status=403)
    secret = cast.ada.remember("For a few", restricted=True)
    cast.ada.grant("agent:aide", "reader", memory=secret["id"])
    agent.read(secret, status=404)
    cast.ada.grant("person:dan", "reader", memory=secret["id"])
    agent.read(secret)
    assert agent.remember("Dan likes tea", "person:dan")["acting_for"] == "person:dan"
    assert agent.remember("A note to myself", "agent:aide")["author"] == "agent:aide"


def test_what_a_person_lends_their_agent_ends_with_their_own_role(cast):
    memory = cast.ada.remember("Invoices go out on Fridays")
    agent = cast.agent("aide", cast.cleo)
    cast.cleo.grant("agent:aide", "writer", status=403)
    cast.cleo.grant(cast.triage.actor.label, "reader", status=403)
    cast.cleo.grant("agent:aide", "contributor")
    agent.read(memory)
    (hers,) = cast.ada.get(f"/grants?scope={BILLING}&principal=person:cleo")["results"]
    cast.ada.delete(f"/grants/{hers['id']}")
    agent.read(memory, status=404)


def test_the_last_admin_cannot_be_removed_or_demoted(cast):
    cast.ada.grant("person:ada", "reader", scope="org", status=409)
    cast.ada.delete("/people/ada", status=409)
    cast.ada.grant(cast.bob.actor.label, "admin", scope="org")
    cast.ada.grant("person:ada", "reader", scope="org")


@pytest.mark.parametrize(
    "change",
    [
        lambda bob, _: grants.grant(actor=bob, principal=bob.label, role=Role.ADMIN, scope="org"),
        lambda bob, adas_grant: grants.revoke(actor=bob, row=adas_grant),
        lambda bob, _: projects.change(actor=bob, scope=BILLING, archived=True),
        lambda bob, _: teams.create(actor=bob, slug="other"),
        lambda bob, _: teams.change(actor=bob, slug="ops", members=[bob.label]),
        lambda bob, _: teams.remove(actor=bob, slug="ops"),
    ],
)
def test_an_admin_who_is_demoted_while_waiting_their_turn_changes_nothing(cast, change):
    cast.ada.post("/teams", {"slug": "ops"})
    bob = cast.bob.actor
    cast.ada.grant(bob.label, "admin", scope="org")
    assert bob.is_org_admin
    cast.ada.grant(bob.label, "reader", scope="org")
    with pytest.raises(Forbidden):
        change(bob, grants.held_by(cast.founder, cast.billing).get())


def test_names_are_never_reused(cast):
    cast.ada.post("/teams", {"slug": "ops"})
    for collection, name, body in (
        ("people", cast.bob.actor.principal.slug, {"username": "bob", "email": "b@acme.test"}),
        ("agents", cast.triage.actor.principal.slug, {"slug": "triage"}),
        ("teams", "ops", {"slug": "ops"}),
        ("projects", "billing", {"slug": "billing"}),
    ):
        cast.ada.delete(f"/{collection}/{name}")
        assert cast.ada.post(f"/{collection}", body, status=409)["code"] == "name_taken"


def test_an_archived_project_is_read_and_not_written(cast):
    memory = cast.ada.remember("Kept")
    cast.ada.delete("/projects/billing")
    assert cast.bob.read(memory)["text"] == "Kept"
    assert cast.bob.remember("More", status=409)["code"] == "scope_archived"
    cast.bob.delete(f"/memories/{memory['id']}", status=409)
    cast.ada.patch("/projects/billing", {"archived": False})
    cast.bob.remember("More")


def test_a_leavers_access_ends_and_their_agents_and_knowledge_stay(cast):
    memory = cast.helper.remember("Refunds take three days")
    note = cast.helper.remember("Bob's private aside", "agent:helper")
    said = cast.helper.say("chat", "Between us", extract=False)
    cast.ada.delete("/people/bob")
    cast.bob.get("/me", status=401)
    cast.helper.get("/me", status=401)
    assert cast.ada.get("/agents/helper")["owner"] == "person:ada"
    inherited = cast.ada.with_token(agent="helper")
    for heir in (cast.ada, inherited):
        heir.read(memory)
        heir.read(note, status=404)
        heir.get(f"/conversations/{said['conversation']}", status=404)
    assert inherited.texts("scope=agent:helper") == []


def test_a_reassigned_agents_notes_stay_with_its_former_owner(cast):
    note = cast.helper.remember("Bob's private aside", "agent:helper")
    cast.bob.patch("/agents/helper", {"owner": "ada"}, status=403)
    cast.ada.patch("/agents/helper", {"owner": "person:ada"})
    assert cast.bob.read(note)["scope"] == "agent:helper~1"


def test_an_agent_that_an_admin_suspended_stays_so_until_an_admin_resumes_it(cast):
    agent = cast.helper
    cast.ada.patch("/agents/helper", {"suspended": True})
    agent.get("/me", status=401)
    cast.bob.patch("/agents/helper", {"suspended": False}, status=403)
    cast.ada.patch("/agents/helper", {"suspended": False})
    agent.get("/me")


def test_a_password_reset_revokes_tokens_and_is_shown_to_the_person(cast):
    agent, bob = cast.helper, cast.bob.actor
    assert "/link/" in cast.ada.post("/people/bob/reset")["reset_url"]
    cast.bob.get("/me", status=401)
    agent.get("/me", status=401)
    assert access.events(bob.fresh()).get(type="person.password_reset").author == cast.founder


def test_an_invitation_only_opens_an_unused_account(cast):
    cast.bob.get("/me")
    cast.ada.post("/people/bob/invite", status=409)


@pytest.mark.parametrize("is_author", [True, False])
def test_restricting_a_memory_gives_nothing_that_outlasts_its_opening(cast, is_author):
    role = cast.ada.grant(cast.eve.actor.label, "writer")
    memory = (cast.eve if is_author else cast.ada).remember("The offer is 40 thousand")
    path = f"/memories/{memory['id']}"
    cast.eve.patch(path, {"version": 1, "restricted": True})
    cast.eve.patch(path, {"version": 2, "restricted": False})
    assert len(cast.eve.get(f"{path}/history")["results"]) == 3
    assert len(cast.dan.get(f"{path}/history")["results"]) == 2
    cast.ada.delete(f"/grants/{role['id']}")
    cast.eve.read(memory, status=404)
