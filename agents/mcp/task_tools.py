"""The tools that list, claim, release and finish tasks."""

from rest_framework import serializers

from agents.mcp.tool import OneMemory, Tool, about_memory, after_notices, on_memory
from lorecore import limits
from lorecore.errors import Invalid
from memory.access import MemoryFilter
from memory.access.tasks import open_tasks
from memory.api import text_replies
from memory.api.endpoints import Data
from memory.api.inputs import SubjectInput
from memory.api.task_inputs import ReleaseInput, RenewInput, ResolveInput, TaskFilterInput
from memory.write import claims, lifecycle
from permissions.actor import Actor


class ListInput(TaskFilterInput, SubjectInput):
    claimed = serializers.BooleanField(default=False, help_text="True for those that are held.")
    limit = serializers.IntegerField(min_value=1, max_value=limits.PAGE, default=20)


class ClaimArguments(OneMemory, RenewInput):
    pass


def _list(actor: Actor, given: Data) -> str:
    claimed, limit = given.pop("claimed"), given.pop("limit")
    tasks = open_tasks(actor, MemoryFilter(**given), claimed=claimed).order_by("created_at", "id")
    first = list(tasks[:limit])
    return after_notices(actor, text_replies.task_list(actor, first, tasks.count()), first)


def _claim(actor: Actor, given: Data) -> str:
    actor, is_renewal = about_memory(actor, given), "claim" in given
    if not is_renewal and given.pop("note", ""):
        raise Invalid("note: this is for a renewal, so give your `claim` too.")
    write = claims.renew if is_renewal else claims.claim
    claim = write(actor=actor, **given)
    text = text_replies.claimed(actor, claim, is_renewal=is_renewal)
    return after_notices(actor, text, [] if is_renewal else [claim.memory])


TASK_TOOLS = {
    "list_tasks": Tool(
        "List the open tasks that nobody has claimed, oldest first.",
        ListInput,
        _list,
        reads_only=True,
    ),
    "claim_task": Tool(
        "Claim a task before you work on it, and get its handover notes. If somebody holds it, "
        "pick another. To renew before it runs out, call again with your `claim`.",
        ClaimArguments,
        _claim,
    ),
    "release_task": on_memory(
        "Give back a task that you will not finish, with a note on how far you got.",
        ReleaseInput,
        claims.release,
        "Released",
    ),
    "finish_task": on_memory(
        "Resolve a task that you have claimed and done, with its result.",
        ResolveInput,
        lifecycle.resolve,
        "Finished",
        unlisted=("version",),
    ),
}
