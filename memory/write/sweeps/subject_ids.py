"""An end user's id that holds the value gives way to its digest.

Their records stay together under it, and apart from everybody else's.
"""

from django.db.models import F, Func, JSONField, QuerySet, Value

from memory import access
from memory.access.subjects import pseudonym
from memory.models import Conversation, Document, Memory, Message, Trace
from memory.models.sources import erased_key
from memory.search import index
from memory.write.subject_erasure import ERASED
from memory.write.sweeps.places import Place, Sweep, tokens
from memory.write.sweeps.plan import Plan, system_actor
from permissions import events
from permissions.actor import Actor


class SubjectIds(Place):
    def find(self, sweep: Sweep, plan: Plan) -> list:
        seen = self._ids(sweep, sweep.actor)
        plan.others.update(f"subject {subject}" for subject in seen)
        return sorted(self._ids(sweep, sweep.seer) if sweep.include_hidden else seen)

    def erase(self, sweep: Sweep, ids: list) -> None:
        system = system_actor(sweep.scopes)
        for subject in ids:
            self._keep_imports_out(sweep, subject)
            new = erased_key(sweep.actor.organisation.id, subject)
            for rows in (*_records(sweep, system), _traces(sweep), _tokens(sweep)):
                rows.filter(subject=subject).update(subject=new)
            theirs = {"scope__in": sweep.scopes, "subject": new}
            messages = Message.objects.filter(
                conversation__in=Conversation.objects.filter(**theirs)
            )
            bound = Value({"subject": new}, JSONField())
            limits = Func(F("sender_limits"), bound, function="jsonb_concat")
            messages.update(sender_limits=limits)
            index.renew(Memory.objects.filter(**theirs))
            index.renew(Document.objects.filter(**theirs))
            index.renew(messages)

    def _keep_imports_out(self, sweep: Sweep, subject: str) -> None:
        """Tombstones are looked up by subject, so an old export would no longer meet them."""
        tables = _records(sweep, system_actor(sweep.scopes))
        homes = {
            key for rows in tables for (key,) in rows.filter(subject=subject).values_list("scope")
        }
        for scope in sweep.scopes:
            if scope.id in homes:
                events.audit(sweep.actor, ERASED, scope, pseudonym(scope, subject))

    def _ids(self, sweep: Sweep, seer: Actor) -> set[str]:
        traces = _traces(sweep)
        if not seer.system:
            traces = traces.filter(id__in=access.traces(seer))
        tables = [
            *_records(sweep, seer),
            traces,
            *([_tokens(sweep)] if sweep.is_everywhere else []),
        ]
        likely = (rows.filter(subject__regex=sweep.literal.probe) for rows in tables)
        found = {
            one for rows in likely for one in rows.values_list("subject", flat=True).distinct()
        }
        return set(filter(sweep.literal.is_in, found))


def _records(sweep: Sweep, seer: Actor) -> list[QuerySet]:
    tables: list[QuerySet] = [
        access.memories(seer),
        access.conversations(seer, erased=True),
        access.documents(seer, erased=True),
    ]
    return [rows.filter(scope__in=sweep.scopes) for rows in tables]


def _traces(sweep: Sweep) -> QuerySet[Trace]:
    traces = Trace.objects.filter(person__organisation=sweep.actor.organisation)
    ids = [scope.id for scope in sweep.scopes]
    return traces if sweep.is_everywhere else traces.filter(scope_ids__overlap=ids)


def _tokens(sweep: Sweep) -> QuerySet:
    """One that reaches other scopes too must go on serving the subject of that id there."""
    bound = tokens().filter(principal__organisation=sweep.actor.organisation)
    ids = [scope.id for scope in sweep.scopes]
    return bound if sweep.is_everywhere else bound.filter(scope_ids__contained_by=ids)
