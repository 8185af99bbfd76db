"""One memory: as a page of its own, and as an entry that is changed in place."""

from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.utils import timezone
from django.utils.html import escape

from dashboard import diffs, memory_messages
from dashboard.choices import holder_choices, member_choices
from dashboard.forms import Form, Hidden, RoleField, RowForm, Select
from dashboard.pages import Context, Outcome, Page, action, write_action
from dashboard.views.memory_forms import (
    EditForm,
    OptionalVersionForm,
    QuickEditForm,
    SettleForm,
    VersionForm,
    versions_of,
)
from federation import promotions
from lorecore.errors import Forbidden
from memory import access, freshness
from memory.access import withheld
from memory.access.tasks import live_claims, task_states
from memory.context.skills import track_records
from memory.kinds import RESOLVABLE, Kind
from memory.models import Citation, EdgeType, Memory, Revision, Signal, Status
from memory.models.tidyings import MOVED_AWAY
from memory.write import causes, claims, feedback, lifecycle, sharing, supersession
from memory.write.reconcile import links
from memory.write.revise import revise
from permissions import directory, grants
from permissions.models import ScopeKind
from permissions.roles import Role

# The relations to select with any list of memories.
RELATED = ("scope", "author", "acting_for")
MOST_LISTED = 100
VERSIONS_A_PAGE = 20
QUOTED_AROUND = 240
# For each edge type, the heading for outgoing edges and the heading for incoming ones.
EDGE_HEADINGS: dict[str, tuple[str, str]] = {
    EdgeType.SUPERSEDES: ("Replaces", "Replaced by"),
    EdgeType.CAUSED_BY: ("Caused by", "Led to"),
    EdgeType.DERIVED_FROM: ("Derived from", "Summarised in"),
    EdgeType.RESTATES: ("Says the same as", "Says the same as"),
}


PROMOTION_MESSAGES = {
    "requested": "Asked. It waits for an admin of the project.",
    "released": "Released. It waits for a writer of the organisation.",
    "promoted": "Promoted.",
    "declined": "This promotion was declined.",
}


class Quote(NamedTuple):
    citation: Citation
    before: str
    passage: str
    after: str


class FeedbackForm(Form):
    signal = forms.ChoiceField(choices=Signal.choices, widget=forms.HiddenInput)


class PromoteForm(OptionalVersionForm):
    target = Hidden()


class ClaimForm(Form):
    claim = Hidden()


class ShareForm(Form):
    principal = Select(holder_choices, label="Share this memory with")
    role = RoleField(Role.WRITER)


class MemoryActions(Page):
    def load(self, id: str) -> None:
        self.memory = access.get_memory(self.actor, id)
        self.section = self.memory.scope.label
        self.arguments = {"actor": self.actor, "memory_id": self.memory.id}

    def initial(self, name: str) -> Context:
        if name != "edit":
            return {}
        return {field: getattr(self.memory, field) for field in EditForm.base_fields}

    pin = write_action(revise, memory_messages.pinned, VersionForm, pinned=True)
    unpin = write_action(revise, "Unpinned.", VersionForm, pinned=False)
    unrestrict = write_action(revise, memory_messages.opened, VersionForm, restricted=False)
    archive = write_action(lifecycle.archive, memory_messages.archived, OptionalVersionForm)

    @action(OptionalVersionForm)
    def restore(self, version: int | None) -> Outcome:
        restored = lifecycle.restore(**self.arguments, version=version)
        return memory_messages.with_state(self.actor, "Restored.", restored)

    @action(VersionForm)
    def restrict(self, version: int) -> Outcome:
        memory = revise(**self.arguments, version=version, restricted=True)
        return memory_messages.restricted(self.actor, memory)

    resolve = write_action(
        lifecycle.resolve, "Resolved. Agents no longer get it.", OptionalVersionForm
    )

    @action(EditForm)
    def edit(self, **_: Any) -> Outcome:
        form = self.forms["edit"]
        edits, stored = form.edits, form.as_shown(self.memory)
        theirs = diffs.changes(form.as_sent(first=True), stored)
        if form.cleaned_data["version"] != self.memory.version and theirs:
            return self._show_clash(form, stored, theirs)
        # A newer version that changed none of this form's fields, such as a pin, is accepted.
        saved = revise(**self.arguments, version=self.memory.version, **edits)
        if saved.version == self.memory.version:
            return "Nothing was different, so nothing was saved."
        return memory_messages.with_state(self.actor, "Saved.", saved)

    def _show_clash(self, form: Any, stored: dict[str, str], theirs: list) -> HttpResponse:
        carried = form.carried_over(self.memory)
        self.forms["edit"] = self.form("edit", carried)
        yours = diffs.changes(stored, {name: carried[name] for name in stored})
        clash = {"theirs": theirs, "yours": yours}
        return self.show(status=409, refused=self.forms["edit"], clash=clash)


class Entry(MemoryActions):
    template = "memories/entry.html"

    def context(self) -> Context:
        is_editing = self.request.method == "GET" and "edit" in self.request.GET
        memory = access.get_memory(self.actor, self.memory.id)
        return {
            "memory": memory,
            "claims": live_claims([memory]),
            "is_editing": is_editing,
            "alone": True,
        }

    def form(self, name: str, data: Any = None) -> Form:
        form = super().form(name, data)
        form.auto_id = f"{name}-{self.memory.id}-%s"
        return form

    def done(self, message: str, to: str = "") -> HttpResponse:
        self.actor.refresh()
        return self.show(said=message)

    @action(QuickEditForm)
    def edit(self, **_: Any) -> Outcome:
        return super().edit()


class MemoryPage(MemoryActions):
    template = "memories/page.html"

    def context(self) -> Context:
        memory = self.memory
        role = access.role_on(self.actor, memory)
        promotable = access.memories(self.actor).filter(promotions.promotable(), id=memory.id)
        return {
            "memory": memory,
            "is_resolvable": memory.kind in RESOLVABLE,
            "may_erase": role == Role.ADMIN,
            "may_approve": self.actor.role_on(memory.scope) >= Role.WRITER,
            "manages": self.manages,
            "temperature": freshness.temperature(memory, timezone.now()),
            "is_promotable": memory.scope.kind == ScopeKind.PROJECT and promotable.exists(),
            "standing": memory.kind == Kind.SKILL
            and track_records(self.actor, [str(memory.id)])[str(memory.id)].standing,
            "task": memory.kind == Kind.TASK
            and task_states(self.actor, [memory.id]).get(memory.id),
            "quotes": self._quotes(),
            "live_holders": access.live_holders(self.actor, memory),
            "changed_causes": self._changed_causes(),
            "sources": access.document_citations_of(self.actor, [self.memory])[:MOST_LISTED],
            **self._related(),
            **self._history_and_readers(),
        }

    def form(self, name: str, data: Any = None) -> Form:
        form = super().form(name, data)
        if name == "share" and not self.manages:
            own_agents = directory.principals(self.actor).filter(owner=self.person)
            form.set_choices("principal", member_choices(own_agents))
        return form

    @cached_property
    def manages(self) -> bool:
        """Whether the person may share it with others."""
        is_admin = self.actor.role_on(self.memory.scope) == Role.ADMIN
        return is_admin or sharing.is_keeper(self.actor, self.memory)

    @action(VersionForm)
    def approve(self, version: int) -> Outcome:
        approved = lifecycle.approve(**self.arguments, version=version)
        return memory_messages.with_state(self.actor, "Approved.", approved)

    confirm = write_action(
        lifecycle.confirm, "Confirmed. Agents can no longer overrule it.", VersionForm
    )
    keep = write_action(causes.review, "It stays as it is.", VersionForm)
    unlink = write_action(links.unlink, "They are no longer marked as saying the same.")

    @action(PromoteForm)
    def promote(self, target: str, version: int | None) -> Outcome:
        promotion = promotions.promote(**self.arguments, target=target, version=version)
        return PROMOTION_MESSAGES[promotions.state(promotion)]

    release = write_action(claims.release, "Released. Any writer can claim it.", ClaimForm)
    decline = write_action(
        lifecycle.decline, "Declined. It is archived, and can be restored.", OptionalVersionForm
    )

    @action(SettleForm)
    def settle(self, **fields: Any) -> Outcome:
        lifecycle.settle(**self.arguments, **fields)
        settled = access.get_memory(self.actor, self.memory.id)
        return memory_messages.with_state(self.actor, "Settled.", settled)

    @action(FeedbackForm)
    def judge(self, signal: str) -> Outcome:
        feedback.give(**self.arguments, signal=signal)
        return f"Noted as {signal}."

    @action(ShareForm)
    def share(self, principal: str, role: Role) -> Outcome:
        sharing.share(**self.arguments, principal=principal, role=role)
        return memory_messages.shared(self.actor, self.memory, principal, role)

    @action(RowForm)
    def unshare(self, id: str) -> Outcome:
        holder = grants.holder_of(sharing.get_grant(self.actor, id)).label
        sharing.revoke(actor=self.actor, grant_id=id)
        if not access.memories(self.actor).filter(id=self.memory.id).exists():
            return self.done("You can no longer see that memory.", to="home")
        return memory_messages.unshared(self.actor, self.memory, holder)

    def _changed_causes(self) -> list[Memory]:
        edges = access.changed_causes(self.actor).filter(source=self.memory).order_by("id")
        related = (f"target__{name}" for name in RELATED)
        return list(dict.fromkeys(edge.target for edge in edges.select_related(*related)))

    def _quotes(self) -> list[Quote]:
        cited = access.citations(self.actor).filter(memory=self.memory)
        citations = list(cited.select_related("message__conversation").order_by("id")[:MOST_LISTED])
        messages = withheld.as_transcript(self.actor, [citation.message for citation in citations])
        quotes = []
        for citation, message in zip(citations, messages, strict=True):
            text, start, end = message.content, citation.start, citation.end
            before = ("…" if start > QUOTED_AROUND else "") + text[:start][-QUOTED_AROUND:]
            after = text[end:][:QUOTED_AROUND] + ("…" if len(text) > end + QUOTED_AROUND else "")
            quotes.append(Quote(citation, before, text[start:end], after))
        return quotes

    def _related(self) -> Context:
        memory = self.memory
        edges = access.edges(self.actor).filter(Q(source=memory) | Q(target=memory))
        ends = [f"{end}__{name}" for end in ("source", "target") for name in RELATED]
        related: dict[str, list[Memory]] = {}
        for edge in edges.select_related(*ends).order_by("id")[:MOST_LISTED]:
            is_incoming = edge.target_id == memory.id
            other = edge.source if is_incoming else edge.target
            if edge.type == EdgeType.SUPERSEDES and not edge.source.published:
                heading = "Proposed to replace it" if is_incoming else "Would replace"
                related.setdefault(heading, []).append(other)
            elif edge.type == EdgeType.DERIVED_FROM and MOVED_AWAY in edge.source.provenance:
                related.setdefault("Moved from" if is_incoming else "Moved to", []).append(other)
            elif edge.type in EDGE_HEADINGS:
                related.setdefault(EDGE_HEADINGS[edge.type][is_incoming], []).append(other)
        contrary = supersession.opponents(self.actor, memory).select_related(*RELATED)
        opponents = list(contrary.order_by("created_at")) if memory.status == Status.ACTIVE else []
        return {
            "others": [memory, *opponents, *(other for some in related.values() for other in some)],
            "successors": related.pop("Replaced by", []),
            "related": related,
            "opponents": opponents,
            "versions_in_conflict": versions_of(memory, *opponents),
        }

    def _history_and_readers(self) -> Context:
        """Neither is shown for a memory that is seen through a link."""
        try:
            revisions = access.revisions(self.actor, self.memory)
            readers = access.readers(self.actor, self.memory)
        except Forbidden:
            return {"is_linked": True}
        newest_first = revisions.select_related("author", "acting_for").order_by("-version")
        versions = self.paged(newest_first, VERSIONS_A_PAGE)
        # One more than the page, for the oldest one on it to be compared with.
        shown = list(newest_first[max(versions.start_index() - 1, 0) : versions.end_index() + 1])
        history = [
            (new, _changes(old, new)) for new, old in zip(shown, [*shown[1:], None], strict=False)
        ]
        tables = sharing.visible_grants(self.actor)
        rows = [row for table in tables for row in table.filter(content_object=self.memory)]
        grant_ids = {grants.holder_of(row).label: row.id for row in rows}
        # Readers come highest role first. Keep each principal's highest for each kind of access.
        best = {(reader.principal, reader.through): reader for reader in reversed(readers)}
        readers = [reader for reader in readers if reader in best.values()]
        return {
            "versions": versions,
            "history": history[:VERSIONS_A_PAGE],
            "readers": [(reader, grant_ids.get(reader.principal)) for reader in readers],
        }


def _changes(old: Revision | None, new: Revision) -> list[diffs.Change]:
    if old is None:
        text = new.snapshot.get("text")
        return [diffs.Change("text", escape(text))] if text else []
    return diffs.changes(old.snapshot, new.snapshot)
