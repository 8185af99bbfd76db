import pytest

from permissions.models import Scope
from tests.ask.helpers import ask, cited, ids, ledger_decision
from tests.cast import BILLING
from tests.language_model import Status

pytestmark = pytest.mark.django_db
QUESTION = "Tell me about Postgres"
TRUE = "The Ledger is stored in Postgres."


def sentences(*pairs):
    return {"sentences": [{"text": text, "sources": sources} for text, sources in pairs]}


def test_only_sentences_that_their_sources_support_are_kept(cast, language_model):
    new, old = ledger_decision(cast.bob, valid_until="2027-06-01")
    language_model.script(
        sentences(
            (f"{TRUE} The Ledger is very fast.", [1]),
            ("The Ledger is not stored in Postgres.", [1]),
            ("The Ledger has 12 replicas.", [1]),
            ("The Ledger was moved by Mallory.", [1]),
            ("We need transactional migrations.", []),
            ("We need transactional migrations.", [2]),
            ("We need transactional migrations.", [7]),
            ("It replaced running the Ledger on MySQL.", [2]),
        )
    )
    reply = ask(cast.dan, QUESTION)
    assert reply["answer"] == (
        f"{TRUE} It holds until 1 June 2027. [1] It replaced running the Ledger on MySQL. [2]"
    )
    assert (reply["prose"], cited(reply)) == (True, ids(new, old))


@pytest.mark.parametrize("step", [sentences(("The Ledger is gone.", [1])), Status(400), "nonsense"])
def test_a_failure_gives_the_plain_answer(cast, language_model, step):
    ledger_decision(cast.bob)
    language_model.script(step)
    assert ask(cast.dan, QUESTION) == ask(cast.dan, QUESTION, prose=False)
    assert language_model.requests


def test_past_the_cap_the_answer_is_plain(cast, language_model, settings):
    settings.TEAMLORE_LLM_DAILY_CALLS = 1
    ledger_decision(cast.bob)
    language_model.script(sentences((TRUE, [1])))
    assert [ask(cast.dan, QUESTION)["prose"] for _ in range(2)] == [True, False]
    assert len(language_model.requests) == 1


@pytest.mark.parametrize("way", ["restricted", "closed", "closed document", "asked in closed"])
def test_restricted_text_and_closed_projects_reach_no_model(cast, language_model, way):
    if way == "closed document":
        cast.ada.post("/documents", {"scope": BILLING, "title": "Storage", "text": TRUE})
    else:
        scope = "org" if way == "asked in closed" else BILLING
        cast.ada.remember(TRUE, scope=scope, restricted=way == "restricted")
    Scope.objects.filter(id=cast.billing.id).update(outside_models=way == "restricted")
    scopes = {"scopes": [BILLING, "org"]} if way == "asked in closed" else {}
    assert ask(cast.ada, QUESTION, **scopes)["answered"]
    assert language_model.requests == []
