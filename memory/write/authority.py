"""Authority rules: a lower authority cannot change or replace a higher one."""

from uuid import UUID

from lorecore.errors import Forbidden
from memory.kinds import RULES, Kind
from memory.models import Authority, Memory
from permissions.actor import Actor

DEFAULT_CONFIDENCE: dict[str, float] = {
    Authority.CONFIRMED: 1.0,
    Authority.STATED: 0.9,
    Authority.INFERRED: 0.7,
    Authority.EXTERNAL: 0.5,
}

# These are open or done, not true or false, so finishing one overrules nobody.
OPEN_ITEMS = frozenset({Kind.TASK, Kind.QUESTION, Kind.PLAN})


def of(actor: Actor) -> str:
    return Authority.CONFIRMED if actor.is_person else Authority.INFERRED


def stamp(actor: Actor, authority: str | None = None) -> dict:
    """The `authority` and `vouched_by` columns for a write by this actor."""
    authority = authority or of(actor)
    from_a_person = authority in (Authority.CONFIRMED, Authority.STATED)
    return {"authority": authority, "vouched_by": actor.person if from_a_person else None}


def outranks(new: Memory, old: Memory) -> bool:
    """Whether `new` may replace `old`."""
    person_id = new.vouched_by_id or new.acting_for_id
    # Another kind of memory can only report that a task is done or a question answered.
    finishing = old.kind not in (new.kind, Kind.PLAN)
    return _may_replace(new.authority, person_id, old, finishing)


def may_change(actor: Actor, memory: Memory, *, finishing: bool = False) -> bool:
    """Jobs apply the project's policy, so authority does not limit them."""
    person_id = actor.person.id if actor.person else None
    return actor.principal is None or _may_replace(of(actor), person_id, memory, finishing)


def require(actor: Actor, memory: Memory, to: str, *, on_own_word: bool = False) -> None:
    """Raise Forbidden if the actor lacks the authority. `on_own_word` ignores whom it acts for."""
    if on_own_word:
        allowed = _may_replace(of(actor), None, memory)
    else:
        allowed = may_change(actor, memory, finishing=to == "resolve")
    if not allowed:
        raise Forbidden(
            f"This memory is {memory.authority} by a person, so an agent may not {to} it. "
            "Write what you know as a new memory, and people will review the difference.",
            code="lower_authority",
        )


def _may_replace(
    authority: str, person_id: UUID | None, old: Memory, finishing: bool = False
) -> bool:
    if Authority.rank(authority) >= Authority.rank(old.authority):
        return True
    # An agent may replace its own person's statement, so that they need correct it only once.
    is_own_statement = person_id is not None and old.vouched_by_id == person_id
    is_verdict = old.authority == Authority.CONFIRMED and not (finishing and old.kind in OPEN_ITEMS)
    is_guarded = is_verdict or old.pinned or old.kind in RULES
    return is_own_statement and not is_guarded and authority != Authority.EXTERNAL
