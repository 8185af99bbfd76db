"""Listing open tasks, and claims on them."""

from functools import partial

from memory.access import MemoryFilter, get_memory
from memory.access.tasks import open_tasks
from memory.api.endpoints import Data, OneMemoryEndpoint, SubjectEndpoint, operation
from memory.api.inputs import Paging
from memory.api.paging import Page, page
from memory.api.presenters import HolderShape, MemoryShape, present_memories, present_memory
from memory.api.schema import fill
from memory.api.task_inputs import ClaimInput, ReleaseInput, RenewInput, TaskFilterInput
from memory.models import Claim
from memory.notices.service import record_served
from memory.write import claims
from permissions.actor import Actor

OLDEST_FIRST = ("created_at", "id")


class ClaimShape(HolderShape):
    # Send it as `claim` to renew, release or resolve.
    id: str
    task: MemoryShape


class TaskQuery(TaskFilterInput, Paging):
    pass


class Tasks(SubjectEndpoint):
    @operation("List open tasks, oldest first", query=TaskQuery)
    def get(self, actor: Actor, query: Data) -> Page[MemoryShape]:
        chosen = {name: query[name] for name in query.keys() - {"cursor", "limit", "claimed"}}
        tasks = open_tasks(actor, MemoryFilter(**chosen), claimed=query.get("claimed"))
        return page(tasks, query, partial(present_memories, actor), OLDEST_FIRST)


class ClaimEndpoint(OneMemoryEndpoint):
    def reload(self, actor: Actor, id: str) -> ClaimShape:
        return _present(actor, claims.still_open(actor=actor, claim_id=id))


class ClaimTask(ClaimEndpoint):
    @operation("Take a lease on an open task", body=ClaimInput)
    def post(self, actor: Actor, id: str, body: Data) -> ClaimShape:
        claim = claims.claim(actor=actor, memory_id=id, **body)
        # Its holder must hear if the task is reworded or called off.
        record_served(actor=actor, served=[claim.memory])
        return _present(actor, claim)


class RenewClaim(ClaimEndpoint):
    @operation("Extend your lease on a task", body=RenewInput)
    def post(self, actor: Actor, id: str, body: Data) -> ClaimShape:
        return _present(actor, claims.renew(actor=actor, memory_id=id, **body))


class ReleaseClaim(OneMemoryEndpoint):
    def reload(self, actor: Actor, id: str) -> MemoryShape:
        return present_memory(actor, get_memory(actor, id))

    @operation("Give a task back, or as a person take it from its holder", body=ReleaseInput)
    def post(self, actor: Actor, id: str, body: Data) -> MemoryShape:
        return present_memory(actor, claims.release(actor=actor, memory_id=id, **body))


def _present(actor: Actor, claim: Claim) -> ClaimShape:
    return fill(ClaimShape, claim, task=present_memory(actor, claim.memory))
