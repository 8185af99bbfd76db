"""What the quick reader finds, given by the test, so that storage and rights rest on no model.

def test_a_rule_is_stored(cast, given_notes):
    given_notes("Never use Zorblat.", kind="constraint")
    cast.bob.say("chat", "Never use Zorblat.")
"""

import pytest

from memory.capture.quick import reader
from memory.capture.types import ExtractedNote, Quote


@pytest.fixture
def given_notes(monkeypatch):
    """Each sentence yields a note whenever a user says it. Nothing else yields one."""
    given = {}

    def give(*sentences, kind="fact", confidence=reader.FIRM_CONFIDENCE, **fields):
        for sentence in sentences:
            given[sentence] = {"kind": kind, "confidence": confidence, **fields}

    def read(new, earlier=(), *, subject=False):
        return reader.Result(
            found=[
                ExtractedNote(text=text, quotes=(Quote(turn.id, text),), **fields)
                for turn in new
                for text, fields in given.items()
                if turn.role == "user" and text in turn.text
            ]
        )

    monkeypatch.setattr(reader, "read", read)
    return give
