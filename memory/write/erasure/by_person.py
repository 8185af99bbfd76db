"""Erases a member's records, including those that the caller cannot see."""

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.apps import apps
from django.db import transaction
from django.db.models import Q

from memory import access
from memory.access.tasks import task_notes
from memory.models import AgentSession, Case, PinnedQuestion, TaskNote, Trace
from memory.write import locks
from memory.write.erasure import erase, sizing
from memory.write.erasure.blanking import system_actor
from memory.write.erasure.plan import Erased, Plan, erase_memories, ids_of
from permissions import directory
from permissions.actor import Actor
from permissions.models import Principal, Scope
from permissions.projects import require_unlimited_person


@transaction.atomic
def erase_person(
    *, actor: Actor, username: str, dry_run: bool = False, previewed: str | None = None
) -> Erased:
    """Erase their own scope, and everything that they or an agent acting for them wrote."""
    require_unlimited_person(actor, "erase a person")
    members = Principal.objects.filter(organisation=actor.organisation, kind=Principal.Kind.PERSON)
    person = directory.one(members.filter(slug=username.removeprefix("person:")), "such person")
    actor.require_org_admin("erase a person")
    actor = actor.across_subjects()
    scopes = list(Scope.objects.filter(organisation=actor.organisation))
    sizing.move_if_scopes_are_large(actor.organisation, scopes)
    system = system_actor(scopes)
    theirs = Q(scope__keeper=person) | Q(author=person) | Q(acting_for=person)
    spoken = theirs | Q(person=person)
    their_cases = Q(scope__keeper=person) | Q(author=person)
    conversations = access.conversations(system, erased=True).filter(spoken)
    if not dry_run:
        locks.lock_scopes(scope.id for scope in scopes)
        erase.lock_conversations(conversations)
    plan = Plan(actor, person.label, [], request=None, include_hidden=True)
    plan.add_memories(access.memories(actor).filter(theirs).order_by("-created_at"))
    plan.add_passages()
    plan.add_conversations(access.conversations(actor).filter(spoken))
    plan.documents = ids_of(access.documents(actor).filter(theirs))
    plan.others = set(map(str, ids_of(access.cases(actor).filter(their_cases))))
    plan.others |= set(map(str, ids_of(access.pinned_questions(actor).filter(theirs))))

    notes = TaskNote.objects.filter(Q(author=person) | Q(acting_for=person))
    noted = access.memories(actor).filter(id__in=notes.values("memory")).only("scope", "restricted")
    plan.others |= set(map(str, ids_of(task_notes(actor, list(noted)).filter(id__in=notes))))

    def work() -> None:
        notes.delete()
        Trace.objects.filter(person=person).delete()
        AgentSession.objects.filter(person=person).delete()
        Case.objects.filter(their_cases).delete()
        PinnedQuestion.objects.filter(theirs).delete()
        erase_memories(actor, ids_of(access.memories(system).filter(theirs)))
        erase.blank_conversations(actor, conversations)
        erase.blank_documents(actor, access.documents(system).filter(theirs))
        _erase_revoked_connections(person)
        if person.removed_at:
            Principal.objects.filter(id=person.id).update(name="", email="")
            Scope.objects.filter(principal=person).update(name=person.slug)
            SocialAccount.objects.filter(user=person).delete()
            EmailAddress.objects.filter(user=person).delete()

    return plan.carry_out(work, dry_run=dry_run, previewed=previewed)


def _erase_revoked_connections(person: Principal) -> None:
    """Their OAuth connections, which offboarding revokes, and the clients that only they used."""
    ended = apps.get_model("agents.OAuthConnection").objects.filter(
        token__person=person, token__revoked_at__isnull=False
    )
    client_ids = list(ended.values_list("client", flat=True))
    ended.delete()
    clients = apps.get_model("agents.OAuthClient").objects
    clients.filter(id__in=client_ids, connections=None).delete()
