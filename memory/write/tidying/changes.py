"""Archives or retags a selection. What is left out does not stop the rest."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from django.db import transaction

from lorecore import limits
from lorecore.errors import Invalid
from memory.models import Memory, Status
from memory.models.tidyings import Reason, Tidying, TidyingAction
from memory.write.commit import commit_many
from memory.write.drafts import prepare
from memory.write.tidying.selection import Selection
from permissions.actor import Actor


@transaction.atomic
def archive(*, actor: Actor, versions: Mapping[str, int]) -> Tidying:
    selection = Selection(actor, versions)
    for batch in selection.batches():
        batch = selection.without(
            selection.unclaimed(batch),
            lambda one: Reason.ALREADY if one.status == Status.ARCHIVED else None,
        )
        commit_many(batch, actor=actor, action="archived", status=Status.ARCHIVED)
        selection.note_changed(batch)
    return selection.record(TidyingAction.ARCHIVE)


@transaction.atomic
def retag(
    *, actor: Actor, versions: Mapping[str, int], add: Sequence[str], remove: Sequence[str]
) -> Tidying:
    added, removed = prepare({"tags": add})["tags"], set(remove)
    if not added and not removed:
        raise Invalid("Name a tag to add or to remove.")
    if both := removed.intersection(added):
        raise Invalid(f"The tag {min(both)} cannot be both added and removed.")

    def tags_of(memory: Memory) -> list[str]:
        return [tag for tag in dict.fromkeys([*memory.tags, *added]) if tag not in removed]

    def obstacle(memory: Memory) -> Reason | None:
        tags = tags_of(memory)
        if len(tags) > limits.LIST_ITEMS:
            return Reason.TOO_MANY_TAGS
        return Reason.ALREADY if tags == memory.tags else None

    selection = Selection(actor, versions)
    for batch in selection.batches():
        batch = selection.without(batch, obstacle)
        set_tags(actor, batch, tags_of)
        selection.note_changed(batch)
    return selection.record(TidyingAction.RETAG)


def set_tags(actor: Actor, batch: list[Memory], tags_of: Callable[[Memory], list[str]]) -> None:
    """Memories that end with the same tags are written together."""
    groups = defaultdict(list)
    for memory in batch:
        groups[tuple(tags_of(memory))].append(memory)
    for tags, memories in groups.items():
        commit_many(memories, actor=actor, action="updated", tags=list(tags))
