"""Suspending an agent and undoing its writes."""

from rest_framework import serializers
from typing_extensions import TypedDict

from agents import recovery
from memory.api.endpoints import Data, Endpoint, operation
from memory.api.inputs import Input, Moment
from permissions.actor import Actor


class RevertInput(Input):
    since = Moment()
    dry_run = serializers.BooleanField(default=False, help_text="Only report what would change.")


class KeptShape(TypedDict):
    id: str
    why: str


class RevertShape(TypedDict):
    withdrawn: list[str]
    restored: list[str]
    kept: list[KeptShape]
    dry_run: bool


class Revert(Endpoint):
    keeps_receipts = False

    @operation("Suspend an agent and undo its writes", body=RevertInput, reply=RevertShape)
    def post(self, actor: Actor, slug: str, body: Data) -> RevertShape:
        plan = recovery.suspend_and_revert(actor=actor, slug=slug, **body)
        return {
            "withdrawn": [str(memory.id) for memory in plan.withdrawn],
            "restored": [str(memory.id) for memory, _ in plan.restored],
            "kept": [{"id": str(memory.id), "why": why} for memory, why in plan.kept],
            "dry_run": body["dry_run"],
        }
