"""Generated for every page and every action."""

import re
import uuid

import pytest

from dashboard import urls
from permissions.models import Event
from tests.access.routes import undone
from tests.cast import BILLING, SEARCH
from tests.dashboard import site
from tests.dashboard.site import ACTIONS, LADDER, PAGES, SECRET_WORD
from tests.dashboard.visitors import Visitor, words
from tests.server import CHECKOUT

pytestmark = pytest.mark.django_db
RUNGS = dict(zip(LADDER, ["eve", "dan", "cleo", "bob", "ada"], strict=True))


@pytest.fixture(scope="module")
def browsers(furnished):
    cast, _ = furnished
    return {name: Visitor(getattr(cast, name)).client for name in [*RUNGS.values(), "zed"]}


def text_of(response):
    return response.getvalue().decode()


def test_the_tables_cover_every_page_and_action():
    assert {route.name for route in urls.pages} == set(PAGES)
    assert set(site.declared_actions()) == set(ACTIONS)


@pytest.mark.parametrize("name", PAGES)
def test_a_page_opens_only_for_those_who_may_see_it(name, furnished, browsers):
    address, needs = site.address(name, furnished[1]), PAGES[name][1]
    for method in (Visitor().client.get, Visitor().client.post):
        assert method(address).url.startswith("/accounts/login/?next=")
    opened = browsers[RUNGS[needs]].get(address)
    assert opened.status_code == 200
    assert "default-src 'self'" in opened["Content-Security-Policy"]
    assert "no-store" in opened["Cache-Control"]
    if needs != "member":
        assert browsers[RUNGS[LADDER[LADDER.index(needs) - 1]]].get(address).status_code in (
            403,
            404,
        )
    for outsider in ("eve", "zed"):
        response = browsers[outsider].get(address)
        assert response.status_code in (200, 403, 404)
        assert SECRET_WORD not in text_of(response).lower()
    as_admin = browsers["ada"].get(address)
    assert as_admin.status_code == 200
    buttons = set(re.findall(r'name="do" value="([^"]*)"', text_of(as_admin)))
    # The document's entries send theirs to the entry's own address.
    offered = (name, "entry") if name == "scope" else (name,)
    assert buttons <= {
        action.split(".")[1] for action in ACTIONS if action.split(".")[0] in offered
    }


@pytest.mark.parametrize("name", [name for name, (address, _) in PAGES.items() if "{" in address])
def test_hidden_and_absent_look_alike(name, furnished, browsers):
    world = furnished[1]
    worlds = [world, dict.fromkeys(world, uuid.uuid4()), dict.fromkeys(world, "no-such-id")]
    replies = [browsers["eve"].get(site.address(name, one)) for one in worlds]
    assert {reply.status_code for reply in replies} == {404}
    assert len({re.sub(r'value="\w{64}"', "", reply.text) for reply in replies}) == 1


@pytest.mark.parametrize("action", ACTIONS)
def test_an_action_is_refused_below_its_role_and_works_at_it(action, furnished, browsers):
    cast, world = furnished
    address, fields = site.request_for(action, world)
    needs = ACTIONS[action][0]
    log = Event.objects.filter(organisation=cast.organisation)
    before = log.count()
    with undone():
        assert SECRET_WORD not in browsers["zed"].post(address, fields).text
    rung = LADDER.index(needs) if needs else len(LADDER)
    for role in {LADDER[0], LADDER[rung - 1]} if rung else ():
        refused = browsers[RUNGS[role]].post(address, fields)
        assert refused.status_code in (400, 403, 404, 409), role
        assert role != "member" or SECRET_WORD not in refused.text
    assert log.count() == before
    if needs:
        # A browser of its own, since an action may end the session.
        done = Visitor(getattr(cast, RUNGS[needs])).client.post(address, fields, follow=True)
        assert done.status_code == 200, words(done)[-600:]


def test_every_action_has_a_button_and_every_button_an_action():
    templates = " ".join(path.read_text() for path in (CHECKOUT / "templates").rglob("*.html"))
    named = re.findall(r'\{% button "(\w+)"|name="do" value="(\w+)"|form=forms\.(\w+)', templates)
    assert {"".join(names) for names in named} == {action.split(".")[1] for action in ACTIONS}


def test_records_that_a_reader_cannot_see_change_none_of_their_pages(furnished, browsers):
    cast, world = furnished

    def look():
        # The count of pending work is the one thing that may give a hidden write away.
        addresses = {name: site.address(name, world) for name in PAGES if name != "jobs"}
        pages = {name: text_of(browsers["dan"].get(address)) for name, address in addresses.items()}
        return {
            name: re.sub(r'value="\w{64}"|<time.*?</time>', "", page)
            for name, page in pages.items()
        }

    before = look()
    relation = {"subject": "Ledger", "predicate": "hides", "object": "Vault"}
    hidden = {
        "relation": relation,
        "caused_by": [world["task"]],
        "occurred_at": "2020-01-01T00:00:00Z",
    }
    secret = cast.ada.remember("The ledger hides a vault", restricted=True, **hidden)
    cast.ada.post(f"/memories/{secret['id']}/feedback", {"signal": "useful"})
    cast.ada.post("/cases", {"scope": BILLING, "query": "Which vault?", "expected": [secret["id"]]})
    cast.cleo.remember("Drop the ledger", supersedes=[world["task"]], **hidden)
    cast.eve.remember("Search the ledger", scope=SEARCH, relation=relation)
    cast.bob.say("private", "The ledger is late", extract=False)
    cast.bob.post("/check", {"action": "Move the ledger"})
    after = look()
    assert [name for name in before if before[name] != after[name]] == []


def test_a_form_needs_its_csrf_token(furnished):
    cast, world = furnished
    visitor = Visitor(cast.ada)
    visitor.client.handler.enforce_csrf_checks = True
    assert "has expired" in visitor.do(site.address("memory", world), "archive", status=403)
