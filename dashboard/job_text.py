"""What each job does, and what each heading of its report means."""

from typing import NamedTuple

JOBS = {
    "decay": "Archives memories that have gone unused for long, and asks people to recheck what "
    "agents inferred. If the scope has a retention period, it erases what has been archived "
    "for longer. It runs daily.",
    "summarize": "Writes episodes of conversations and a recap of each day, and folds old facts "
    "into summaries. It runs every six hours.",
    "extract": "Has the quick reader go through the messages that are still unread.",
    "federate": "Looks for conflicts and duplicates across links, and for what several projects "
    "say. It runs hourly.",
    "reindex": "Builds the search index again. No memory is changed.",
}
# What each count of waiting work is of.
WAITING = {
    "embed": "Passages found by keyword, but not yet by meaning",
    "rules": "Rules not yet prepared for quick checks",
    "readings": "Waiting for the server's language model to read them",
    "extract": "Messages that the quick reader has yet to read",
    "reconcile": "Memories not yet compared with similar ones",
    "jobs": "Jobs that are queued or running",
}


class Heading(NamedTuple):
    title: str
    why: str


HEADINGS = {
    ("decay", "archived"): Heading(
        "Archived",
        "They had gone unused for too long under the scope's policy. To keep one, pin it, or "
        "restore it once it is archived.",
    ),
    ("decay", "purged"): Heading(
        "Erased", "They had been archived for longer than the retention period. This is for good."
    ),
    ("decay", "rechecks"): Heading(
        "Sent to Review", "No person has confirmed them, and they are old or were marked as wrong."
    ),
    ("summarize", "conversations"): Heading(
        "Conversations read", "They had messages that no episode covered."
    ),
    ("summarize", "episodes"): Heading(
        "Episodes written", "One for each stretch of a conversation on one topic."
    ),
    ("summarize", "recaps"): Heading(
        "Recaps written",
        "One for each day on which more than one thing was learnt. When a memory that it quotes "
        "changes, it is erased and written again.",
    ),
    ("summarize", "summaries"): Heading(
        "Summaries written", "Each stands for several old, unused facts on one subject."
    ),
    ("summarize", "archived"): Heading(
        "Facts folded into summaries", "They are archived, and come back if their summary goes."
    ),
    ("summarize", "profiles"): Heading(
        "Profiles written", "A pattern in one person's choices. Only that person sees it."
    ),
    ("extract", "conversations"): Heading("Conversations read", "They had unread messages."),
    ("federate", "conflicts"): Heading(
        "Conflicts", "A linked project says otherwise. They are under Review."
    ),
    ("federate", "duplicates"): Heading("Duplicates", "A linked project says the same."),
    ("federate", "recurring"): Heading(
        "Said in several projects", "Review suggests promoting them."
    ),
    ("reindex", "memories"): Heading("Memories indexed", ""),
    ("reindex", "messages"): Heading("Messages indexed", ""),
    ("reindex", "documents"): Heading("Documents indexed", ""),
}


def heading(job: str, name: str) -> Heading:
    return HEADINGS.get((job, name), Heading(name.replace("_", " ").capitalize(), ""))
