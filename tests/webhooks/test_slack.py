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


def test_a_message_fits_slacks_limits():
    sections = {f"Part {number}": ["&" * 10_000, "🙂" * 10_000] * 5 for number in range(99)}
    message = slack.message(Report({}, "<" * 10_000, {" ": [" "], **sections}, "http://x"))
    assert len(message["blocks"]) <= 50
    for block in message["blocks"][:-1]:
        assert 1 <= len(block["text"]["text"]) <= 3_000
