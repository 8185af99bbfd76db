"""Pinning a question to a scope, and taking it down."""

from uuid import UUID

from django.db import transaction

from lorecore import limits
from lorecore.errors import Conflict, Forbidden, Invalid
from memory import access
from memory.models import PinnedQuestion
from memory.search.query import readable
from memory.write import locks
from memory.write.redaction import redact
from permissions.actor import Actor
from permissions.roles import Role

LONGEST_QUESTION = 300
# For each member, so that nobody can use up the others' room, or learn of their private ones.
MOST_PINNED = 20


@transaction.atomic
def pin_question(
    *, actor: Actor, question: str, scope: str | None = None, private: bool = False
) -> tuple[PinnedQuestion, bool]:
    """Any reader may. Also says whether it is new, since a repeat returns the original."""
    if actor.principal is None or actor.subject:
        raise Forbidden("Only a member can pin a question, and not in a call about an end user.")
    target = access.get_scope(actor, scope)
    if actor.limits.role < Role.CONTRIBUTOR:
        raise Forbidden("This token is limited to reading, so it cannot pin a question.")
    if target.archived_at:
        raise Conflict(f"{target} is archived, so it takes no writes.", code="scope_archived")
    limits.check_size("question", len(question), LONGEST_QUESTION)
    text = " ".join(redact(question).split())
    limits.check_size("question", len(text), LONGEST_QUESTION)
    if not readable(text):
        raise Invalid("question: this may not be blank.")
    locks.lock_scopes([target.id])
    pinned = access.pinned_questions(actor).filter(scope=target)
    if original := pinned.filter(text__iexact=text, private=private).first():
        return original, False
    if pinned.filter(author=actor.principal).count() >= MOST_PINNED:
        raise Conflict(
            f"You have pinned {MOST_PINNED} questions here, which is the most. Unpin one first.",
            code="too_many_questions",
        )
    fields = {"scope": target, "text": text, "private": private, **actor.attribution}
    return PinnedQuestion.objects.create(**fields), True


def may_unpin(actor: Actor, question: PinnedQuestion) -> bool:
    is_own = actor.principal in (question.author, question.acting_for)
    may_change_own = is_own and actor.limits.role >= Role.CONTRIBUTOR
    return may_change_own or actor.role_on(question.scope) >= Role.WRITER


def unpin_question(*, actor: Actor, question_id: UUID | str) -> None:
    question = access.get_pinned_question(actor, question_id)
    if not may_unpin(actor, question):
        raise Forbidden("Only its author or a writer may unpin a question.")
    question.delete()
