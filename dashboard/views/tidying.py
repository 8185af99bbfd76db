"""Tidying: filter memories, change all that match, see what was done, and undo it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from django import forms
from django.db.models import Q, QuerySet
from django.template.defaultfilters import pluralize
from django.urls import reverse

from dashboard import memory_messages
from dashboard.choices import (
    KINDS,
    Choices,
    all_members,
    held_scopes,
    may_change,
    scope_choices,
    scope_title,
)
from dashboard.forms import CommaList, Day, Form, Hidden, HiddenList, Line, Select
from dashboard.pages import Context, Outcome, Page, action
from dashboard.views.memories import RELATED
from dashboard.views.memory_forms import parse_versions, versions_of
from lorecore import limits
from memory import access
from memory.access.tasks import live_claims
from memory.access.tidyings import CAPTURED_BY, containing, get_tidying, tidyings
from memory.models import Memory, Status
from memory.models.tidyings import Reason, Tidying, TidyingAction
from memory.write.tidying import changes, moving, undoing
from memory.write.tidying.selection import MOST_SELECTED, in_words
from permissions.actor import Actor
from permissions.roles import Role

CHANGES_A_PAGE = 20
# The columns that `may_change` reads.
RIGHTS = ("scope", "author", "kind", "status", "subject", "restricted", "published")
READERS = [
    ("", "Any"),
    ("quick", "The quick reader"),
    ("careful", "The careful reader"),
    ("import", "An import"),
    ("typed", "Typed, or sent by an agent"),
    ("upkeep", "The summarize job"),
]
STATUSES = [
    ("", "Current"),
    (Status.PROPOSED.value, "Proposed"),
    (Status.RESOLVED.value, "Resolved"),
    (Status.SUPERSEDED.value, "Replaced"),
    (Status.ARCHIVED.value, "Archived"),
]
# For what it did, and for what undoing it did.
VERBS: dict[str, tuple[str, str]] = {
    TidyingAction.ARCHIVE: ("Archived", "Restored"),
    TidyingAction.RETAG: ("Retagged", "Restored the tags of"),
    TidyingAction.MOVE: ("Moved", "Moved back"),
}


class Group(NamedTuple):
    name: str
    heading: str
    ids: list[str]


def writable_scopes(actor: Actor) -> Choices:
    held = (scope for scope in actor.scopes if actor.role_on(scope) >= Role.WRITER)
    return scope_choices(scope for scope in held if not scope.archived_at)


class MatchForm(Form):
    use_required_attribute = False
    q = Line(
        "Contains",
        required=False,
        max_length=limits.TITLE,
        widget=forms.SearchInput,
        placeholder='Words, or "a phrase"',
    )
    scope = Select(held_scopes, blank="Everywhere", label="Where", required=False)
    author = Select(all_members, blank="Anyone", required=False)
    reader = forms.ChoiceField(label="Captured by", choices=READERS, required=False)
    kind = forms.ChoiceField(choices=[("", "Any"), *KINDS], required=False)
    tag = Line("Tag", required=False, max_length=limits.NAME)
    status = forms.ChoiceField(choices=STATUSES, required=False)
    since = Day("From")
    until = Day("To", end=True)

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and since > until:
            self.add_error("since", "The start date is after the end date.")

    def matches(self, actor: Actor) -> QuerySet[Memory]:
        """A filter that is not valid matches nothing. Ignoring it would match too much."""
        if self.errors:
            return access.memories(actor).none()
        chosen = self.cleaned_data
        scope_ids = [one.id for one in actor.scopes if chosen["scope"] in ("", one.label)]
        also = containing(chosen["q"]) & CAPTURED_BY.get(chosen["reader"], Q())
        if chosen["author"]:
            # Unlike `MemoryFilter.author`, this includes notes from their conversations.
            kind, _, slug = chosen["author"].partition(":")
            also &= Q(author__kind=kind, author__slug=slug)
        wanted = access.MemoryFilter(
            kind=[chosen["kind"]] if chosen["kind"] else [],
            status=[chosen["status"] or Status.ACTIVE],
            also=also & Q(scope_id__in=scope_ids),
            **{name: chosen[name] for name in ("tag", "since", "until")},
        )
        return access.filtered(actor, wanted)


class SelectionForm(Form):
    """Each value is `id:version`, so only what the person saw is changed."""

    selected = HiddenList(required=False)
    # Every match, on whichever page, with spaces between them.
    everything = Hidden(required=False)

    def clean(self) -> Context:
        cleaned = self.cleaned_data
        chosen = [*cleaned.pop("selected", ()), *cleaned.pop("everything", "").split()]
        return cleaned | {"versions": parse_versions(chosen)}


class RetagForm(SelectionForm):
    add = CommaList("Add tags", required=False, placeholder="With commas between them")
    remove = CommaList("Remove tags", required=False)


class MoveForm(SelectionForm):
    use_required_attribute = False
    target = Select(writable_scopes, blank="Choose…", label="Move to")


class TidyActions(Page):
    """For a page that includes `tidying/tools.html`."""

    @property
    def ticked(self) -> list[str]:
        return self.request.POST.getlist("selected")

    @action(SelectionForm)
    def archive_all(self, versions: dict[str, int]) -> Outcome:
        return report(self, changes.archive(actor=self.actor, versions=versions))

    @action(RetagForm)
    def retag(self, versions: dict[str, int], add: list[str], remove: list[str]) -> Outcome:
        done = changes.retag(actor=self.actor, versions=versions, add=add, remove=remove)
        return report(self, done)

    @action(MoveForm)
    def move(self, versions: dict[str, int], target: str) -> Outcome:
        asked: Context = {"actor": self.actor, "versions": versions, "target": target}
        plan = moving.preview(**asked)
        self.require_confirmation(
            f"Move {_memories(plan.moving)} to {scope_title(plan.target)}?",
            [
                _gains(plan.new_readers),
                "Agents get them there, and no longer here. Each keeps its author and authority.",
                "The originals stay here as archived, with their history. Conversations stay too.",
                *in_words(plan.left_out),
            ],
            button="Move them",
        )
        return report(self, moving.move(**asked, agreed=plan.new_readers))


class Tidy(TidyActions):
    template = "tidying/matches.html"
    section = "tidy"

    def context(self) -> Context:
        form = self.filters(MatchForm)
        rows = form.matches(self.actor).order_by("-occurred_at", "id")
        shown = self.paged(rows.select_related(*RELATED))
        newest = rows.only("version", *RIGHTS).prefetch_related("scope")[:MOST_SELECTED]
        everything = [memory for memory in newest if may_change(self.actor, memory)]
        return {
            "filters": form,
            "shown": shown,
            "claims": live_claims(list(shown)),
            "everything": versions_of(*everything),
            "selectable": len(everything),
            "is_capped": shown.paginator.count > MOST_SELECTED,
            "may_tidy": everything or any(may_change(self.actor, memory) for memory in shown),
        }


class Tidyings(Page):
    template = "tidying/changes.html"
    section = "tidy"

    def context(self) -> Context:
        shown = self.paged(tidyings(self.actor).order_by("-created_at", "id"), CHANGES_A_PAGE)
        return {"shown": shown, "rows": [(tidying, summary(tidying)) for tidying in shown]}


class OneTidying(Page):
    template = "tidying/report.html"
    section = "tidy"

    def load(self, id: str) -> None:
        self.tidying = get_tidying(self.actor, id)

    def context(self) -> Context:
        tidying = self.tidying
        groups = _groups(tidying)
        wanted = self.request.GET.get("list")
        current = next((group for group in groups if group.name == wanted), groups[0])
        rows = access.memories(self.actor).filter(id__in=current.ids).select_related(*RELATED)
        return {
            "tidying": tidying,
            "summary": summary(tidying),
            "retention": self._retention(),
            "groups": groups,
            "current": current,
            "shown": self.paged(rows.order_by("-occurred_at", "id")),
        }

    @action()
    def undo(self) -> Outcome:
        return report(self, undoing.undo(actor=self.actor, tidying_id=self.tidying.id))

    def _retention(self) -> list[str]:
        """A retention period can erase what was archived while it could still be undone."""
        brief = [scope for scope in self.actor.scopes if scope.retention_days]
        rows = access.memories(self.actor).filter(
            id__in=list(self.tidying.changed), scope__in=brief, status=Status.ARCHIVED
        )
        homes = set(rows.values_list("scope", flat=True).distinct())
        return [memory_messages.retention(scope) for scope in brief if scope.id in homes]


def report(page: Page, tidying: Tidying) -> Outcome:
    left_out = tidying.not_undone if tidying.undone_at else tidying.left_out
    message = " ".join([f"{summary(tidying)}.", *in_words(left_out)])
    finish = page.partly_done if left_out else page.done
    return finish(message, to=reverse("tidying", args=[tidying.id]))


def summary(tidying: Tidying) -> str:
    did, undid = VERBS[tidying.action]
    count = len(tidying.changed)
    if tidying.undone_at:
        return f"{undid} {_share(count - len(tidying.not_undone), count)}"
    where = f" to {scope_title(tidying.target)}" if tidying.target else ""
    return f"{did} {_share(count, count + len(tidying.left_out))}{where}"


def _share(count: int, total: int) -> str:
    return _memories(total) if count == total else f"{count:,} of {_memories(total)}"


def _memories(count: int) -> str:
    return f"{count:,} memor{pluralize(count, 'y,ies')}"


def _gains(labels: list[str]) -> str:
    if not labels:
        return "Nobody who cannot read them now will read them, until somebody joins it."
    names = [
        "a linked project" if label == "project" else label.replace("project:", "the project ")
        for label in labels
    ]
    return f"These will be able to read them, and cannot now: {', '.join(names)}."


def _groups(tidying: Tidying) -> list[Group]:
    done = [key for key in tidying.changed if key not in tidying.not_undone]
    if tidying.undone_at:
        first = Group("done", "Undone", done)
    else:
        first = Group("done", VERBS[tidying.action][0], [tidying.copies.get(k, k) for k in done])
    kept = {tidying.copies.get(key, key): why for key, why in tidying.not_undone.items()}
    return [first, *_by_reason("Not undone", kept), *_by_reason("Left out", tidying.left_out)]


def _by_reason(outcome: str, reasons: Mapping[str, str]) -> list[Group]:
    ids = defaultdict(list)
    for key, why in reasons.items():
        ids[why].append(key)
    prefix = outcome.lower().replace(" ", "_")
    return [Group(f"{prefix}_{why}", f"{outcome}. {Reason(why).label}", ids[why]) for why in ids]
