"""A scope's end users, for its admins. Opening either page is logged."""

from django import forms
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.urls import reverse

from dashboard import inbox
from dashboard.forms import Form, Line
from dashboard.pages import Context, Outcome, action
from dashboard.views.memories import RELATED
from dashboard.views.scopes import ScopePage
from lorecore import limits
from lorecore.errors import NotFound
from memory import access
from memory.access.subjects import subjects_in
from memory.context.profile import profile_of
from memory.models import Status
from memory.portability import exporting
from memory.write import browsing
from memory.write.erasure.by_subject import erase_subject
from permissions.roles import Role

SUBJECTS_A_PAGE = 50
MOST_PER_LIST = 50


class FindForm(Form):
    find = Line("Id contains", required=False, max_length=limits.NAME)
    after = forms.CharField(widget=forms.HiddenInput, required=False, strip=False)


class SubjectForm(Form):
    id = forms.CharField(max_length=limits.NAME, strip=False)


class Subjects(ScopePage):
    template = "scopes/subjects.html"
    tab = "subjects"

    def context(self) -> Context:
        chosen = self.filters(FindForm).cleaned_data
        found = subjects_in(
            browsing.browse(self.actor, self.scope),
            self.scope,
            after=chosen.get("after", ""),
            containing=chosen.get("find", ""),
            limit=SUBJECTS_A_PAGE + 1,
        )
        rows = found[:SUBJECTS_A_PAGE]
        return {**chosen, "rows": rows, "more": len(found) > len(rows) and rows[-1].id}


class OneSubject(ScopePage):
    """The id is in the query, since a browser would rewrite one such as `../a` in a path."""

    template = "scopes/subject.html"
    tab = "subjects"

    def load(self, scope: str) -> None:
        super().load(scope)
        access.get_scope(self.actor, scope, need=Role.ADMIN)
        self.subject = self.filters(SubjectForm).cleaned_data.get("id", "")
        if not self.subject.strip():
            raise NotFound("There is no such subject.")

    def get(self, request: HttpRequest) -> HttpResponseBase:  # type: ignore[override]
        if "export" not in request.GET:
            return self.show()
        lines = exporting.begin(self.actor.about(self.subject), self.scope)
        headers = {"Content-Disposition": 'attachment; filename="end-user.jsonl"'}
        return StreamingHttpResponse(lines, content_type=exporting.JSON_LINES, headers=headers)

    def context(self) -> Context:
        actor = browsing.open_subject(self.actor, self.scope, self.subject)
        theirs = {"scope": self.scope, "subject": self.subject}
        profile = profile_of(actor=actor, scope=self.scope)
        cited = access.citations(actor).filter(memory__in=profile.memories)
        sources = {
            one.memory_id: one.message
            for one in cited.select_related("message").defer("message__content")
        }
        memories = access.memories(actor).filter(**theirs).select_related(*RELATED)
        others = memories.exclude(status__in=[Status.ACTIVE, Status.ERASED]).order_by("-updated_at")
        conversations = access.conversations(actor).filter(**theirs).order_by("-updated_at")
        documents = access.documents(actor).filter(**theirs).defer("text").order_by("-created_at")
        conflicts = inbox.conflicts(actor).filter(source__subject=self.subject)
        return {
            "profile": profile,
            "known": [(memory, sources.get(memory.id)) for memory in profile.memories],
            "contested": {
                key for pair in conflicts.values_list("source", "target") for key in pair
            },
            "others": others[:MOST_PER_LIST],
            "conversations": conversations[:MOST_PER_LIST],
            "documents": documents[:MOST_PER_LIST],
            "whole": erase_subject(
                actor=self.actor, scope=self.scope.label, subject=self.subject, dry_run=True
            ),
        }

    @action()
    def erase(self) -> Outcome:
        erased = erase_subject(actor=self.actor, scope=self.scope.label, subject=self.subject)
        return self.done(
            f"Erased. Memories: {erased.memories:,}. Messages: {erased.messages:,}. "
            f"Documents: {erased.documents:,}. Traces: {erased.traces:,}. Receipt: {erased.id}.",
            to=reverse("subjects", args=[self.scope.label]),
        )
