"""The pages say which reader wrote a memory, and which conversations wait for the careful one."""

from tests.capture.answers import answer, lease, note
from tests.cast import BILLING
from tests.dashboard.visitors import Visitor

WAITS = "Waits for the careful reader"


def test_a_conversation_waits_until_it_is_read_and_its_memory_names_the_reader(cast):
    conversation = cast.helper.say("monday", "why is the changelog wrapped?")["conversation"]
    cast.helper.say("tuesday", "thanks", extract=False)
    bob, listing = Visitor(cast.bob), f"/scopes/{BILLING}/conversations"
    assert bob.read(listing).count(WAITS) == 1
    assert "tuesday" not in bob.read(f"{listing}?waiting=1")
    assert WAITS in bob.read(f"/conversations/{conversation}")
    assert "careful reader" not in Visitor(cast.ada).read(listing)

    rule = note("Do not wrap the changelog.", (0, "changelog wrapped"))
    (memory,) = answer(cast.helper, lease(cast.helper, "monday"), rule, reader="codex")["added"]
    assert WAITS not in bob.read(listing)
    assert "The careful reader (codex)" in bob.read(f"/memories/{memory['id']}")
    assert "Careful reader" in bob.read(f"/conversations/{conversation}")
