"""The review inbox."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from django import forms

from dashboard import inbox, memory_messages
from dashboard.forms import Hidden, RecordVersionForm, RowForm
from dashboard.pages import Context, Outcome, Page, action, row_action
from dashboard.views.links import describe
from dashboard.views.memories import PROMOTION_MESSAGES, RELATED
from dashboard.views.memory_forms import (
    ConflictVersionsForm,
    OptionalVersionForm,
    VersionForm,
    versions_of,
)
from federation import links, promotions, suggestions
from memory import access
from memory.models import EdgeType, Memory, Status
from memory.write import causes, lifecycle
from permissions import versions as record_versions

SHOWN_OF_EACH = 25


class ConflictForm(RowForm, ConflictVersionsForm):
    other = Hidden()
    keep = forms.ChoiceField(
        choices=[(one, one) for one in ("this", "both")], widget=forms.HiddenInput
    )


class PromotionForm(RowForm, OptionalVersionForm):
    target = Hidden()


class Review(Page):
    """It is not live: if the list moved just before a key press, the wrong item would be hit."""

    template = "review.html"
    section = "review"

    def context(self) -> Context:
        waiting = inbox.waiting(self.actor)
        related = {
            "proposals": RELATED,
            "conflicts": [f"{end}__{name}" for end in ("source", "target") for name in RELATED],
            "rechecks": RELATED,
            "changes": RELATED,
            "promotions": [f"memory__{name}" for name in RELATED],
            "links": ["source", "target", "offered_by"],
        }
        items = [
            (name, row)
            for name, rows in waiting.items()
            for row in rows.select_related(*related[name]).order_by("created_at", "id")[
                :SHOWN_OF_EACH
            ]
        ]
        replaced = self._replaced([row for name, row in items if name == "proposals"])
        for edge in (row for name, row in items if name == "conflicts"):
            edge.versions = versions_of(edge.source, edge.target)
        self._attach_changed_causes([row for name, row in items if name == "changes"])
        for link in (row for name, row in items if name == "links"):
            link.version = record_versions.of(link)
        shown = len(items)
        items += [
            ("suggestions", one) for one in suggestions.suggestions(self.actor)[:SHOWN_OF_EACH]
        ]
        return {
            "listed": [memory for _, row in items for memory in _memories_in(row)],
            "items": [(name, row, name == "proposals" and replaced[row.id]) for name, row in items],
            "releasable": [
                row
                for name, row in items
                if name == "promotions" and promotions.may_release(self.actor, row)
            ],
            "more": max(self.menu.to_review - shown, 0),
        }

    @action(RowForm, VersionForm)
    def approve(self, id: str, version: int) -> Outcome:
        approved = lifecycle.approve(actor=self.actor, memory_id=id, version=version)
        return memory_messages.with_state(self.actor, "Approved.", approved)

    decline = row_action(
        lifecycle.decline,
        "memory_id",
        "Declined. It is listed under Archived in its scope.",
        OptionalVersionForm,
    )

    @action(ConflictForm)
    def settle(self, id: str, other: str, keep: str, versions: dict[str, int]) -> Outcome:
        lifecycle.settle_pair(
            actor=self.actor,
            kept_id=id,
            other_id=other,
            keep_both=keep == "both",
            versions=versions,
        )
        return memory_messages.with_state(self.actor, "Settled.", access.get_memory(self.actor, id))

    confirm = row_action(lifecycle.confirm, "memory_id", "Confirmed.", VersionForm)
    archive = row_action(
        lifecycle.archive, "memory_id", memory_messages.archived, OptionalVersionForm
    )
    release = row_action(
        promotions.release,
        "promotion_id",
        lambda promotion: PROMOTION_MESSAGES[promotions.state(promotion)],
        OptionalVersionForm,
    )
    refuse_promotion = row_action(promotions.decline, "promotion_id", "It stays in its project.")

    @action(PromotionForm)
    def promote(self, id: str, target: str, version: int | None) -> Outcome:
        done = promotions.promote(actor=self.actor, memory_id=id, target=target, version=version)
        return PROMOTION_MESSAGES[promotions.state(done)]

    accept_link = row_action(links.accept, "link_id", describe, RecordVersionForm)
    decline_link = row_action(links.end, "link_id", describe)
    dismiss = row_action(suggestions.dismiss, "memory_id", "You will not be asked again.")
    keep = row_action(causes.review, "memory_id", "It stays as it is.", VersionForm)

    def _attach_changed_causes(self, flagged: list[Any]) -> None:
        edges = access.changed_causes(self.actor).filter(source__in=flagged).order_by("id")
        found = list(edges.select_related(*(f"target__{name}" for name in RELATED)))
        for memory in flagged:
            memory.changed_causes = [edge.target for edge in found if edge.source_id == memory.id]

    def _replaced(self, proposals: list[Memory]) -> dict[UUID, list[Memory]]:
        """What approving each would replace: those that it supersedes, and those with its key."""
        active = access.memories(self.actor).filter(status=Status.ACTIVE)
        named = access.edges(self.actor).filter(
            type=EdgeType.SUPERSEDES, source__in=proposals, target__status=Status.ACTIVE
        )
        replaced = defaultdict(list)
        for edge in named.select_related("target"):
            replaced[edge.source_id].append(edge.target)
        keys = {proposal.key for proposal in proposals} - {""}
        for holder in active.filter(key__in=keys, restricted=False):
            for proposal in proposals:
                if _slot(holder) == _slot(proposal) and holder not in replaced[proposal.id]:
                    replaced[proposal.id].append(holder)
        return replaced


def _memories_in(row: Any) -> list[Memory]:
    parts = [row, *(getattr(row, name, None) for name in ("source", "target", "memory"))]
    return [part for part in parts if isinstance(part, Memory)]


def _slot(memory: Memory) -> tuple:
    return memory.scope_id, memory.key, memory.labels
