"""Each boost alone settles a tie, and all together lift nothing that is beside the point."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memory.models import Memory
from memory.search import index
from tests.cast import settle
from tests.search.helpers import found, recall

NOW = timezone.now()
PLAIN = {"occurred_at": NOW - timedelta(90), "confidence": 0.6}
BOOSTS = {
    "recent": {"occurred_at": NOW},
    "used": {"last_used_at": NOW},
    "frequent": {"use_count": 12},
    "entity": {"entities": ["Tally"], "entity_keys": ["tally"]},
    "confidence": {"confidence": 1.0},
}


def change(memory, **fields):
    Memory.objects.filter(id=memory["id"]).update(**fields)
    index.add_memories(Memory.objects.filter(id=memory["id"]))


@pytest.mark.parametrize("fusion", ["score", "rank"])
@pytest.mark.parametrize("boost", BOOSTS)
def test_each_boost_alone_reorders_a_tie(cast, boost, fusion):
    twins = [cast.ada.remember("Tally deploys at noon", verbatim=True) for _ in range(2)]
    for favoured, other in (twins, reversed(twins)):
        change(other, **PLAIN, last_used_at=None, use_count=0, entities=[], entity_keys=[])
        change(favoured, **PLAIN | BOOSTS[boost])
        [first] = recall(cast.ada, "when does Tally deploy?", limit=1, fusion=fusion)["results"]
        assert first["id"] == favoured["id"]
        assert boost in first["reasons"]


def test_no_boost_rescues_an_irrelevant_memory(cast):
    texts = ["Tally deploys at noon", "Tally has a blue logo", "The kettle is broken"]
    relevant, weak, unrelated = (cast.ada.remember(text) for text in texts)
    change(relevant, occurred_at=NOW - timedelta(3000), confidence=0.1)
    every_boost = {name: value for fields in BOOSTS.values() for name, value in fields.items()}
    change(weak, **every_boost)
    change(unrelated, **every_boost | {"entities": [], "entity_keys": []})
    settle()
    assert found(cast.ada, "when does Tally deploy?") == texts[:2]
