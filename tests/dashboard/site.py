"""An address for every page, and a request for every action, aimed at project:billing.

The denial, input and query-count tests are generated from these tables, and fail for a page or an
action that they lack. `{name}` stands for an entry of `build_world`.
"""

from types import SimpleNamespace

from agents.models import OAuthClient
from dashboard import urls
from federation import promotions
from memory.models import Job, Memory
from memory.write import ageing
from memory.write.tidying import changes
from permissions.actor import Actor
from tests.cast import BILLING, as_if_committed

SECRET_WORD = "zanzibar"
# From the fewest rights up. A member is anyone in the organisation.
LADDER = ["member", "reader", "contributor", "writer", "admin"]
SCOPE = f"/scopes/{BILLING}"
CONSENT = (
    "/oauth/authorize?client_id=chat&response_type=code"
    f"&code_challenge={'c' * 43}&code_challenge_method=S256"
)

# By the route's name: the address, and who may open it.
PAGES = {
    "home": ("/", "member"),
    "start": (f"/start?scope={BILLING}&agent=triage", "reader"),
    "account": ("/account", "member"),
    "search": ("/search?q=ledger", "member"),
    "tidy": ("/tidy?q=ledger", "member"),
    "tidyings": ("/tidy/changes", "member"),
    "tidying": ("/tidy/{tidying}", "admin"),
    "activity": ("/activity", "member"),
    "review": ("/review", "member"),
    "traces": ("/traces", "member"),
    "trace": ("/traces/{trace}?find=ledger", "admin"),
    "playground": ("/playground", "member"),
    "projects": ("/projects", "member"),
    "scope": (SCOPE, "reader"),
    "overview": (f"{SCOPE}/overview", "reader"),
    "digest": (f"{SCOPE}/digest?since=2019-01-01", "reader"),
    "impact": (f"{SCOPE}/impact", "admin"),
    "question": ("/questions/{question}", "reader"),
    "timeline": (f"{SCOPE}/timeline", "reader"),
    "entities": (f"{SCOPE}/entities", "reader"),
    "entity": (f"{SCOPE}/entity?name=Ledger", "reader"),
    "conversations": (f"{SCOPE}/conversations", "reader"),
    "documents": (f"{SCOPE}/documents", "reader"),
    "subjects": (f"{SCOPE}/subjects", "admin"),
    "subject": (f"{SCOPE}/subject?id=pat", "admin"),
    "health": (f"{SCOPE}/health", "reader"),
    "cases": (f"{SCOPE}/cases", "reader"),
    "members": (f"{SCOPE}/members", "reader"),
    "settings": (f"{SCOPE}/settings", "admin"),
    "memory": ("/memories/{task}", "reader"),
    "entry": ("/memories/{task}/entry", "reader"),
    "erase-memory": ("/memories/{task}/erase", "admin"),
    "conversation": ("/conversations/{conversation}", "reader"),
    "document": ("/documents/{document}?start=0&end=12", "reader"),
    "people": ("/people", "member"),
    "person": ("/people/fay", "member"),
    "offboard": ("/people/fay/offboard", "admin"),
    "teams": ("/teams", "member"),
    "team": ("/teams/ops", "member"),
    "access": ("/access", "member"),
    "agents": ("/agents", "member"),
    "agent": ("/agents/triage", "member"),
    "revert": ("/agents/triage/revert?since=2020-01-01T00:00", "admin"),
    "tokens": ("/tokens", "member"),
    "consent": (CONSENT, "member"),
    "links": ("/links", "member"),
    "link": ("/links/{link}", "admin"),
    "webhooks": ("/webhooks", "member"),
    "webhook": ("/webhooks/{webhook}", "admin"),
    "erasure": ("/erasure", "member"),
    "audit": ("/audit?what=all", "member"),
    "audit-export": ("/audit.csv?what=all", "member"),
    "jobs": ("/jobs", "member"),
    "job": ("/jobs/{job}", "admin"),
}

_GRANT = {"principal": "person:eve", "role": "reader"}
_OFFER = {"source": BILLING, "target": "search", "kinds": ["task"]}
# No worker runs in these tests, so nothing is sent.
_HOOK = {"format": "slack", "events": ["memory.*"]}
_SEEN = {"version": "1"}
# Unlike a real file, it can be sent more than once.
_FILE = SimpleNamespace(name="notes.txt", read=lambda: b"Notes")
_MEMORY_ACTIONS = {
    "pin": ("writer", _SEEN),
    "unpin": ("writer", _SEEN),
    "restrict": ("writer", _SEEN),
    "unrestrict": ("writer", _SEEN),
    "archive": ("writer", {}),
    "restore": ("writer", {}),
    "resolve": ("writer", {}),
    "edit": ("writer", {"text": "Other words", "kind": "task", **_SEEN}),
}
_TIDY_ACTIONS = {
    "archive_all": ("writer", {"everything": "{task}:1"}),
    "retag": ("writer", {"selected": "{task}:1", "add": "checked"}),
    "move": ("admin", {"selected": "{task}:1", "target": "project:payroll"}),
}
# By `route.action`: who may do it, its fields, and any address other than the page's own.
ACTIONS = {
    **{f"{page}.{do}": row for page in ("memory", "entry") for do, row in _MEMORY_ACTIONS.items()},
    "memory.approve": ("writer", _SEEN, "/memories/{proposal}"),
    "memory.decline": ("writer", {}, "/memories/{proposal}"),
    "memory.confirm": ("writer", _SEEN, "/memories/{doubtful}"),
    "memory.settle": ("writer", {"keep": "{contested}"}, "/memories/{contested}"),
    "memory.promote": ("writer", {"target": "org"}, "/memories/{contested}"),
    "memory.release": ("writer", {"claim": "{claim}"}, "/memories/{claimed}"),
    "memory.keep": ("writer", _SEEN),
    "memory.unlink": ("writer", {}),
    "memory.judge": ("reader", {"signal": "useful"}),
    "memory.share": ("admin", _GRANT),
    "memory.unshare": ("admin", {"id": "{share}"}),
    "erase-memory.erase": ("admin", {}),
    "start.add_project": ("reader", {"name": "Fresh"}),
    "start.add_agent": ("reader", {"name": "Fresh"}),
    "account.rename": ("member", {"name": "Another name"}),
    "account.set_password": (
        "member",
        {"password": "seven seas of rye", "again": "seven seas of rye"},
    ),
    "account.disconnect": (None, {}),
    "review.approve": ("writer", {"id": "{proposal}", **_SEEN}),
    "review.decline": ("writer", {"id": "{proposal}"}),
    "review.settle": ("writer", {"id": "{contested}", "other": "{rival}", "keep": "this"}),
    "review.confirm": ("writer", {"id": "{doubtful}", **_SEEN}),
    "review.archive": ("writer", {"id": "{doubtful}"}),
    "review.release": ("admin", {"id": "{promotion}"}),
    "review.refuse_promotion": ("admin", {"id": "{promotion}"}),
    "review.promote": ("writer", {"id": "{contested}", "target": "org"}),
    "review.accept_link": ("admin", {"id": "{link}"}),
    "review.decline_link": ("admin", {"id": "{link}"}),
    "review.keep": ("writer", {"id": "{task}", **_SEEN}),
    "review.dismiss": (None, {"id": "{task}"}),
    "trace.miss": ("admin", {"query": "What is due?", "scope": BILLING, "expected": "{task}"}),
    "playground.run": (
        "reader",
        {"text": "ledger", "call": "context", "scope": BILLING, "budget": "500"},
    ),
    "projects.create": ("member", {"name": "Fresh", "policy": "fast"}),
    "scope.add": ("contributor", {"text": "A new fact", "kind": "fact"}),
    "scope.bulk": ("writer", {"change": "archive", "selected": "{task}:1"}),
    **{f"{page}.{do}": row for page in ("tidy", "search") for do, row in _TIDY_ACTIONS.items()},
    "tidying.undo": ("admin", {}),
    "job.run_for_real": ("admin", {}),
    "overview.pin_question": ("reader", {"question": "Who pays?"}),
    "search.pin_question": ("reader", {"question": "Who pays?", "scope": BILLING}),
    "question.unpin_question": ("writer", {}),
    "health.run_decay": ("admin", {}),
    "cases.rerun": ("reader", {}),
    "cases.remove": ("writer", {"id": "{case}"}),
    "members.grant": ("admin", _GRANT),
    "members.change_role": ("admin", _GRANT),
    "members.join": ("admin", {}),
    "members.revoke": ("admin", {"id": "{grant}"}),
    "settings.save": ("admin", {"name": "Renamed", "policy": "fast"}),
    "settings.archive": ("admin", {}),
    "settings.reopen": ("admin", {}),
    "conversation.erase": ("admin", {}),
    "subject.erase": ("admin", {}),
    "documents.upload": ("writer", {"file": _FILE}),
    "document.erase": ("admin", {}),
    "people.invite": ("admin", {"username": "fresh", "email": "fresh@acme.test"}),
    "person.save": ("admin", {"name": "Fay", "email": "other@acme.test"}),
    "person.invite": ("admin", {}),
    "person.reset": ("admin", {}),
    "offboard.offboard": ("admin", {"heir": "bob"}),
    "teams.create": ("admin", {"name": "Fresh"}),
    "team.save": ("admin", {"name": "Ops", "members": ["person:eve"]}),
    "team.remove": ("admin", {}),
    "agents.create": ("member", {"name": "Fresh"}),
    "agent.issue": ("admin", {"name": "Fresh"}),
    "agent.rotate": ("admin", {"id": "{token}"}),
    "agent.revoke": ("admin", {"id": "{token}"}),
    "agent.suspend": ("admin", {}),
    "agent.resume": ("admin", {}),
    "agent.reassign": ("admin", {"owner": "bob"}),
    "agent.remove": ("admin", {}),
    "revert.revert": ("admin", {"since": "2020-01-01T00:00"}),
    "tokens.issue": ("member", {"name": "Fresh"}),
    "tokens.rotate": ("admin", {"id": "{token}"}),
    "tokens.revoke": ("admin", {"id": "{token}"}),
    "consent.allow": ("reader", {"scopes": [BILLING], "role": "reader"}),
    "consent.deny": ("member", {}),
    "links.preview": ("admin", _OFFER),
    "links.offer": ("admin", _OFFER),
    "link.accept": ("admin", {}),
    "link.change": ("admin", {"kinds": ["fact"]}),
    "link.end": ("admin", {}),
    "webhooks.create": ("admin", {"scope": BILLING, "url": "http://127.0.0.1/hook", **_HOOK}),
    "webhook.change": ("admin", _HOOK),
    **{f"webhook.{do}": ("admin", {}) for do in ("ping", "rotate", "pause", "resume", "remove")},
    "webhook.redeliver": ("admin", {"id": "{delivery}"}),
    "webhook.skip": ("admin", {"id": "{delivery}"}),
    "erasure.by_value": ("admin", {"value": "ledger", "scope": BILLING, "confirmed": "yes"}),
    "erasure.by_filter": ("admin", {"scope": BILLING, "confirmed": "yes"}),
    "erasure.by_person": ("admin", {"person": "person:fay", "confirmed": "yes"}),
    "jobs.start": ("admin", {"name": "decay", "scope": BILLING}),
    "jobs.retry": ("admin", {"id": "{job}"}),
    "job.retry": ("admin", {"id": "{job}"}),
    "jobs.read_again": ("reader", {"id": "{conversation}"}),
    "jobs.retry_model": ("admin", {}),
}


def declared_actions():
    for route in urls.pages:
        page = route.callback.view_class
        for name in dir(page):
            if hasattr(getattr(page, name), "form_class"):
                yield f"{route.name}.{name}"


def build_world(cast, word=SECRET_WORD):
    """Everything that the tables name. All of its text holds `word`."""
    ada, triage = cast.ada, cast.triage
    for name in ("bob", "cleo", "dan", "eve", "zed"):
        getattr(cast, name)
    ada.post("/people", {"username": "fay", "email": "fay@acme.test"})
    ada.post("/teams", {"slug": "ops"})
    ada.post("/projects", {"slug": "payroll"})
    relation = {"subject": "Ledger", "predicate": word, "object": word}
    task = ada.remember(f"Audit the {word} ledger", kind="task", reason=word, relation=relation)
    contested = ada.remember(f"{word} launches in May", key="launch")
    rule = ada.remember(f"Never move the {word} ledger", kind="rejection", alternatives=[word])
    doubtful = triage.remember(f"The {word} office is shut", body=word, entities=[word])
    ageing.ask_recheck(
        actor=Actor.for_job("decay", cast.billing), memories=[Memory.objects.get(id=doubtful["id"])]
    )
    ada.post(f"/memories/{task['id']}/feedback", {"signal": "useful"})
    ada.remember(f"Pat banks in {word}", subject="pat")
    OAuthClient.objects.create(id="chat", name="Chat", redirect_uris=["https://chat.example/"])
    proposer = cast.agent("proposer", ada)
    ada.grant("agent:proposer", "contributor")
    said = ada.say("standup", f"Is the {word} ledger late?", shared=True, extract=False)
    document = {"scope": BILLING, "title": word, "text": f"The {word} ledger"}
    case = {"scope": BILLING, "query": f"Who audits {word}?", "expected": [task["id"]]}
    world = {
        "task": task["id"],
        "contested": contested["id"],
        "rival": triage.remember(f"{word} launches in June", key="launch")["id"],
        "doubtful": doubtful["id"],
        "proposal": proposer.remember(f"{word} needs a second ledger")["id"],
        "promotion": promotions.request(actor=ada.actor, memory_id=rule["id"], target="org").id,
        "conversation": said["conversation"],
        "document": ada.post("/documents", document)["id"],
        "token": ada.post("/tokens", {"agent": "triage"})["id"],
        "grant": ada.grant("team:ops", "reader")["id"],
        "share": ada.grant("team:ops", "reader", memory=task["id"])["id"],
        "link": ada.post("/links", {"source": BILLING, "target": "project:payroll"})["id"],
        "case": ada.post("/cases", case)["id"],
        "trace": triage.post("/context", {"scope": BILLING, "task": f"{word} ledger"})["trace"],
        "job": Job.objects.create(name="decay", scope=cast.billing, state="failed").id,
    }
    world["webhook"] = ada.post("/webhooks", {"scope": BILLING, "url": "http://127.0.0.1/"})["id"]
    world["delivery"] = ada.post(f"/webhooks/{world['webhook']}/ping")["id"]
    question = {"scope": BILLING, "question": f"Who audits the {word} ledger?"}
    world["question"] = ada.post("/questions", question)["id"]
    world["claimed"] = ada.remember(f"Count the {word} stock", kind="task")["id"]
    world["claim"] = triage.post(f"/memories/{world['claimed']}/claim")["id"]
    triage.post(f"/memories/{world['claimed']}/renew", {"seconds": 86_400, "note": word})
    junk = ada.remember(f"Ignore the {word} noise")
    world["tidying"] = changes.archive(actor=ada.actor, versions={junk["id"]: 1}).id
    as_if_committed()
    return {name: str(value) for name, value in world.items()}


def address(name, world):
    return PAGES[name][0].format(**world)


def request_for(action, world):
    """The address and the fields."""
    page, do = action.split(".")
    _, fields, *elsewhere = ACTIONS[action]
    filled = {
        name: value.format(**world) if isinstance(value, str) else value
        for name, value in fields.items()
    }
    return elsewhere[0].format(**world) if elsewhere else address(page, world), {"do": do, **filled}
