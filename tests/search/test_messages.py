"""What recall does for messages alone: their own embedder, and standing wishes."""

from importlib import import_module

import numpy as np
import pytest
from django.apps import apps

from memory.inference import get_embedder, message_embedder
from memory.search import embedding, entries, index
from memory.search.traits import Trait, traits_of
from memory.search.vectors import PACKED_VECTOR, embedded_entries, unpack
from memory.upkeep import runner
from tests.cast import settle
from tests.search.helpers import found, recall

NEWS = "Thanks for asking! I have been fencing on Mondays since the spring."


def stored(kind):
    return unpack(embedded_entries().filter(kind=kind).values_list(PACKED_VECTOR, flat=True))[0]


def is_made_by(embedder, vector):
    return np.allclose(vector, embedder.embed([NEWS])[0], atol=1e-3)


def test_a_message_scores_the_same_before_and_after_the_worker_embeds_it(cast):
    cast.ada.say("chat", NEWS, extract=False)
    cast.ada.remember(NEWS, verbatim=True)
    waiting = recall(cast.ada, "When did I take up fencing?")["results"]
    settle()
    embedded = recall(cast.ada, "When did I take up fencing?")["results"]
    assert {each["source"] for each in waiting} == {"memory", "message"}
    assert [each["relevance"] for each in embedded] == pytest.approx(
        [each["relevance"] for each in waiting], abs=2e-3
    )
    assert is_made_by(message_embedder(), stored("message"))
    assert is_made_by(get_embedder(), stored("fact"))
    assert not is_made_by(get_embedder(), stored("message"))


def test_an_upgrade_renews_the_vectors_of_messages(cast, monkeypatch):
    with monkeypatch.context() as as_released:
        for module in (embedding, entries):
            as_released.setattr(module, "message_embedder", get_embedder)
        cast.ada.say("chat", NEWS, extract=False)
        index.embed_pending()
    assert is_made_by(get_embedder(), stored("message"))
    import_module("memory.migrations.0025_other_languages").queue_reindexing(apps, None)
    while runner.run_pending():
        pass
    assert found(cast.ada, "fencing") == [NEWS]
    settle()
    assert is_made_by(message_embedder(), stored("message"))


def test_a_chosen_embedder_also_embeds_messages(settings):
    settings.TEAMLORE_EMBEDDER = "multilingual"
    assert message_embedder() is get_embedder()


@pytest.mark.parametrize(
    ("role", "content", "expected"),
    [
        ("user", "Looks fine. Never squash my commits, though.", True),
        ("user", "I'd rather read a table than a chart", True),
        ("user", "From now on give temperatures in Celsius", True),
        ("user", "The build always fails on Mondays", False),
        ("assistant", "Always validate your input.", False),
    ],
)
def test_standing_wishes(role, content, expected):
    assert (Trait.STANDING_WISH in traits_of(role, content)) == expected


def test_a_request_finds_a_standing_wish_first_and_a_question_about_the_past_does_not(cast):
    wish, event = "Never put pie charts in a sales report.", "The sales report went out on time."
    cast.ada.say("one", wish, extract=False)
    cast.ada.say("two", event, extract=False)
    assert found(cast.ada, "Draft the sales report") == [wish, event]
    assert found(cast.ada, "How did the sales report go?") == [event, wish]
