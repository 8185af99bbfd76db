"""The memories that a person chose, checked one by one against their rights and what they saw."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from django.utils import timezone

from lorecore import limits, long_work
from lorecore.errors import Conflict, Forbidden, Invalid, NotFound, Problem
from lorecore.long_work import Line
from memory import access
from memory.models import Memory, Status
from memory.models.tidyings import KEPT_FOR, Reason, Tidying
from memory.write import held_tasks, locks
from memory.write.lifecycle import may_alter
from permissions.actor import Actor
from permissions.models import Scope
from permissions.names import as_ids
from permissions.roles import Role

MOST_SELECTED = 5_000
BATCH = 500


class Selection:
    """`versions` maps each memory's id to the version that was shown. Use it in a transaction."""

    def __init__(
        self, actor: Actor, versions: Mapping[str, int], stale: Reason = Reason.CHANGED
    ) -> None:
        self.person = actor.require_person("tidy memories")
        if not versions:
            raise Invalid("Tick the memories to change first.")
        limits.check_size("selected", len(versions), MOST_SELECTED, "memories")
        long_work.move_if(Line.WRITE, lambda: len(versions) > long_work.MOST_MEMORIES)
        self.actor, self._stale = actor, stale
        self.versions = {str(one): seen for key, seen in versions.items() for one in as_ids(key)}
        if len(self.versions) < len(versions):
            raise Invalid("selected: give each memory's id once.")
        self.changed: dict[str, int] = {}
        self.left_out: dict[str, str] = {}

    def batches(self, target: Scope | None = None) -> Iterator[list[Memory]]:
        """Lock their scopes, and give those that are as they were seen and may be changed."""
        rows = access.memories(self.actor).exclude(status=Status.ERASED)
        homes = rows.filter(id__in=list(self.versions)).values_list("scope_id", flat=True)
        locks.lock_scopes([*homes.distinct(), *([target.id] if target else [])])
        remaining = iter(self.versions)
        while ids := list(islice(remaining, BATCH)):
            found = {str(one.id): one for one in rows.filter(id__in=ids).select_related("scope")}
            self.left_out |= dict.fromkeys(set(ids) - found.keys(), Reason.GONE)
            yield self.without([found[key] for key in ids if key in found], self._obstacle)

    def without(self, batch: list[Memory], why: Callable[[Memory], Reason | None]) -> list[Memory]:
        """Leave out each memory for which `why` gives a reason."""
        self.left_out |= {str(one.id): reason for one in batch if (reason := why(one))}
        return [one for one in batch if str(one.id) not in self.left_out]

    def unclaimed(self, batch: list[Memory]) -> list[Memory]:
        """Ending a task ends its claim, which undoing could not give back."""
        claims = held_tasks.claims_on(batch)
        return self.without(batch, lambda one: Reason.CLAIMED if one.id in claims else None)

    def note_changed(self, batch: list[Memory]) -> None:
        self.changed |= {str(one.id): one.version for one in batch}

    def record(self, action: str, **more: object) -> Tidying:
        if not self.changed:
            raise self.refusal()
        Tidying.objects.filter(
            author=self.person, created_at__lte=timezone.now() - KEPT_FOR
        ).delete()
        return Tidying.objects.create(
            author=self.person, action=action, changed=self.changed, left_out=self.left_out, **more
        )

    def refusal(self) -> Problem:
        detail = " ".join(["Nothing was changed.", *in_words(self.left_out)])
        reasons = set(self.left_out.values()) - {Reason.GONE}
        if not reasons:
            return NotFound(detail)
        if reasons <= {Reason.NOT_ALLOWED, Reason.NOT_ADMIN}:
            return Forbidden(detail)
        return Conflict(detail, code="nothing_changed")

    def _obstacle(self, memory: Memory) -> Reason | None:
        if memory.scope.archived_at:
            return Reason.SCOPE_ARCHIVED
        is_own_proposal = not memory.published and memory.author_id == self.person.id
        may_withdraw = is_own_proposal and access.role_on(self.actor, memory) >= Role.CONTRIBUTOR
        if not (may_withdraw or may_alter(self.actor, memory)):
            return Reason.NOT_ALLOWED
        return self._stale if memory.version != self.versions[str(memory.id)] else None


def in_words(left_out: Mapping[str, str]) -> list[str]:
    counts = Counter(left_out.values()).most_common()
    return [f"{count:,} left out: {_as_clause(Reason(why).label)}." for why, count in counts]


def _as_clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]
