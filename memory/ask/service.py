"""Ask, as REST, MCP and the pages call it. It writes nothing, so an answer is never out of date."""

from collections.abc import Sequence

from django.utils import timezone

from lorecore import limits
from lorecore.errors import Invalid
from memory import access
from memory.ask.answer import Answer
from memory.ask.answering import Answering
from memory.ask.prose import as_prose
from memory.ask.question import LONGEST_QUESTION, read_question
from memory.search.query import readable
from permissions.actor import Actor


def ask(
    *,
    actor: Actor,
    question: str,
    scopes: Sequence[str] | None = None,
    prose: bool = True,
) -> Answer:
    """The arguments are the fields in docs/ask.md. Without `prose`, no language model is called."""
    limits.check_size("question", len(question), LONGEST_QUESTION)
    if not (text := readable(question)):
        raise Invalid("question: this may not be blank.")
    parsed = read_question(text, timezone.localdate())
    scope_filter = access.scope_filter(actor, scopes)
    answer = Answering(actor, scope_filter, parsed, timezone.get_current_timezone()).answer()
    if prose and answer.answered and (lines := as_prose(actor, scope_filter, text, answer.lines)):
        return Answer(lines, is_prose=True)
    return answer
