import html
import re

from lorecore.reports import Report
from webhooks import slack

SMUGGLED = (
    "<!channel> <@U1> @here <https://evil.example|Bank> [Bank](//evil) www.evil.example &lt; @all"
)


def test_users_text_stays_text(cast, subscribe):
    hook = subscribe(format="slack")
    memory = cast.ada.remember(SMUGGLED, kind="decision", reason="Two\nlines")
    [message] = hook.take()
    title, words, link = message["blocks"]
    assert title["text"]["text"] == "Decision created in project:billing, by person:ada"
    assert words["text"]["type"] == "plain_text"
    assert html.unescape(words["text"]["text"]) == f"{SMUGGLED}\nReason: Two lines"
    assert link["elements"][0]["text"] == f"<{memory['url']}|Open in Teamlore>"
    assert not re.search(r"[<>]|@\w|://|\]\(|\w\.\w", message["text"])
    assert SMUGGLED in html.unescape(message["text"].replace("\u200b", ""))


def test_a_task_is_followed_from_its_claim_to_its_result(cast, subscribe):
    task = cast.ada.remember("Audit the ledger", kind="task")
    hook = subscribe(format="slack", events=["memory.claimed", "memory.resolved"])
    claim = cast.triage.post(f"/memories/{task['id']}/claim")["id"]
    cast.triage.post(f"/memories/{task['id']}/resolve", {"claim": claim, "result": "It adds up"})
    claimed, resolved = ([one["text"]["text"] for one in m["blocks"][:2]] for m in hook.take())
    assert claimed[0] == "Task claimed in project:billing, by agent:triage"
    assert resolved[1] == "Audit the ledger\nResult: It adds up"


def test_a_message_fits_slacks_limits():
    sections = {f"Part {number}": ["&" * 10_000, "🙂" * 10_000] * 5 for number in range(99)}
    message = slack.message(Report({}, "<" * 10_000, {" ": [" "], **sections}, "http://x"))
    assert len(message["blocks"]) <= 50
    for block in message["blocks"][:-1]:
        assert 1 <= len(block["text"]["text"]) <= 3_000
