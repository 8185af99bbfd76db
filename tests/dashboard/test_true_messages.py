"""The pages about memories, calls, conversations and jobs say what is so."""

import re
from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from dashboard import diffs, hints, job_text, markup
from memory.background import BACKGROUND_TASKS
from memory.models import Case, DocumentCitation, Job, Memory, Message
from memory.write.drafts import Draft, Origin, Passage
from memory.write.remember import remember
from permissions.models import Scope
from tests.cast import BILLING, settle
from tests.dashboard.visitors import Visitor, words
from tests.server import CHECKOUT

PROJECT = f"/scopes/{BILLING}"
LONG_AGO = (timezone.now() - timedelta(days=900)).isoformat()


def run(cast, name):
    address = Visitor(cast.ada).post("/jobs", do="start", name=name, scope=BILLING).request
    settle()
    return address["PATH_INFO"]


def test_a_writer_shares_what_they_restricted_with_the_projects_members(cast):
    dan, eve = cast.dan.actor.label, cast.eve.actor.label
    bob = Visitor(cast.bob)
    bob.do(PROJECT, "add", text="The offer is 40 thousand", kind="fact", restricted="on")
    path = f"/memories/{Memory.objects.get().id}"
    assert f"{dan} is now a reader" in bob.do(path, "share", principal=dan, role="reader")
    assert cast.dan.texts() == ["The offer is 40 thousand"]
    assert "only an admin" in bob.do(path, "share", principal=eve, role="reader", status=403)
    grant = next(key for one, key in bob.get(path).context["readers"] if one.principal == dan)
    assert "no longer shared" in bob.do(path, "unshare", id=grant)
    assert cast.dan.texts() == []


def test_a_writer_does_not_share_what_is_open_or_anothers_or_restricted_by_another(cast):
    his, hers, still_open = cast.bob.remember("A"), cast.ada.remember("B"), cast.bob.remember("C")
    cast.ada.patch(f"/memories/{his['id']}", {"version": 1, "restricted": True})
    cast.bob.patch(f"/memories/{hers['id']}", {"version": 1, "restricted": True})
    for memory in (his, hers, still_open):
        cast.bob.grant(cast.dan.actor.label, "reader", memory=memory["id"], status=403)


def test_a_message_gives_the_state_that_resulted(cast):
    ada, dan = Visitor(cast.ada), cast.dan.actor.label
    for fields, said in (
        ({"restricted": True}, "only agents that can read it"),
        ({"paths": ["*.sql"]}, "when they work on its files"),
        ({"valid_until": LONG_AGO}, "agents do not get it"),
    ):
        assert said in ada.do(cast.ada.remember(said, **fields)["url"], "pin", version=1)
    proposal = cast.cleo.remember("Not approved yet")
    assert "cannot see it yet" in ada.do(proposal["url"], "share", principal=dan, role="reader")
    cast.dan.read(proposal, status=404)
    ada.do(proposal["url"], "decline")
    assert "Restored. Agents get it once a writer approves" in ada.do(proposal["url"], "restore")
    memory = cast.bob.remember("Open to all")
    grant = cast.ada.grant(dan, "writer", memory=memory["id"])
    assert f"{dan} can still see it" in ada.do(memory["url"], "unshare", id=grant["id"])
    assert "Restricted to you and person:bob." in ada.do(memory["url"], "restrict", version=1)


def test_rewritten_words_are_signed_by_whoever_wrote_them(cast):
    memory = cast.ada.remember("Refunds take five days")
    path, dan = f"/memories/{memory['id']}", Visitor(cast.dan)
    cast.bob.patch(path, {"version": 1, "pinned": True})
    assert "first written" not in dan.read(PROJECT)
    cast.bob.patch(path, {"version": 2, "text": "Refunds take nine days"})
    cast.ada.patch(path, {"version": 3, "pinned": False})
    for address in (PROJECT, path, f"{path}/entry", f"{PROJECT}/timeline", "/tidy"):
        assert re.search(r"bob ?, first written by person ada", dan.read(address)), address
    assert "rewritten since by bob" in cast.dan.post("/ask", {"question": "Refunds"})["answer"]
    added = dan.read("/activity").partition("ada added a memory")[2]
    assert re.search(r"nine days Since rewritten by person bob", added)
    cast.bob.patch(path, {"version": 4, "text": "Refunds take five days"})
    assert "first written" not in dan.read(PROJECT)


def test_a_miss_is_rerun_with_the_budget_that_missed_it(cast):
    wanted = cast.ada.remember("Refunds are approved by the finance desk.")
    for number in range(30):
        cast.ada.remember(f"Never ship release {number} without its checklist.", kind="constraint")
    asked = {"scope": BILLING, "task": "Who approves refunds?", "budget": 60}
    context = cast.ada.post("/context", asked)
    assert wanted["id"] not in [row["id"] for row in context["admitted"]]
    ada, fields = Visitor(cast.ada), {"query": asked["task"], "expected": wanted["id"]}
    ada.do(f"/traces/{context['trace']}", "miss", scope=BILLING, **fields)
    page = ada.do(f"{PROJECT}/cases", "rerun")
    assert "0 of 1 now find all" in page
    assert f"60 tokens holds 0% of what it should Missing {wanted['text']}" in page
    Case.objects.update(budget=4_000)
    assert "1 of 1 now find all" in ada.do(f"{PROJECT}/cases", "rerun")


def test_a_second_find_keeps_the_ticks_that_the_person_may_see(cast):
    ticked, hidden = (
        cast.ada.remember("The dog is Biscuit"),
        cast.bob.remember("Hush", restricted=True),
    )
    trace = cast.ada.post("/recall", {"query": "taxes"})["trace"]
    address = f"/traces/{trace}?find=taxes&expected={ticked['id']}&expected={hidden['id']}"
    page = Visitor(cast.ada).get(address).text
    assert re.findall(r'value="([^"]*)" form="miss-form" checked', page) == [ticked["id"]]


def test_a_documents_hit_shows_its_passage_and_its_title(cast):
    passage = "The ledger is rolled back with the undo script."
    cast.ada.post("/documents", {"scope": BILLING, "title": "Runbook", "text": passage})
    ada = Visitor(cast.ada)
    for call in ("context", "recall"):
        fields = {"text": "ledger undo script", "scope": BILLING, "budget": 2_000}
        played = ada.post("/playground", do="run", call=call, **fields)
        trace = re.search(r'href="(/traces/[^"]+)"', played.text)[1]
        assert f"{passage} Runbook" in ada.read(trace)
    assert f"{passage} Runbook" in words(played)
    assert "None" not in words(played)


def test_conversations_are_listed_by_their_first_line_and_filtered(cast):
    greeting = {"role": "assistant", "content": "Hello"}
    cast.ada.say("a" * 40, greeting, "Fix the ledger\nand more", shared=True, extract=False)
    cast.ada.say("b" * 40, "Note: the offer is zanzibar.", shared=True, extract=False)
    origin = Origin(passages=[Passage(Message.objects.get(content__contains="offer").id, 6, 28)])
    draft = Draft(scope=BILLING, text="An offer", restricted=True, origin=origin)
    remember(actor=cast.ada.actor, draft=draft)

    def titles(caller, query=""):
        page = Visitor(caller).get(f"{PROJECT}/conversations?{query}")
        return sorted(title for _, title in page.context["conversations"])

    assert titles(cast.bob) == ["Fix the ledger", "Note: " + "█" * 22]
    assert titles(cast.bob, "words=MORE") == ["Fix the ledger"]
    assert titles(cast.bob, "words=zanzibar") == titles(cast.bob, "who=person:bob") == []
    assert titles(cast.ada, "words=zanzibar") == ["Note: the offer is zanzibar."]


def test_erasing_a_document_first_lists_the_memories_that_go_with_it(cast):
    document = cast.ada.post("/documents", {"scope": BILLING, "title": "Runbook", "text": "Undo."})
    origin = Origin(provenance={"via": "document"})
    note = remember(
        actor=cast.ada.actor, draft=Draft(scope=BILLING, text="Use undo", origin=origin)
    )
    DocumentCitation.objects.create(memory=note.memory, document_id=document["id"], start=0, end=5)
    ada, path = Visitor(cast.ada), f"/documents/{document['id']}"
    assert "Use undo" in ada.do(path, "erase")
    assert cast.ada.texts() == ["Use undo"]
    ada.agree(path, "erase")
    assert cast.ada.texts() == []


def test_decay_says_why_and_links_to_every_memory(cast):
    faded = [{"scope": BILLING, "text": f"Lunch {n}", "occurred_at": LONG_AGO} for n in range(55)]
    cast.ada.post("/memories", faded)
    ada, job = Visitor(cast.ada), run(cast, "decay")
    first, rest = ada.read(job), ada.read(f"{job}?list=archived&page=2")
    assert "Archived 55 They had gone unused" in first
    assert len(set(re.findall(r"Lunch (\d+)", first + rest))) == 55


def test_summarize_links_to_what_it_wrote(cast):
    cast.ada.remember("Invoices go out on the first.")
    cast.ada.remember("The ledger closes at midnight.")
    said = ["We moved the ledger to a new server today.", "The old server is switched off now."]
    talk = cast.ada.say("chat", *said, shared=True, extract=False)["conversation"]
    page = Visitor(cast.ada).get(run(cast, "summarize")).text
    written = Memory.objects.filter(job="summarize")
    assert {one.provenance["form"] for one in written} == {"episode", "recap"}
    assert all(f'href="/memories/{one.id}"' in page for one in written)
    assert f'href="/conversations/{talk}">{said[0]}' in page


def test_a_decay_run_that_would_erase_is_a_report_first(cast):
    memory = cast.ada.remember("Long gone")
    Memory.objects.update(status="archived", updated_at=LONG_AGO)
    Scope.objects.filter(id=cast.billing.id).update(retention_days=30)
    ada, job = Visitor(cast.ada), run(cast, "decay")
    assert re.search("Erased, if it is run for real 1 .* Long gone", ada.read(job))
    assert (cast.ada.read(memory)["status"], Job.objects.get().dry_run) == ("archived", True)
    ada.do(job, "run_for_real")
    settle()
    assert cast.ada.read(memory)["status"] == "erased"


def test_every_job_and_every_named_hint_is_explained():
    assert job_text.JOBS.keys() == settings.UPKEEP_JOBS.keys()
    assert job_text.WAITING.keys() == BACKGROUND_TASKS.keys()
    templates = " ".join(path.read_text() for path in (CHECKOUT / "templates").rglob("*.html"))
    assert set(re.findall(r'\{% hint "(\w+)"', templates)) <= hints.STATES.keys()
    flags = (CHECKOUT / "templates/memories/flags.html").read_text()
    assert flags.count('class="badge') == flags.count("{% hint ")


@pytest.mark.parametrize(
    ("before", "after"), [(1.0, 0.5), (0.25, 0.5), ("2031-01-01", "2031-02-01"), ("v1.2", "v1.3")]
)
def test_a_number_changes_whole_in_a_difference(before, after):
    (change,) = diffs.changes({"value": before}, {"value": after})
    assert change.html == f"<del>{before}</del><ins>{after}</ins>"


def test_text_of_very_many_brackets_is_not_parsed():
    text = "[" * 100_000
    assert markup.as_html(f"{text}<b>") == f'<p class="verbatim">{text}&lt;b&gt;</p>'


def test_activity_tells_a_proposal_from_a_memory_and_gives_times_in_words(cast):
    cast.cleo.remember("Drop the ledger.")
    task = cast.ada.remember("Count the stock.", kind="task")
    cast.triage.post(f"/memories/{task['id']}/claim")
    page = Visitor(cast.ada).read("/activity")
    assert "cleo proposed a memory" in page
    assert "ada added a memory" in page
    assert re.search(r"until: \d+ \w{3} \d{4}, \d\d:\d\d ", page)


def test_a_line_shows_its_code_as_code_and_stays_text():
    assert markup.with_code("Run `a <b>` <i> ```c``` `") == (
        "Run <code>a &lt;b&gt;</code> &lt;i&gt; ```c``` `"
    )


def test_briefings_and_answers_mark_a_restricted_line_and_explain_the_mark(cast):
    cast.ada.remember("Buy Zorblat.", kind="decision", restricted=True)
    ada, mark = Visitor(cast.ada), hints.STATES["restricted"]
    assert ada.get(f"{PROJECT}/overview").text.count(mark) == 2
    assert mark in ada.get(f"{PROJECT}/digest").text
    assert mark in ada.get("/search?q=what changed today?").text.partition("</section>")[0]


def test_a_reader_pins_a_question_from_its_answer_and_is_not_told_to_tidy(cast):
    cast.ada.remember("What changed is the ledger.", kind="decision")
    dan, address = Visitor(cast.dan), "/search?q=What changed today?"
    page = dan.get(address)
    assert "Tick memories" not in words(page)
    assert "Tick memories" in Visitor(cast.bob).read(address)
    offered = page.context["forms"]["pin_question"].initial
    assert offered == {"question": "What changed today?", "scope": BILLING}
    assert "Pinned, for all who read" in dan.do(address, "pin_question", **offered)
    assert "What changed today?" in Visitor(cast.bob).read(f"{PROJECT}/overview")


def test_a_heading_that_has_gone_leads_back_to_the_overview(cast):
    cast.ada.remember("Use Postgres.", kind="decision")
    page = Visitor(cast.dan).read(f"{PROJECT}/overview?topic=Depots")
    assert "That heading is no longer in the overview." in page
    assert "Use Postgres." in page
