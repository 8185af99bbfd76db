"""A context call is a read, so a lock costs it only its checkpoint."""

from lorecore import long_work
from memory.context import pressure
from tests.context.helpers import context
from tests.database import locked

RULE = "Never use Zorblat."


def test_a_context_is_served_while_an_erasure_holds_its_scopes(
    transactional_db, cast, given_notes, monkeypatch
):
    monkeypatch.setattr(long_work, "BRIEF_LOCK_WAIT", "1ms")
    monkeypatch.setattr(pressure, "LOCK_WAIT", "1ms")
    given_notes(RULE, kind="constraint")
    cast.ada.remember("Never write to production.", kind="constraint")
    cast.ada.say("chat", RULE)
    asked = {"conversation": "chat", "window": {"used": 90, "size": 100}}
    with locked(cast.billing):
        with locked(cast.ada.actor.own_scope):
            reply = context(cast.ada, "Port the ledger", **asked)
        assert "Never write to production." in reply["text"]
        assert reply["checkpoint"] is None
        assert reply["advice"].endswith("No checkpoint could be saved this time.")
        monkeypatch.setattr(pressure, "LOCK_WAIT", "600s")
        assert context(cast.ada, "Port the ledger", window=asked["window"])["checkpoint"]
