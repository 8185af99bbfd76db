"""Writes a change as one line. Stored text is quoted, and cannot leave its quotes or its line."""

import json
from dataclasses import dataclass

from lorecore.zones import local_day
from memory.context import tokens
from memory.context.render import inert
from memory.kinds import RULES, Kind
from memory.models import Authority, Memory, Status
from memory.notices.changes import DATES, Change
from memory.text.served import NOTICE_MARK

# The most tokens that are quoted of the old words, the new ones, the reason and the paths.
OLD_TOKENS, NEW_TOKENS, REASON_TOKENS, PATH_TOKENS = 40, 80, 40, 25
ENDINGS = {
    "superseded": "was replaced",
    "lifted": "was lifted",
    "resolved": "was resolved",
    "withdrawn": "was withdrawn",
    "archived": "was archived",
    "declined": "was declined",
}


@dataclass(frozen=True)
class Notice:
    # The same each time that it is sent.
    id: str
    text: str
    # None for the summary of the changes that did not fit.
    change: Change | None = None

    @property
    def tokens(self) -> int:
        return tokens.reported(tokens.count(self.text + "\n"))


def line(change: Change) -> str:
    return f"{NOTICE_MARK} {_sentences(change)}"


def summary_line(new_rules: int, others: int) -> str:
    parts = [f"{new_rules:,} more new {'rule' if new_rules == 1 else 'rules'}"] if new_rules else []
    if others:
        parts.append(
            f"{others:,} more {'change' if others == 1 else 'changes'} to what you were given"
        )
    return f"{NOTICE_MARK} Not shown: {' and '.join(parts)}. Get a new context before you go on."


def urgency(change: Change) -> tuple:
    """A sort key. What the agent relies on and no longer holds comes first."""
    memory = change.memory
    if memory is None:
        return 1, 0.0, ""
    if change.type == "new_rule":
        rank = 2
    elif memory.kind in RULES or memory.kind == Kind.DECISION or change.type == "claim_lost":
        rank = 0
    else:
        rank = 4 if change.type == "resolved" else 3
    return rank, -memory.updated_at.timestamp(), memory.text


def _sentences(change: Change) -> str:
    memory = change.memory
    if memory is None:
        return f"Memory [{change.memory_id}] is no longer available. Do not rely on it."
    by = f" by {change.by}" if change.by else ""
    if change.by and change.acting_for:
        by += f" for {change.acting_for}"
    name = f"{memory.kind} [{memory.id}]"
    if change.type == "new_rule":
        return f"New {name} in {memory.scope.label}{by}: {_statement(memory)}"
    if change.type == "claim_lost":
        task = f"the {name} {_quoted(memory.text, OLD_TOKENS)}"
        return f"Your claim on {task} was ended{by}. Stop work on it."
    if change.type in ("approved", "restored"):
        state = "waits for review" if memory.status == Status.PROPOSED else "holds"
        return f"The {name} was {change.type}{by} and {state}: {_statement(memory)}"
    if change.type == "edited":
        shows_old = change.known_text and "text" in change.changed_fields
        old = f" {_quoted(change.known_text, OLD_TOKENS)}" if shows_old else ""
        unseen = [one for one in change.changed_fields if one != "text"]
        more = f" Changed: {', '.join(unseen)}." if unseen else ""
        return f"The {name}{old} was edited{by}. Now: {_statement(memory)}{more}"
    old = _quoted(change.known_text or memory.text, OLD_TOKENS)
    ended = f"The {name} {old} {ENDINGS[change.type]}{by}"
    if new := change.replacement:
        kind = "" if new.kind == memory.kind else f"the {new.kind} "
        return f"{ended}. Now {kind}[{new.id}]: {_statement(new)}"
    return f"{ended}." if change.type == "resolved" else f"{ended} and no longer holds."


def _statement(memory: Memory) -> str:
    remarks = [
        f"{word} {local_day(moment)}"
        for word, name in zip(("from", "until", "due"), DATES, strict=True)
        if (moment := getattr(memory, name))
    ]
    if memory.paths:
        remarks.append(f"only for {_quoted(', '.join(memory.paths), PATH_TOKENS)}")
    if memory.authority in (Authority.INFERRED, Authority.EXTERNAL):
        remarks.append("unconfirmed")
    text = _quoted(memory.text, NEW_TOKENS) + (f" ({', '.join(remarks)})" if remarks else "")
    return f"{text} Why: {_quoted(memory.reason, REASON_TOKENS)}" if memory.reason else text


def _quoted(text: str, most: int) -> str:
    longest = most * tokens.MOST_CHARACTERS_A_TOKEN
    whole = inert(" ".join(text[:longest].split()))
    kept = tokens.cut(whole, most)
    is_cut = kept != whole or len(text) > longest
    return json.dumps(kept, ensure_ascii=False) + (" … [shortened]" if is_cut else "")
