from tests.dashboard.visitors import Visitor
from tests.notices.helpers import Running, decide, replace


def test_writers_see_how_many_live_conversations_hold_a_memory(cast):
    page = f"/memories/{decide(cast.ada)['id']}"
    for name in ("one", "two"):
        Running(cast.helper, name).start()
    assert "2 live conversations" in Visitor(cast.ada).read(page)
    assert "live conversation" not in Visitor(cast.dan).read(page)


def test_a_flagged_plan_shows_until_somebody_keeps_it(cast):
    decision = decide(cast.ada)
    plans = [
        cast.ada.remember(text, kind="plan", caused_by=[decision["id"]])
        for text in ("Write the schema", "Order the disks")
    ]
    replace(cast.ada, decision)
    bob, page = Visitor(cast.bob), f"/memories/{plans[0]['id']}"
    assert bob.read("/scopes/project:billing").count("Its cause changed") == 2
    assert "rests on a decision that has changed" in bob.read(page)
    assert "2 changes" in bob.read("/review") and decision["text"] in bob.read("/review")
    assert "has changed" not in bob.do(page, "keep", version=1)
    assert "Nothing to review" in bob.do("/review", "keep", id=plans[1]["id"], version=1)
    assert "Its cause changed" not in bob.read("/scopes/project:billing")
