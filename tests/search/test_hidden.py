"""A record that a caller cannot see changes nothing in their reply: no score, and no order."""

import pytest

from memory.models import Memory
from tests.cast import BILLING, SEARCH, settle
from tests.search.helpers import TEAM_NOTES, comparable, found, recall, remember_all

QUERIES = ["Which database holds invoices today?", "Ann peanuts", "what did Mira say about refunds"]


@pytest.mark.parametrize("options", [{}, {"fusion": "rank"}, {"effort": "best"}])
def test_hidden_records_change_nothing(cast, either_size, options):
    visible = remember_all(cast.ada, TEAM_NOTES, entities=["Ledger"])
    cast.ada.say(
        "open", "Do refunds touch the database?", "Only Mira's", shared=True, extract=False
    )
    cast.ada.post("/documents", {"scope": BILLING, "title": "Refunds", "text": "Invoices first."})
    settle()
    before = [comparable(recall(cast.dan, query, **options)) for query in QUERIES]

    noise = [f"{query} {number}" for query in QUERIES for number in range(3)]
    ties = {"entities": ["Ledger"], "caused_by": [visible[0]["id"]]}
    remember_all(cast.ada, noise, restricted=True, **ties)
    remember_all(cast.cleo, [f"Proposal: {text}" for text in noise], **ties)
    remember_all(cast.ada, noise, "person:ada")
    remember_all(cast.eve, noise, SEARCH)
    remember_all(cast.zed, noise)
    spoken = [{"role": "user", "name": "Mira", "content": text} for text in noise]
    cast.ada.say("private", *spoken, extract=False)
    cast.eve.post("/documents", {"scope": SEARCH, "title": "Invoices", "text": " ".join(noise)})
    assert [recall(cast.dan, query, **options)["results"] for query in QUERIES] == before
    settle()
    assert [recall(cast.dan, query, **options)["results"] for query in QUERIES] == before
    assert all(before)
    assert found(cast.ada, QUERIES[0], **options)[0] not in TEAM_NOTES


def test_rights_count_from_the_next_call(cast, either_size):
    memory = cast.ada.remember("The payroll run is on the 25th")
    assert found(cast.dan, "payroll") == [memory["text"]]
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "restricted": True})
    assert found(cast.dan, "payroll") == []
    assert found(cast.eve, "payroll") == []
    grant = cast.ada.grant("person:eve", "reader", memory=memory["id"])
    assert found(cast.eve, "payroll") == [memory["text"]]
    cast.ada.delete(f"/grants/{grant['id']}")
    assert found(cast.eve, "payroll") == []


def test_the_gate_has_the_last_word_over_a_stale_index(cast):
    memory = cast.ada.remember("The payroll run is on the 25th")
    Memory.objects.filter(id=memory["id"]).update(restricted=True)
    assert found(cast.dan, "payroll") == []
