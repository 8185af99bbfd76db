"""A sample request for every route, aimed at project:billing and the things in it.

The denial test and the hidden-record test are generated from this table, and fail for a route that
it lacks. `{name}` stands for an entry of `build_world`.
"""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.urls import URLResolver

from memory.models import Job, JobState
from teamlore.urls import api
from tests.cast import BILLING, settle

SECRET_WORD = "zanzibar"
EMPTY_EXPORT = b'{"format": "teamlore-export", "version": 1}\n{"type": "end"}\n'
# No worker runs in these tests, so nothing is sent.
WEBHOOK = {"scope": BILLING, "url": f"http://127.0.0.1/{SECRET_WORD}"}
SELECTED = {"versions": {"{task}": 1}}
MOVE = SELECTED | {"target": "project:annex"}
# Who may make a request, from the fewest rights up. A member is anyone in the organisation.
LADDER = ["member", "reader", "contributor", "writer", "admin"]


@dataclass
class Sample:
    path: str
    needs: str
    body: Any = None


SAMPLES = {
    "GET me": Sample("/me", "member"),
    "GET status": Sample("/status", "member"),
    "GET events": Sample("/events?limit=200", "member"),
    "GET projects": Sample("/projects", "member"),
    "POST projects": Sample("/projects", "member", {"slug": "fresh"}),
    "GET projects/<slug>": Sample("/projects/billing", "reader"),
    "PATCH projects/<slug>": Sample("/projects/billing", "admin", {"policy": "fast"}),
    "DELETE projects/<slug>": Sample("/projects/billing", "admin"),
    "GET scopes/<scope>": Sample(f"/scopes/{BILLING}", "reader"),
    "PATCH scopes/<scope>": Sample(f"/scopes/{BILLING}", "admin", {"outside_models": False}),
    "GET teams": Sample("/teams", "member"),
    "POST teams": Sample("/teams", "admin", {"slug": "fresh"}),
    "GET teams/<slug>": Sample("/teams/ops", "member"),
    "PATCH teams/<slug>": Sample("/teams/ops", "admin", {"members": ["person:eve"]}),
    "DELETE teams/<slug>": Sample("/teams/ops", "admin"),
    "GET people": Sample("/people", "member"),
    "POST people": Sample("/people", "admin", {"username": "fresh", "email": "fresh@acme.test"}),
    "GET people/<username>": Sample("/people/fay", "member"),
    "PATCH people/<username>": Sample("/people/fay", "admin", {"name": "Fay"}),
    "DELETE people/<username>": Sample("/people/fay", "admin"),
    "POST people/<username>/invite": Sample("/people/fay/invite", "admin"),
    "POST people/<username>/reset": Sample("/people/fay/reset", "admin"),
    "GET agents": Sample("/agents", "member"),
    "POST agents": Sample("/agents", "member", {"slug": "fresh"}),
    "GET agents/<slug>": Sample("/agents/triage", "member"),
    "PATCH agents/<slug>": Sample("/agents/triage", "admin", {"suspended": True}),
    "DELETE agents/<slug>": Sample("/agents/triage", "admin"),
    "POST agents/<slug>/revert": Sample(
        "/agents/triage/revert", "admin", {"since": "2020-01-01T00:00:00Z"}
    ),
    "GET tokens": Sample("/tokens", "member"),
    "POST tokens": Sample("/tokens", "admin", {"agent": "triage"}),
    "GET tokens/<id>": Sample("/tokens/{token}", "admin"),
    "PATCH tokens/<id>": Sample("/tokens/{token}", "admin", {"name": "renamed"}),
    "DELETE tokens/<id>": Sample("/tokens/{token}", "admin"),
    "POST tokens/<id>/rotate": Sample("/tokens/{token}/rotate", "admin"),
    "GET grants": Sample("/grants?limit=200", "member"),
    "POST grants": Sample(
        "/grants", "admin", {"principal": "person:eve", "role": "reader", "scope": BILLING}
    ),
    "GET grants/<id>": Sample("/grants/{grant}", "reader"),
    "PATCH grants/<id>": Sample("/grants/{grant}", "admin", {"role": "writer"}),
    "DELETE grants/<id>": Sample("/grants/{grant}", "admin"),
    "GET memories": Sample("/memories?status=active,proposed,archived,superseded", "member"),
    "POST memories": Sample("/memories", "contributor", {"scope": BILLING, "text": "A new fact"}),
    "POST memories/archive": Sample("/memories/archive", "writer", {"scope": BILLING}),
    "GET imported-files": Sample(f"/imported-files?scope={BILLING}", "reader"),
    "POST imported-files": Sample(
        "/imported-files",
        "contributor",
        {"scope": BILLING, "path": "AGENTS.md", "memories": [{"line": 1, "text": "Use tabs"}]},
    ),
    "POST erasures": Sample("/erasures", "admin", {"scope": BILLING}),
    "GET memories/<id>": Sample("/memories/{task}", "reader"),
    "PATCH memories/<id>": Sample("/memories/{task}", "writer", {"version": 1, "text": "Other"}),
    "DELETE memories/<id>": Sample("/memories/{task}", "writer"),
    "POST memories/<id>/restore": Sample("/memories/{archived}/restore", "writer"),
    "POST memories/<id>/approve": Sample("/memories/{proposal}/approve", "writer"),
    "POST memories/<id>/confirm": Sample("/memories/{task}/confirm", "writer"),
    "POST memories/<id>/review": Sample("/memories/{task}/review", "writer"),
    "POST memories/<id>/decline": Sample("/memories/{proposal}/decline", "writer"),
    "POST memories/<id>/resolve": Sample("/memories/{task}/resolve", "writer"),
    "POST memories/<id>/claim": Sample("/memories/{task}/claim", "writer", {"seconds": 60}),
    "POST memories/<id>/renew": Sample("/memories/{claimed}/renew", "admin"),
    "POST memories/<id>/release": Sample("/memories/{claimed}/release", "writer"),
    "GET tidyings": Sample("/tidyings", "member"),
    "POST tidyings/archive": Sample("/tidyings/archive", "writer", SELECTED),
    "POST tidyings/retag": Sample("/tidyings/retag", "writer", SELECTED | {"add": ["old"]}),
    "POST tidyings/move": Sample("/tidyings/move", "admin", MOVE),
    "POST tidyings/move/preview": Sample("/tidyings/move/preview", "admin", MOVE),
    "GET tidyings/<id>": Sample("/tidyings/{tidying}", "admin"),
    "POST tidyings/<id>/undo": Sample("/tidyings/{tidying}/undo", "admin"),
    "GET overview": Sample(f"/overview?scope={BILLING}", "reader"),
    "GET digest": Sample(f"/digest?scope={BILLING}", "reader"),
    "GET impact": Sample(f"/impact?scope={BILLING}", "admin"),
    "GET questions": Sample("/questions", "member"),
    "POST questions": Sample("/questions", "reader", {"scope": BILLING, "question": "Who pays?"}),
    "GET questions/<id>": Sample("/questions/{question}", "reader"),
    "DELETE questions/<id>": Sample("/questions/{question}", "writer"),
    "GET tasks": Sample("/tasks", "member"),
    "POST memories/<id>/settle": Sample(
        "/memories/{contested}/settle", "writer", {"keep": ["{contested}"]}
    ),
    "POST memories/<id>/unlink": Sample("/memories/{task}/unlink", "writer"),
    "POST recall": Sample(
        "/recall", "member", {"query": "When is the ledger audit or the launch?"}
    ),
    "POST ask": Sample("/ask", "member", {"question": "When is the ledger audit?"}),
    "POST notices": Sample("/notices", "member"),
    "GET paths": Sample(f"/paths?scope={BILLING}", "reader"),
    "POST context/files": Sample(
        "/context/files", "reader", {"scope": BILLING, "files": ["ledger/audit.py"]}
    ),
    "POST context/lesson": Sample(
        "/context/lesson", "reader", {"scope": BILLING, "output": "The ledger audit failed"}
    ),
    "GET code-references": Sample(
        f"/code-references?scope={BILLING}&repository={'a' * 64}", "writer"
    ),
    "POST code-references": Sample(
        "/code-references",
        "writer",
        {
            "scope": BILLING,
            "repository": "a" * 64,
            "commit": "b" * 40,
            "committed_at": "2020-01-01",
        },
    ),
    "POST check": Sample("/check", "member", {"action": "Move the ledger to MongoDB"}),
    "POST memories/<id>/erase": Sample("/memories/{task}/erase", "admin"),
    "POST memories/<id>/feedback": Sample(
        "/memories/{task}/feedback", "reader", {"signal": "useful"}
    ),
    "GET memories/<id>/history": Sample("/memories/{task}/history", "reader"),
    "GET memories/<id>/access": Sample("/memories/{task}/access", "reader"),
    "GET subjects": Sample(f"/subjects?scope={BILLING}", "admin"),
    "GET subjects/<path:id>": Sample(f"/subjects/pat?scope={BILLING}", "reader"),
    "DELETE subjects/<path:id>": Sample(f"/subjects/pat?scope={BILLING}", "admin"),
    "GET entities": Sample("/entities", "member"),
    "GET entities/<path:name>": Sample("/entities/Ledger", "reader"),
    "GET conversations": Sample("/conversations", "member"),
    "GET conversations/<path:key>": Sample("/conversations/{conversation}", "reader"),
    "DELETE conversations/<path:key>": Sample("/conversations/{conversation}", "admin"),
    "GET conversations/<path:key>/messages": Sample(
        "/conversations/{conversation}/messages", "reader"
    ),
    "POST conversations/<path:key>/flush": Sample("/conversations/{conversation}/flush", "reader"),
    "POST conversations/<path:key>/readings": Sample(
        "/conversations/{conversation}/readings", "admin"
    ),
    "POST readings/<id>": Sample("/readings/{reading}", "admin", {"answer": {"notes": []}}),
    "DELETE readings/<id>": Sample("/readings/{reading}", "admin"),
    "POST conversations/<path:key>/messages": Sample(
        "/conversations/fresh/messages",
        "contributor",
        {"scope": BILLING, "messages": [{"role": "user", "content": "Hello"}]},
    ),
    "POST context": Sample(
        "/context", "reader", {"scope": BILLING, "task": "Audit the ledger", "tier": 1}
    ),
    "POST compact": Sample("/compact", "member", {"messages": [], "budget": 100}),
    "GET traces": Sample("/traces", "member"),
    "GET traces/<id>": Sample("/traces/{trace}", "admin"),
    "GET cases": Sample("/cases", "member"),
    "POST cases": Sample(
        "/cases", "reader", {"scope": BILLING, "query": "Q", "expected": ["{task}"]}
    ),
    "GET cases/<id>": Sample("/cases/{case}", "reader"),
    "DELETE cases/<id>": Sample("/cases/{case}", "writer"),
    "GET export": Sample(f"/export?scope={BILLING}", "reader"),
    "POST import": Sample(f"/import?scope={BILLING}", "admin", EMPTY_EXPORT),
    "GET documents": Sample("/documents", "member"),
    "POST documents": Sample("/documents", "writer", {"scope": BILLING, "title": "T", "text": "T"}),
    "POST documents/upload": Sample(
        f"/documents/upload?scope={BILLING}&name=notes.txt", "writer", b"Notes"
    ),
    "POST documents/<id>/readings": Sample("/documents/{document}/readings", "writer"),
    "POST documents/<id>/remove": Sample("/documents/{document}/remove", "writer"),
    "GET documents/<id>": Sample("/documents/{document}", "reader"),
    "DELETE documents/<id>": Sample("/documents/{document}", "admin"),
    "GET llm": Sample("/llm", "admin"),
    "POST llm/retry": Sample("/llm/retry", "admin"),
    "GET jobs": Sample("/jobs", "member"),
    "POST jobs": Sample("/jobs", "admin", {"name": "reindex", "scope": BILLING}),
    "GET jobs/<id>": Sample("/jobs/{job}", "admin"),
    "POST jobs/<id>/retry": Sample("/jobs/{job}/retry", "admin"),
    "GET links": Sample("/links", "member"),
    "POST links": Sample("/links", "admin", {"source": BILLING, "target": "project:annex"}),
    "GET links/preview": Sample(f"/links/preview?source={BILLING}", "reader"),
    "GET links/<id>": Sample("/links/{link}", "reader"),
    "PATCH links/<id>": Sample("/links/{link}", "admin", {"kinds": ["rejection"]}),
    "DELETE links/<id>": Sample("/links/{link}", "admin"),
    "POST links/<id>/accept": Sample("/links/{link}/accept", "admin"),
    "GET links/<id>/preview": Sample("/links/{link}/preview", "admin"),
    "GET promotions": Sample("/promotions", "member"),
    "POST promotions": Sample("/promotions", "writer", {"memory": "{recurring}", "target": "org"}),
    "GET promotions/suggestions": Sample("/promotions/suggestions", "member"),
    "DELETE promotions/suggestions/<id>": Sample("/promotions/suggestions/{recurring}", "admin"),
    "GET promotions/<id>": Sample("/promotions/{promotion}", "reader"),
    "DELETE promotions/<id>": Sample("/promotions/{promotion}", "admin"),
    "POST promotions/<id>/release": Sample("/promotions/{promotion}/release", "admin"),
    "POST promotions/<id>/accept": Sample("/promotions/{promotion}/accept", "admin"),
    "GET webhooks": Sample("/webhooks", "member"),
    "POST webhooks": Sample("/webhooks", "admin", WEBHOOK),
    "GET webhooks/<id>": Sample("/webhooks/{webhook}", "admin"),
    "PATCH webhooks/<id>": Sample("/webhooks/{webhook}", "admin", {"events": ["memory.created"]}),
    "DELETE webhooks/<id>": Sample("/webhooks/{webhook}", "admin"),
    **{
        f"POST webhooks/<id>/{verb}": Sample(f"/webhooks/{{webhook}}/{verb}", "admin")
        for verb in ("rotate", "pause", "resume", "ping")
    },
    "GET webhooks/<id>/deliveries": Sample("/webhooks/{webhook}/deliveries", "admin"),
    **{
        f"POST webhooks/<id>/deliveries/<delivery>/{verb}": Sample(
            f"/webhooks/{{webhook}}/deliveries/{{delivery}}/{verb}", "admin"
        )
        for verb in ("redeliver", "skip")
    },
}


def build_world(cast):
    """Everything that the samples name. All of its text holds the secret word."""
    ada = cast.ada
    for name in ("bob", "cleo", "dan", "eve", "zed"):
        getattr(cast, name)
    ada.post("/people", {"username": "fay", "email": "fay@acme.test"})
    ada.post("/teams", {"slug": "ops"})
    task = ada.remember(f"Audit the {SECRET_WORD} ledger", kind="task", entities=["Ledger"])
    archived = ada.remember(f"The {SECRET_WORD} office has closed")
    tidying = ada.post("/tidyings/archive", {"versions": {archived["id"]: 1}})
    contested = ada.remember(f"{SECRET_WORD} launches in May", key="launch")
    cast.triage.remember(f"{SECRET_WORD} launches in June", key="launch")
    ada.remember(f"Never move the {SECRET_WORD} ledger to MongoDB", kind="rejection")
    ada.remember(f"Pat banks in {SECRET_WORD}", subject="pat")
    proposer = cast.agent("proposer", ada)
    ada.grant("agent:proposer", "contributor")
    said = ada.say("standup", f"Is the {SECRET_WORD} ledger late?", shared=True, extract=False)
    document = {"scope": BILLING, "title": SECRET_WORD, "text": f"The {SECRET_WORD} ledger"}
    miss = {"scope": BILLING, "query": SECRET_WORD, "expected": [task["id"]]}
    ada.say("retro", {"role": "assistant", "content": f"The {SECRET_WORD} run is done."})
    world = {
        "reading": ada.post("/conversations/retro/readings")["id"],
        "trace": ada.post("/recall", {"query": SECRET_WORD})["trace"],
        "case": ada.post("/cases", miss)["id"],
        "task": task["id"],
        "archived": archived["id"],
        "tidying": tidying["id"],
        "contested": contested["id"],
        "proposal": proposer.remember(f"{SECRET_WORD} needs a second ledger")["id"],
        "conversation": said["conversation"],
        "document": ada.post("/documents", document | {"key": "notes"})["id"],
        "token": ada.post("/tokens", {"agent": "triage"})["id"],
        "grant": ada.grant("team:ops", "reader")["id"],
    }
    world["claimed"] = ada.remember(f"Count the {SECRET_WORD} stock", kind="task")["id"]
    world["claim"] = ada.post(f"/memories/{world['claimed']}/claim")["id"]
    ada.post(f"/memories/{world['claimed']}/renew", {"seconds": 86_400, "note": SECRET_WORD})
    world["question"] = ada.post("/questions", {"scope": BILLING, "question": SECRET_WORD})["id"]
    world |= _federation(ada)
    world["webhook"] = ada.post("/webhooks", WEBHOOK)["id"]
    world["delivery"] = ada.post(f"/webhooks/{world['webhook']}/ping")["id"]
    settle()
    Job.objects.filter(id=world["job"]).update(state=JobState.FAILED)
    return world


def _federation(ada):
    """Only Ada is in annex, which offers billing a link and shares one of its rules."""
    ada.post("/projects", {"slug": "annex"})
    rule = {"text": f"Sign each {SECRET_WORD} invoice", "kind": "constraint"}
    ada.remember(scope="project:annex", **rule)
    asked = {"memory": ada.remember(f"{SECRET_WORD} pays in euros")["id"], "target": "org"}
    promotion = ada.post("/promotions", asked)["id"]
    ada.post(f"/promotions/{promotion}/release")
    return {
        "link": ada.post("/links", {"source": "project:annex", "target": BILLING})["id"],
        "recurring": ada.remember(**rule)["id"],
        "promotion": promotion,
        "job": ada.post("/jobs", {"name": "federate", "scope": BILLING})["id"],
    }


def all_routes(patterns=api, prefix=""):
    """Each as `METHOD route`, from the URL configuration."""
    for pattern in patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from all_routes(pattern.url_patterns, route)
            continue
        for method in ("get", "post", "put", "patch", "delete"):
            if hasattr(pattern.callback.view_class, method):
                yield f"{method.upper()} {route}"


def send(caller, route, world):
    sample = SAMPLES[route]
    path, body = sample.path, json.dumps(sample.body, default=str)
    for name, value in world.items():
        path, body = path.replace(f"{{{name}}}", value), body.replace(f"{{{name}}}", value)
    body = sample.body if isinstance(sample.body, bytes) else json.loads(body)
    return caller.send(route.split()[0], path, body)


def content_of(response):
    return response.getvalue().decode()


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
