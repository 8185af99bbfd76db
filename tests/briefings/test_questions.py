import pytest

from memory.models import PinnedQuestion
from memory.write.questions import MOST_PINNED
from tests.cast import BILLING, settle
from tests.dashboard.visitors import Visitor

pytestmark = pytest.mark.django_db


def pin(caller, question, status=None, **fields):
    body = {"scope": BILLING, "question": question, **fields}
    return caller.post("/questions", body, status=status)


def listed(caller):
    return sorted(one["question"] for one in caller.get("/questions")["results"])


def stored():
    return sorted(PinnedQuestion.objects.values_list("text", flat=True))


def test_its_page_is_answered_anew_for_each_viewer(cast):
    dan, ada = Visitor(cast.dan), Visitor(cast.ada)
    dan.do(f"/scopes/{BILLING}/overview", "pin_question", question="What changed today?")
    page = f"/questions/{PinnedQuestion.objects.get().id}"
    assert "will appear here" in dan.read(page)
    memory = cast.ada.remember("Pay Zorblat yearly.", kind="decision")
    settle()
    assert "Zorblat" in dan.read(page)
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "restricted": True})
    assert ["Zorblat" in visitor.read(page) for visitor in (dan, ada)] == [False, True]


def test_who_sees_one_and_who_removes_it(cast):
    shared, private = pin(cast.dan, "Who is on call?"), pin(cast.dan, "My pay?", private=True)
    assert listed(cast.dan) == ["My pay?", "Who is on call?"]
    assert (listed(cast.ada), listed(cast.eve)) == (["Who is on call?"], [])
    cast.ada.delete(f"/questions/{private['id']}", status=404)
    cast.cleo.delete(f"/questions/{shared['id']}", status=403)
    cast.bob.delete(f"/questions/{shared['id']}")
    cast.dan.delete(f"/questions/{private['id']}")
    assert stored() == []


def test_a_repeat_is_the_original_and_bad_ones_are_refused(cast):
    first = pin(cast.dan, "Who is on call?", 201)
    assert pin(cast.bob, " who is on  call?", 200)["id"] == first["id"]
    pin(cast.dan.with_token(role="reader"), "May I?", 403)
    pin(cast.dan, " ", 400)
    pin(cast.dan, "x" * 301, 413)
    for number in range(MOST_PINNED - 1):
        pin(cast.dan, f"Question {number}?")
    assert pin(cast.dan, "One more?", 409)["code"] == "too_many_questions"
    token = "ghp_" + "a1B2c3" * 6
    assert token not in pin(cast.bob, f"Is {token} still good?")["question"]


def test_every_erasure_reaches_it(cast):
    memory = cast.ada.remember("The vault code is seven seas of rye.")
    pin(cast.dan, "Is it true that the vault code is seven seas of rye?", private=True)
    pin(cast.bob, "Where does Zorblat live?")
    pin(cast.cleo, "Who is on call?", private=True)
    cast.ada.post(f"/memories/{memory['id']}/erase")
    cast.ada.post("/erasures", {"value": "Zorblat"})
    cast.ada.post("/erasures", {"person": "person:cleo"})
    assert stored() == ["Is it true that [erased]?", "Where does [erased] live?"]
    cast.ada.post("/erasures", {"scope": BILLING, "include_hidden": True})
    assert stored() == []
