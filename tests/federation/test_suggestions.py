"""What recurs across projects is offered to those who can see that it does."""

import pytest

from tests.cast import BILLING, SEARCH, settle

MOBILE = "project:mobile"
RULE = "Never release on Mondays."


@pytest.fixture
def suggest(cast):
    """Bob writes in billing and in search, which are not linked."""
    cast.bob.get("/me")
    cast.eve.grant("person:bob", "writer", scope=SEARCH)

    def run_jobs_and_list(caller=cast.bob):
        for admin, scope in ((cast.ada, BILLING), (cast.eve, SEARCH), (cast.ada, "org")):
            admin.post("/jobs", {"name": "federate", "scope": scope})
        settle()
        return caller.get("/promotions/suggestions")["results"]

    return run_jobs_and_list


def test_a_rule_of_two_projects_is_offered_for_the_organisation_until_it_is_there(cast, suggest):
    first = cast.ada.remember(RULE, kind="constraint")
    assert suggest() == []
    second = cast.eve.remember("Do not release on a Monday.", SEARCH, kind="constraint")
    (suggestion,) = suggest()
    assert (suggestion["memory"]["id"], suggestion["target"]) == (first["id"], "org")
    assert [one["id"] for one in suggestion["recurrences"]] == [first["id"], second["id"]]
    assert cast.ada.texts("scope=org&status=active,proposed") == []

    asked = cast.bob.post("/promotions", {"memory": first["id"], "target": "org"})
    assert suggest() == []
    for step in ("release", "accept"):
        cast.ada.post(f"/promotions/{asked['id']}/{step}")
    assert suggest() == []


def test_what_the_organisation_already_says_is_not_offered(cast, suggest):
    for scope in (BILLING, SEARCH):
        cast.bob.remember(RULE, scope, kind="constraint")
    assert suggest()
    cast.ada.remember(RULE, "org", kind="constraint")
    assert suggest() == []


def test_one_persons_taste_is_offered_to_them_alone(cast, suggest):
    cast.eve.grant("person:ada", "writer", scope=SEARCH)
    for scope in (BILLING, SEARCH):
        cast.bob.remember("I prefer ISO dates.", scope, kind="preference")
    cast.ada.remember("I prefer tabs.", kind="preference")
    cast.eve.remember("I prefer tabs.", SEARCH, kind="preference")
    (suggestion,) = suggest()
    assert (suggestion["memory"]["text"], suggestion["target"]) == (
        "I prefer ISO dates.",
        "person:bob",
    )
    assert suggest(cast.ada) == []


def test_nobody_learns_that_a_project_they_cannot_see_says_the_same(cast, suggest, fay):
    cast.ada.remember(RULE, kind="constraint")

    def reports():
        return [job["report"] for job in cast.ada.get("/jobs?limit=2")["results"]]

    assert suggest(cast.ada) == []
    before = reports()
    cast.eve.remember(RULE, SEARCH, kind="constraint")
    assert (suggest(cast.ada), suggest(cast.eve), reports()) == ([], [], before)
    for_bob = suggest()
    assert len(for_bob) == 1
    fay.remember(RULE, MOBILE, kind="constraint")
    fay.post("/jobs", {"name": "federate", "scope": MOBILE})
    assert suggest() == for_bob
    narrowed = cast.bob.with_token(scopes=[BILLING, "org"])
    assert suggest(narrowed) == []
    cast.ada.delete(f"/promotions/suggestions/{for_bob[0]['memory']['id']}", status=404)


@pytest.mark.parametrize("change", [{"restricted": True}, {"text": "Deploy on any day."}])
def test_a_suggestion_goes_at_once_when_its_grounds_do(cast, suggest, change):
    cast.bob.remember(RULE, kind="constraint")
    memory = cast.bob.remember(RULE, SEARCH, kind="constraint")
    assert suggest()
    cast.bob.patch(f"/memories/{memory['id']}", {"version": 1, **change})
    assert cast.bob.get("/promotions/suggestions")["results"] == []


def test_statements_that_differ_are_not_taken_for_a_recurrence(cast, suggest):
    for one, other in (
        ("Backups are kept for 30 days.", "Backups are kept for 90 days."),
        ("The API needs a token.", "The API does not need a token."),
    ):
        cast.bob.remember(one)
        cast.bob.remember(other, SEARCH)
    assert suggest() == []


def test_paging_and_dismissing(cast, suggest):
    cast.eve.grant("person:ada", "writer", scope=SEARCH)
    for text in ("Invoices are PDFs.", "Ann leads support.", "Tea is free."):
        for scope in (BILLING, SEARCH):
            cast.bob.remember(text, scope)
    whole = suggest()
    first = cast.bob.get("/promotions/suggestions?limit=2")
    rest = cast.bob.get(f"/promotions/suggestions?cursor={first['next']}")
    assert (first["results"] + rest["results"], rest["next"], len(whole)) == (whole, None, 3)
    cast.bob.get("/promotions/suggestions?cursor=WyJ4IiwieSJd", status=400)
    cast.bob.delete(f"/promotions/suggestions/{whole[0]['memory']['id']}", status=204)
    assert suggest() == whole[1:]
    assert len(suggest(cast.ada)) == 3
