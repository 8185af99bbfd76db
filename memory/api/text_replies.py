"""What MCP's tools return: plain text with only what a model needs in order to act.

Each reply is inside the context's tag, so capture skips it. Stored text is escaped as in a context.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lorecore.zones import local_day
from memory.api.presenters import MemoryShape, present_memories, present_memory
from memory.api.search_presenters import present_check
from memory.ask.answer import Answer
from memory.context import render, tokens
from memory.context.request import SMALLEST_BUDGET, ContextRequest
from memory.context.service import BuiltContext
from memory.kinds import RULES
from memory.models import Authority, Claim, Memory, Status
from memory.notices.wording import Notice
from memory.rules.service import CheckResult
from memory.search.entries import MESSAGE
from memory.search.filters import MEMORY
from memory.search.hits import Hit
from memory.search.service import RecallResult
from memory.text.served import without_served_context
from memory.write.remember import Written
from permissions.actor import Actor

WEAK_RELEVANCE = 0.4
# Enough for the longest advice about a full window.
ADVICE_TOKENS = 45
LONGEST_LISTED_TASK = 400
OUTCOMES = {
    "created": "Remembered",
    "duplicate": "Already known",
    "proposed": "Proposed, until a person approves it",
}


def block(lines: Iterable[str]) -> str:
    return render.OPENING + "".join(f"{line}\n" for line in lines) + render.CLOSING


def with_notices(notices: Iterable[Notice], text: str) -> str:
    """Notices stand outside the tag, which holds only records. Capture knows them by their mark."""
    return "".join(f"{notice.text}\n" for notice in notices) + text


def leaving_room_for_advice(request: ContextRequest) -> ContextRequest:
    has_room = request.allowance(request.tier) - ADVICE_TOKENS >= SMALLEST_BUDGET
    if request.window and has_room:
        return replace(request, reserve=request.reserve + ADVICE_TOKENS)
    return request


def context(built: BuiltContext, notices: Iterable[Notice], request: ContextRequest) -> str:
    """`request` is the caller's own, with no room set aside."""
    text = with_notices(notices, built.text)
    if built.pressure in (None, "low"):
        return text
    advised = f"{text.removesuffix(render.CLOSING)}{built.advice}\n{render.CLOSING}"
    return advised if tokens.count(advised) <= request.allowance(request.tier) else text


def recalled(actor: Actor, result: RecallResult) -> str:
    memories = [hit.record for hit in result.hits if hit.source == MEMORY]
    shown = iter(present_memories(actor, memories) if memories else [])
    scopes = {hit.scope.label for hit in result.hits}
    lines = [f"In {min(scopes)}:"] if len(scopes) == 1 else []
    for hit in result.hits:
        marks = [hit.scope.label] if len(scopes) > 1 else []
        if hit.relevance < WEAK_RELEVANCE:
            marks.append("weak match")
        is_memory = hit.source == MEMORY
        lines.append(_item(hit.record, next(shown), marks) if is_memory else _passage(hit, marks))
    if result.mode != "hybrid":
        lines.append(f"The search ran in {result.mode} mode only, so it may have missed something.")
    return block(lines if result.hits else ["Nothing found.", *lines])


def answered(answer: Answer) -> str:
    sources = [f"[{number}] {source.type} {source.record.id}" for number, source in answer.cited]
    return block([*map(render.inert, answer.text.splitlines()), *sources])


def checked(actor: Actor, result: CheckResult) -> str:
    reply = present_check(actor, result)
    lines = [f"Verdict: {reply['verdict']}"]
    for match, shown in zip(result.matches, reply["matches"], strict=True):
        lines.append(_item(match.memory, shown, [shown["scope"]]))
        lines.append(f"  Step: {_start(shown['step'], 120)}")
        for other in shown["conflicts"]:
            by = _speaker(other["author"], other["acting_for"])
            lines.append(f"  Disputed by [{other['id']}] ({by}): {render.inert(other['text'])}")
    return block([*lines, *(f"Not checked: {gap}" for gap in reply["gaps"])])


def remembered(actor: Actor, written: Written, sent_text: str) -> str:
    lines = _change(actor, OUTCOMES[written.outcome], written.memory)
    if written.outcome != "duplicate" and written.memory.text != sent_text:
        lines.append("A secret in it was redacted.")
    return block(lines)


def changed(actor: Actor, verb: str, memory: Memory) -> str:
    return block(_change(actor, verb, memory))


def task_list(actor: Actor, tasks: Sequence[Memory], total: int) -> str:
    lines = []
    for task, shown in zip(tasks, present_memories(actor, tasks), strict=True):
        marks = [*_marks(task, shown), shown["scope"], *(["has notes"] if shown["notes"] else [])]
        lines.append(f"- {_label(shown, marks)} {_start(task.text, LONGEST_LISTED_TASK)}")
    if total > len(tasks):
        lines.append(f"{total - len(tasks)} more are not shown.")
    return block(lines or ["There are no such tasks."])


def claimed(actor: Actor, claim: Claim, *, is_renewal: bool) -> str:
    lines = [f"Yours until {claim.expires_at:%Y-%m-%d %H:%M:%S} UTC. Your `claim` is {claim.id}"]
    if not is_renewal:
        shown = present_memory(actor, claim.memory)
        lines.append(_item(claim.memory, {**shown, "claim": None}, [shown["scope"]]))
        for note in shown["notes"]:
            by = _speaker(note["author"], note["acting_for"])
            lines.append(f"  Note from {by}: {render.inert(note['text'])}")
    return block(lines)


def _change(actor: Actor, verb: str, memory: Memory) -> list[str]:
    """The caller knows the words, so they are not repeated."""
    shown = present_memory(actor, memory)
    marks = [memory.kind, shown["scope"], f"version {memory.version}"]
    marks += [memory.status] if memory.status != Status.ACTIVE else []
    related = {
        "Replaces" if memory.published else "Would replace": shown["supersedes"],
        "Replaced by": [shown["superseded_by"]] if shown["superseded_by"] else [],
        "In conflict, until somebody settles it, with": shown["conflicts_with"],
    }
    return [
        f"{verb}: {_label(shown, marks)}",
        *(f"{title} [{'], ['.join(ids)}]" for title, ids in related.items() if ids),
    ]


def _item(memory: Memory, shown: MemoryShape, more_marks: Sequence[str]) -> str:
    content = render.content_of(memory)
    if shown["result"]:
        content += f" | Result: {shown['result']}"
    return f"- {_label(shown, [*_marks(memory, shown), *more_marks])} {render.inert(content)}"


def _label(shown: MemoryShape, marks: Iterable[str]) -> str:
    return f"[{shown['id']}] ({', '.join(marks)})"


def _marks(memory: Memory, shown: MemoryShape) -> Iterator[str]:
    yield memory.kind
    yield _speaker(shown["author"], shown["acting_for"])
    if memory.kind in render.DATED | RULES:
        yield f"{local_day(memory.occurred_at)}"
    if memory.due_at:
        yield f"due {local_day(memory.due_at)}"
    if memory.valid_until:
        yield f"until {local_day(memory.valid_until)}"
    if claim := shown["claim"]:
        yield render.claimed_by(claim["holder"], claim["expires_at"])
    conditions = {
        f"version {memory.version}": memory.version > 1,
        memory.status: memory.status != Status.ACTIVE,
        "this end user's": memory.subject,
        "restricted": memory.restricted,
        "unconfirmed": memory.authority in (Authority.INFERRED, Authority.EXTERNAL),
        "stale" if memory.gone else "may be stale": shown["stale"],
        "disputed": shown["conflicts_with"],
        "rests on a changed decision": shown["changed_causes"],
    }
    yield from (mark for mark, holds in conditions.items() if holds)


def _passage(hit: Hit, more_marks: Sequence[str]) -> str:
    record = hit.record
    if hit.source == MESSAGE:
        speaker = f"{record.role} {render.plain_name(record.name)}".strip()
        marks = [speaker, f"{local_day(record.at)}", f"conversation {record.conversation_id}"]
    else:
        marks = [f'document "{render.plain_name(record.title)}"', render.section_of(hit)]
    text = render.inert(without_served_context(hit.text))
    return f"- ({', '.join([*marks, *more_marks])}) {text}"


def _speaker(author: str, acting_for: str | None) -> str:
    return f"{author} for {acting_for}" if acting_for else author


def _start(text: str, longest: int) -> str:
    return render.inert(text[:longest]) + ("…" if len(text) > longest else "")
