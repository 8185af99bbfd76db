"""Time, status and kind. Each holds in the index and in the last resort, which does without it."""

import pytest

from tests.cast import BILLING
from tests.search.helpers import break_column, days_ago, found


@pytest.fixture(params=["small", "large", "recency"])
def search(request, cast):
    """Call it once the writing is done."""

    def prepare():
        if request.param == "large":
            request.getfixturevalue("as_a_large_store")
        if request.param == "recency":
            break_column("sample_bucket")
        return lambda query, **fields: sorted(found(cast.ada, query, **fields))

    return prepare


def test_only_the_new_date_is_recalled_and_as_of_gives_the_old_one(cast, search):
    # Written in the opposite order to that in which they occurred.
    cast.ada.remember("The launch is in June", key="launch", occurred_at=days_ago(5))
    cast.ada.remember("The launch is in April", key="launch", occurred_at=days_ago(20))
    ask = search()
    assert ask("launch") == ["The launch is in June"]
    assert ask("launch", as_of=days_ago(10)) == ["The launch is in April"]
    assert ask("launch", as_of=days_ago(1)) == ["The launch is in June"]
    assert ask("launch", as_of=days_ago(30)) == []


def test_a_plan_is_served_only_within_its_window(cast, search):
    for name, first, last in (("past", 9, 3), ("present", 2, -2), ("coming", -3, -9)):
        window = {"valid_from": days_ago(first), "valid_until": days_ago(last)}
        cast.ada.remember(f"The {name} code freeze", kind="plan", **window)
    ask = search()
    assert ask("code freeze") == ["The present code freeze"]
    assert ask("code freeze", as_of=days_ago(5)) == ["The past code freeze"]
    assert ask("code freeze", as_of=days_ago(-5)) == ["The coming code freeze"]


def test_archived_is_asked_for_and_proposals_and_erasures_are_never_served(cast, search):
    archived = cast.ada.remember("The old printer jams")
    cast.ada.delete(f"/memories/{archived['id']}")
    erased = cast.ada.remember("The secret printer is in the attic")
    cast.ada.post(f"/memories/{erased['id']}/erase")
    cast.cleo.remember("We should buy a printer")
    declined = cast.cleo.remember("We should sell the printer")
    cast.ada.post(f"/memories/{declined['id']}/decline")
    ask = search()
    assert ask("printer") == []
    assert ask("printer", archived=True) == ["The old printer jams"]


def test_kinds_scopes_and_both_bounds_apply_together(cast, search):
    for days in (1, 5, 9):
        cast.ada.remember(f"Cache rule {days}", kind="decision", occurred_at=days_ago(days))
    cast.ada.remember("Cache fact", occurred_at=days_ago(5))
    cast.ada.remember("Cache rule of all", "org", kind="decision", occurred_at=days_ago(5))
    cast.ada.say("chat", {"role": "user", "content": "Cache", "at": days_ago(5)}, extract=False)
    narrow = {"kinds": ["decision"], "since": days_ago(7), "until": days_ago(3)}
    assert search()("cache", scopes=[BILLING], **narrow) == ["Cache rule 5"]


def test_an_edit_is_searchable_at_once_and_the_old_words_are_not(cast, no_embedder):
    memory = cast.ada.remember("The mascot is a walrus")
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "text": "The mascot is a heron"})
    assert found(cast.ada, "heron") == ["The mascot is a heron"]
    assert found(cast.ada, "walrus") == []
