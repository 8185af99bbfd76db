"""Replaces a subject's id that holds the value with its hash.

Their records stay together under the new id, and apart from everybody else's.
"""

from django.db.models import F, Func, JSONField, QuerySet, Value

from memory import access
from memory.access.subjects import pseudonym
from memory.models import Conversation, Document, Memory, Message, Trace
from memory.models.sources import erased_key
from memory.search import index
from memory.write.erasure import keys
from memory.write.erasure.blanking import system_actor
from memory.write.erasure.by_subject import ERASED
from memory.write.erasure.plan import Plan
from memory.write.erasure.values.places import Place, ValueSearch, tokens
from permissions import events
from permissions.actor import Actor


class SubjectIds(Place):
    def find(self, search: ValueSearch, plan: Plan) -> list:
        seen = self._ids(search, search.actor)
        plan.others.update(f"subject {subject}" for subject in seen)
        return sorted(self._ids(search, search.viewer) if search.include_hidden else seen)

    def erase(self, search: ValueSearch, ids: list) -> None:
        system = system_actor(search.scopes)
        for subject in ids:
            self._keep_imports_out(search, subject)
            new = erased_key(search.actor.organisation.id, subject)
            keys.free_keys(Conversation.objects.filter(scope__in=search.scopes), subject, new)
            for rows in (*_records(search, system), _traces(search), _tokens(search)):
                rows.filter(subject=subject).update(subject=new)
            theirs = {"scope__in": search.scopes, "subject": new}
            messages = Message.objects.filter(
                conversation__in=Conversation.objects.filter(**theirs)
            )
            bound = Value({"subject": new}, JSONField())
            limits = Func(F("sender_limits"), bound, function="jsonb_concat")
            messages.update(sender_limits=limits)
            index.renew(Memory.objects.filter(**theirs))
            index.renew(Document.objects.filter(**theirs))
            index.renew(messages)

    def _keep_imports_out(self, search: ValueSearch, subject: str) -> None:
        """Log the old id as erased, or importing an old export would bring it back."""
        tables = _records(search, system_actor(search.scopes))
        homes = {
            key for rows in tables for (key,) in rows.filter(subject=subject).values_list("scope")
        }
        for scope in search.scopes:
            if scope.id in homes:
                events.audit(search.actor, ERASED, scope, pseudonym(scope, subject))

    def _ids(self, search: ValueSearch, viewer: Actor) -> set[str]:
        traces = _traces(search)
        if not viewer.system:
            traces = traces.filter(id__in=access.traces(viewer))
        tables = [
            *_records(search, viewer),
            traces,
            *([_tokens(search)] if search.is_everywhere else []),
        ]
        likely = (rows.filter(subject__regex=search.literal.probe) for rows in tables)
        found = {
            one for rows in likely for one in rows.values_list("subject", flat=True).distinct()
        }
        return set(filter(search.literal.is_in, found))


def _records(search: ValueSearch, viewer: Actor) -> list[QuerySet]:
    tables: list[QuerySet] = [
        access.memories(viewer),
        access.conversations(viewer, erased=True),
        access.documents(viewer, erased=True),
    ]
    return [rows.filter(scope__in=search.scopes) for rows in tables]


def _traces(search: ValueSearch) -> QuerySet[Trace]:
    traces = Trace.objects.filter(person__organisation=search.actor.organisation)
    ids = [scope.id for scope in search.scopes]
    return traces if search.is_everywhere else traces.filter(scope_ids__overlap=ids)


def _tokens(search: ValueSearch) -> QuerySet:
    """Leave out tokens that reach other scopes too, where the subject keeps the old id."""
    bound = tokens().filter(principal__organisation=search.actor.organisation)
    ids = [scope.id for scope in search.scopes]
    return bound if search.is_everywhere else bound.filter(scope_ids__contained_by=ids)
