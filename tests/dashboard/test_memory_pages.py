"""Reading and correcting memory."""

import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from memory.models import Memory, Message, Trace
from memory.write import ageing
from memory.write.drafts import Draft, Origin, Passage
from memory.write.remember import remember
from permissions.actor import Actor
from tests.cast import BILLING, SEARCH, settle
from tests.dashboard.visitors import Visitor, words

PROJECT = f"/scopes/{BILLING}"


def form_data(visitor, path):
    """What a browser would send for the edit form as it is drawn."""
    page = visitor.get(path)
    form = page.context["forms"]["edit"]
    shown = form.as_shown(Memory.objects.get(id=path.split("/")[2]))
    hidden = re.findall(r'type="hidden" name="(initial-\w+)"(?: value="([^"]*)")?', page.text)
    first = {name: html.unescape(value) for name, value in hidden}
    return {**shown, **first, "version": form["version"].value()}


def days_ago(days):
    return (timezone.now() - timedelta(days=days)).isoformat()


def test_a_project_reads_in_order_and_shows_only_what_the_reader_may_see(cast):
    for kind in ("skill", "fact", "task", "question", "decision", "rejection"):
        cast.ada.remember(f"One {kind} here.", kind=kind)
    cast.ada.remember("For Ada alone.", restricted=True)
    cast.cleo.remember("Not approved yet.")
    page = Visitor(cast.dan).read(PROJECT)
    order = ["rejection", "decision", "question", "task", "fact", "skill"]
    assert re.findall(r"One (\w+) here", page) == order
    assert "Current 6 Proposed 0" in page
    assert "Ada alone" not in page
    assert "Add a memory" not in page
    assert "Not approved yet." in Visitor(cast.bob).read(f"{PROJECT}?status=proposed")


def test_a_long_section_is_cut_and_paged_with_pins_first(cast):
    cast.ada.remember("Note pinned", pinned=True, occurred_at=days_ago(9))
    cast.ada.post("/memories", [{"scope": BILLING, "text": f"Note {n}"} for n in range(60)])
    ada = Visitor(cast.ada)
    outline = ada.read(PROJECT)
    assert (re.findall(r"Note (\w+)", outline)[0], "All 61 facts" in outline) == ("pinned", True)
    pages = [ada.read(f"{PROJECT}?section=fact&page={number}") for number in (1, 2)]
    notes = [note for page in pages for note in re.findall(r"Note (\w+)", page)]
    assert len(notes) == len(set(notes)) == 61


def test_a_refused_form_keeps_what_was_typed(cast):
    cleo = Visitor(cast.cleo)
    typed = {"text": "A <long> thought", "kind": "decision", "restricted": "on"}
    refused = cleo.post(PROJECT, do="add", status=403, **typed)
    assert "needs the writer role" in words(refused)
    assert "A &lt;long&gt; thought</textarea>" in refused.text
    # Even when the form itself is gone.
    cast.ada.delete("/projects/billing")
    assert "You typed: A <long> thought" in cleo.do(PROJECT, "add", status=409, **typed)


def test_an_edit_changes_only_what_was_changed(cast):
    fields = {"entities": ["Smith, Jones & Co"], "due_at": "2031-01-01T10:00:30Z", "body": "a\nb "}
    memory = cast.ada.remember("Call the auditors", kind="task", metadata={"a": 1}, **fields)
    bob, path = Visitor(cast.bob), f"/memories/{memory['id']}"
    data = form_data(bob, path) | {"text": "Call them\r\ntoday", "tags": "money, audit"}
    cast.ada.patch(path, {"version": 1, "pinned": True})
    assert "Saved." in bob.do(path, "edit", **data)
    edited = cast.ada.read(memory)
    assert (edited["text"], edited["tags"]) == ("Call them\ntoday", ["money", "audit"])
    assert {name: edited[name] for name in (*fields, "metadata")} == fields | {"metadata": {"a": 1}}


def test_an_edit_takes_a_far_end_date_and_keeps_a_comma_in_a_name(cast):
    fields = {"entities": ["Acme, Inc."], "valid_until": "9998-12-31T00:00:00Z"}
    memory = cast.ada.remember("The contract has no end", **fields)
    bob, path = Visitor(cast.bob), f"/memories/{memory['id']}"
    bob.do(path, "edit", **form_data(bob, path) | {"entities": "Acme, Inc.\r\nLedger"})
    assert cast.ada.read(memory)["entities"] == ["Acme, Inc.", "Ledger"]


def test_saving_after_a_clash_keeps_the_other_persons_other_changes(cast):
    memory = cast.ada.remember("Refunds take five days")
    bob, path = Visitor(cast.bob), f"/memories/{memory['id']}"
    data = form_data(bob, path) | {"text": "Refunds take three days"}
    cast.ada.patch(path, {"version": 1, "text": "Refunds take nine days", "reason": "The bank"})
    clash = bob.post(path, do="edit", status=409, **data)
    assert "<del>nine </del><ins>three </ins>" in clash.text
    bob.do(path, "edit", **clash.context["forms"]["edit"].data)
    saved = cast.ada.read(memory)
    assert (saved["text"], saved["reason"]) == ("Refunds take three days", "The bank")


def test_times_are_typed_and_shown_in_the_browsers_zone(cast):
    memory = cast.ada.remember("File the return", kind="task")
    ada, path = Visitor(cast.ada), f"/memories/{memory['id']}"
    ada.client.cookies["zone"] = "Asia/Tokyo"
    page = ada.do(path, "edit", **form_data(ada, path) | {"due_at": "2031-03-01T00:30"})
    assert cast.ada.read(memory)["due_at"] == "2031-02-28T15:30:00Z"
    assert "Due 1 Mar 2031" in page


def test_a_bulk_change_says_what_it_could_not_do(cast):
    first, second = cast.ada.remember("One"), cast.ada.remember("Two")
    cast.ada.patch(f"/memories/{second['id']}", {"version": 1, "text": "Three"})
    selected = [f"{memory['id']}:1" for memory in (first, second)]
    page = Visitor(cast.bob).do(PROJECT, "bulk", change="pin", selected=selected, status=409)
    assert "Pinned 1 of 2. 1 left out. It was changed after you looked." in page
    assert cast.ada.texts("pinned=true") == ["One"]


def test_a_memory_shows_its_source_history_successor_and_readers(cast):
    cast.ada.say("chat", "Good morning. We launch in May. Thanks!", extract=False)
    origin = Origin(passages=[Passage(Message.objects.get().id, 14, 31)])
    draft = Draft(scope=BILLING, text="We launch in May.", key="launch", origin=origin)
    path = f"/memories/{remember(actor=cast.ada.actor, draft=draft).memory.id}"
    cast.ada.patch(path, {"version": 1, "text": "We launch in late May."})
    cast.bob.remember("We launch in June.", key="launch")
    cast.ada.post("/teams", {"slug": "ops", "members": [cast.eve.actor.label]})
    cast.ada.grant("team:ops", "reader")
    page = Visitor(cast.ada).get(path)
    assert "Good morning. <mark>We launch in May.</mark> Thanks!" in page.text
    assert "We launch in <ins>late </ins>May." in page.text
    assert "Replaced by We launch in June." in words(page)
    assert "eve Reader of project:billing through team:ops" in words(page)
    assert "Good morning" not in Visitor(cast.bob).read(path)


def test_a_private_digest_names_its_one_reader(cast):
    origin = Origin(private_to=cast.bob.actor.principal)
    draft = Draft(scope=BILLING, text="Bob fixed the ledger", kind="episode", origin=origin)
    episode = remember(actor=Actor.for_job("summarize", cast.billing), draft=draft).memory
    page = Visitor(cast.bob).read(episode.url)
    assert "Who can see it person bob It was made from their private records" in page


def test_a_grant_made_after_a_memory_was_opened_shows_nothing_that_was_restricted(cast):
    memory = cast.ada.remember("The offer is 40 thousand", restricted=True)
    path = f"/memories/{memory['id']}"
    cast.ada.post("/teams", {"slug": "ops", "members": [cast.cleo.actor.label]})
    for holder in (cast.eve.actor.label, "team:ops"):
        cast.ada.grant(holder, "reader", memory=memory["id"])
    cast.ada.patch(path, {"version": 1, "text": "An offer was made", "restricted": False})
    aide = cast.agent("aide", cast.dan)
    cast.dan.grant("agent:aide", "reader", memory=memory["id"])
    assert [row["text"] for row in aide.get(f"{path}/history")["results"]] == ["An offer was made"]
    Visitor(cast.bob).do(path, "restrict", version=2)
    callers = (cast.ada, cast.eve, cast.cleo, cast.bob)
    assert ["40 thousand" in Visitor(one).read(path) for one in callers] == [True] * 3 + [False]


def test_a_linked_memory_shows_neither_history_nor_readers(cast):
    memory = cast.ada.remember("An early draft", kind="decision")
    cast.ada.patch(f"/memories/{memory['id']}", {"version": 1, "text": "We bill monthly"})
    eve = Visitor(cast.eve)
    link = cast.ada.post("/links", {"source": BILLING, "target": SEARCH})
    assert "monthly" not in eve.read(f"/links/{link['id']}")
    assert "We bill monthly" in eve.do(f"/links/{link['id']}", "accept")
    assert "From linked projects 1 We bill monthly" in eve.read(f"/scopes/{SEARCH}")
    page = eve.read(memory["url"])
    assert "early draft" not in page
    assert "Who can see it" not in page


def test_search_gives_reasons_and_obeys_its_filters(cast):
    cast.ada.remember("Invoices are kept in Postgres.", kind="decision")
    cast.ada.remember("Invoices were on paper once.", occurred_at=days_ago(30))
    ada = Visitor(cast.ada)
    found = ada.get("/search?q=invoice")
    assert "<mark>Invoices</mark> are kept" in found.text
    assert "Why it was found: Keyword" in words(found)
    assert "paper" not in ada.read("/search?q=invoice&kind=decision")
    earlier = ada.read(f"/search?q=invoice&until={days_ago(10)[:10]}")
    assert ("paper" in earlier, "Postgres" in earlier) == (True, False)
    assert "after the end date" in ada.read("/search?q=invoice&since=2024-01-02&until=2024-01-01")


def test_a_reviewer_vouches_only_for_the_words_that_they_saw(cast):
    cast.ada.remember("We launch in May", key="launch")
    proposal = cast.cleo.remember("We launch in June", key="launch")
    bob = Visitor(cast.bob)
    assert "Would replace We launch in May" in bob.read("/review")
    cast.cleo.patch(f"/memories/{proposal['id']}", {"version": 1, "text": "We never launch"})
    refused = bob.do("/review", "approve", id=proposal["id"], version=1, status=409)
    assert "changed while you were reading" in refused
    assert cast.ada.texts() == ["We launch in May"]


def test_settling_one_pair_leaves_a_third_memory_alone(cast):
    rule = cast.ada.remember("We launch in May", key="launch")
    june, _ = (cast.triage.remember(text, supersedes=[rule["id"]]) for text in ("June", "July"))
    page = Visitor(cast.bob).do("/review", "settle", id=rule["id"], other=june["id"], keep="this")
    assert cast.ada.texts() == ["July", "We launch in May"]
    assert "1 conflict " in page


def test_rechecks_and_promotions_pass_through_the_inbox(cast):
    belief = cast.triage.remember("Exports are slow")
    job = Actor.for_job("decay", cast.billing)
    ageing.ask_recheck(actor=job, memories=[Memory.objects.get(id=belief["id"])])
    ada, bob = Visitor(cast.ada), Visitor(cast.bob)
    assert "1 recheck " in bob.read("/review")
    assert "decay asked for a recheck in billing" in bob.read("/activity")
    assert "Nothing to review" in bob.do("/review", "confirm", id=belief["id"], version=1)
    assert "waits for an admin" in bob.do(f"/memories/{belief['id']}", "promote", target="org")
    assert "bob asks to copy this" in ada.read("/review")
    assert ["Release it" in one.read("/review") for one in (ada, bob)] == [True, False]
    (promotion,) = cast.ada.get("/promotions")["results"]
    assert "Promoted from project:billing" in ada.do("/review", "release", id=promotion["id"])
    (copy,) = cast.ada.get("/memories?scope=org&status=proposed")["results"]
    ada.do("/review", "approve", id=copy["id"], version=1)
    assert cast.eve.texts("scope=org") == ["Exports are slow"]


def test_health_counts_what_the_reader_sees_and_previews_decay(cast):
    used = cast.ada.remember("Invoices go out on the first")
    cast.ada.remember("The office is on the third floor", occurred_at=days_ago(150))
    faded = cast.ada.remember("Lunch is late today", occurred_at=days_ago(900))
    cast.ada.remember("For Ada alone", restricted=True, occurred_at=days_ago(900))
    cast.ada.remember("Renew the lease", kind="task", occurred_at=days_ago(900))
    cast.ada.post(f"/memories/{used['id']}/feedback", {"signal": "useful"})
    page = Visitor(cast.bob).read(f"{PROJECT}/health")
    assert "Current memories 4 New this week 1 Actions caught 0 About to fade 1" in page
    assert "Hot 1 Warm 1 Cold 2" in page
    assert "Invoices go out on the first 1" in page
    assert "Lunch is late today" in page.partition("would archive")[2]
    job = Visitor(cast.ada).post(f"{PROJECT}/health", do="run_decay").request["PATH_INFO"]
    settle()
    assert cast.ada.read(faded)["status"] == "archived"
    assert "Lunch is late today" in Visitor(cast.ada).read(job)


def test_the_playground_makes_all_three_calls_and_a_catch_is_charted(cast):
    rule = cast.ada.remember("Do not downgrade the trading agent to Haiku.", kind="rejection")
    ada = Visitor(cast.ada)

    def play(call, text):
        return ada.do("/playground", "run", call=call, text=text, scope=BILLING, budget=400)

    assert "Results See why, or mark a miss Do not downgrade" in play("recall", "Haiku")
    assert "of 400 tokens, 1 in" in play("context", "")
    action = "Downgrade the trading agent to Haiku."
    verdict = cast.ada.post("/check", {"action": action})["verdict"]
    assert re.search(f"{verdict.title()}\\. .* {rule['text']}", play("check", action))
    # Whether the judge blocks this wording is for its own tests. Here, one of the two was caught.
    checks = Trace.objects.filter(call="check")
    for trace, verdict in zip(checks, ("blocked", "caution"), strict=True):
        checks.filter(id=trace.id).update(verdict=verdict)
    assert "Actions caught 1" in ada.read(f"{PROJECT}/health")
    assert "Actions caught 0" in Visitor(cast.bob).read(f"{PROJECT}/health")
    assert "No calls to show" in Visitor(cast.bob).read("/traces")


@pytest.mark.parametrize("name", ["../C++ & C#?", "数据库", "a/b%20c"])
def test_any_entity_name_leads_to_its_page(cast, name):
    relation = {"subject": name, "predicate": "feeds", "object": "Ledger"}
    cast.ada.remember("It feeds the ledger", relation=relation)
    ada = Visitor(cast.ada)
    graph = ada.get(f"{PROJECT}/entities").text
    addresses = set(re.findall(r'href="([^"]*/entity\?[^"]*)"', graph))
    assert len(addresses) == 2
    assert all("It feeds the ledger" in ada.read(address) for address in addresses)
