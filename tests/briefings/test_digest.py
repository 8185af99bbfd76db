import json
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.cast import BILLING
from tests.dashboard.visitors import Visitor
from tests.web_host import web_host
from tests.webhooks.receiver import Receiver

pytestmark = pytest.mark.django_db
DIGEST = f"/digest?scope={BILLING}"


def ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def outline(reply):
    return {
        one["heading"]: [entry["text"] for entry in one["entries"]] for one in reply["sections"]
    }


def test_it_tells_what_changed_and_what_waits(cast):
    ada = cast.ada
    ada.remember("Use queues.", kind="decision", occurred_at=ago(40))
    ada.remember("Use Postgres.", kind="decision")
    ada.remember("No MongoDB.", kind="rejection")
    ada.remember("Retries need a key.", kind="lesson")
    for kind, text in (("constraint", "Freeze deploys."), ("task", "Renew the certificate.")):
        old = ada.remember(text, kind=kind, occurred_at=ago(40))
        ada.post(f"/memories/{old['id']}/resolve")
    ada.remember("Launch in May.", key="launch", occurred_at=ago(50))
    cast.triage.remember("Launch in June.", key="launch", occurred_at=ago(49))
    cast.cleo.remember("Drop the ledger.", kind="decision")
    changed = {
        "Decided": ["Use Postgres."],
        "Turned down": ["No MongoDB."],
        "Lifted": ["Freeze deploys."],
        "Learnt": ["Retries need a key."],
        "Finished": ["Renew the certificate."],
    }
    disputed = ["Launch in June.", "Launch in May."]
    assert outline(cast.dan.get(DIGEST)) == changed | {"Needs review": disputed}
    assert outline(cast.bob.get(DIGEST))["Needs review"] == ["Drop the ledger.", *disputed]
    longer = outline(ada.get(f"{DIGEST}&period=the last 45 days"))
    assert longer["Decided"] == ["Use Postgres.", "Use queues."]
    assert outline(ada.get(f"{DIGEST}&until={ago(39)[:10]}"))["Decided"] == ["Use queues."]
    for page in ("overview", "digest"):
        assert "Lifted 1" in Visitor(cast.dan).read(f"/scopes/{BILLING}/{page}")


@pytest.mark.parametrize(
    "query",
    ["period=whenever", "period=today&since=2020-01-01", "since=2021-01-01&until=2020-01-01"],
)
def test_a_bad_period_is_refused_by_name(cast, query):
    assert cast.ada.get(f"{DIGEST}&{query}", status=400)["detail"].startswith(query[:5])


def test_the_page_says_what_is_wrong_with_its_dates(cast):
    page = Visitor(cast.ada).read(f"/scopes/{BILLING}/digest?since=2021-01-01&until=2020-01-01")
    assert "The start of the period is after its end." in page


@pytest.mark.parametrize("format", ["json", "slack"])
def test_the_weekly_webhook_has_only_what_every_reader_sees(cast, format):
    with web_host() as host:
        hook = Receiver(host, cast.ada, events=["digest.weekly"], format=format)

        def sent():
            cast.ada.post(f"{hook.route}/ping", {"report": "digest.weekly"})
            return json.dumps(hook.take())

        assert sent() == "[]"
        old = cast.ada.remember("Pay Zorblat.", kind="decision")
        cast.ada.remember("Use Postgres.", kind="decision", reason="Audits", supersedes=[old["id"]])
        cast.ada.patch(f"/memories/{old['id']}", {"version": 2, "restricted": True})
        cast.ada.remember("Pat owes Zorblat.", kind="decision", subject="pat")
        cast.cleo.remember("Sue Zorblat.", kind="decision")
        body = sent()
    assert all(words in body for words in ("Decided", "Use Postgres.", "Audits"))
    assert "Zorblat" not in body


def test_routine_lines_come_last_even_if_the_period_holds_only_one(cast):
    def decided(text, days, **fields):
        return {
            "scope": BILLING,
            "kind": "decision",
            "text": text,
            "occurred_at": ago(days),
        } | fields

    routine = [f"In service {name}, logging follows the shared template." for name in "abcdef"]
    older = [decided(text, 30) for text in routine[1:]]
    weighty = [decided("Depots open at five.", 2), decided("Use Postgres.", 3, reason="Audits")]
    cast.ada.post("/memories", [*older, decided(routine[0], 1), *weighty])
    expected = ["Use Postgres.", "Depots open at five.", routine[0]]
    assert outline(cast.dan.get(DIGEST)) == {"Decided": expected}
    (section,) = cast.dan.get(f"{DIGEST}&limit=2")["sections"]
    assert ([entry["text"] for entry in section["entries"]], section["total"]) == (expected[:2], 3)
