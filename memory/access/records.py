"""The memories, conversations and documents that an actor sees."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.fields.json import KT
from django.db.models.functions import MD5, Coalesce, NullIf

from lorecore.errors import Forbidden, NotFound
from memory.access.rights import effective_permissions, role_on
from memory.access.scopes import ScopeFilter
from memory.kinds import RULES, Kind
from memory.models import (
    Conversation,
    Document,
    Memory,
    MemoryPrincipalGrant,
    MemoryTeamGrant,
    Message,
    Revision,
    Status,
)
from memory.models.sources import SUBJECT_LABEL, key_or_erased
from permissions.actor import Actor
from permissions.directory import one
from permissions.models import Scope, ScopeKind
from permissions.names import as_ids
from permissions.roles import Role


def memory_filter(
    actor: Actor, scope_filter: ScopeFilter | None = None, *, id_field: str = "id"
) -> Q:
    """The one rule for memories.

    It works on any table with `scope_id, subject, kind, status, restricted, published, author_id`
    and `acting_for_id`, and the memory's id in `id_field`.
    """
    subjects = _subject_filter(
        actor,
        scope_filter,
        is_own=_written_by(actor),
        is_open=Q(restricted=False, published=True),
        is_rule=Q(kind__in=sorted(RULES)),
    )
    return _by_rights(actor, scope_filter, id_field) & subjects


def _subject_filter(
    actor: Actor,
    scope_filter: ScopeFilter | None,
    *,
    is_own: Q,
    is_open: Q,
    is_rule: Q | None = None,
    prefix: str = "",
) -> Q:
    """The one rule for end users: the general records, and those of the subjects that were named.

    `is_own` holds for what the actor wrote, and `is_open` for what all a scope's readers see.
    """

    def where(**conditions: object) -> Q:
        return Q(**{prefix + name: value for name, value in conditions.items()})

    general = where(subject="")
    named = [actor.subject] if actor.subject else sorted(actor.other_subjects)
    if not (named or actor.every_subject):
        return Q() if actor.system else general
    subject_scopes = [
        key
        for key in _scope_ids(actor, scope_filter)
        if not scope_filter or key not in scope_filter.implied
    ]
    theirs = where(subject__in=named, scope_id__in=subject_scopes)
    if actor.every_subject:
        managed = [key for key in subject_scopes if actor.roles[key] == Role.ADMIN]
        return (
            general
            | theirs
            | where(scope_id__in=managed)
            | where(scope_id__in=subject_scopes) & is_own
        )
    if actor.limits.subject:
        # Such a token may be in an end user's hands, so its issuer's private records stay out.
        personal = [scope.id for scope in actor.scopes if scope.kind == ScopeKind.PERSON]
        general &= is_open & ~where(scope_id__in=personal)
    elif actor.subject and not actor.system:
        # What is private may be another end user's, sent with no subject. Rules still hold.
        general &= is_open | is_rule if is_rule else is_open
    # The first condition is redundant, but lets Postgres use an index.
    return where(subject__in=["", *named]) & (general | theirs)


def _written_by(actor: Actor) -> Q:
    principal = actor.principal
    return Q(author_id=principal.id) | Q(acting_for_id=principal.id) if principal else Q()


def _by_rights(actor: Actor, scope_filter: ScopeFilter | None, id_field: str) -> Q:
    permissions = effective_permissions(actor)
    scope_ids = _scope_ids(actor, scope_filter)
    visible = Q(scope_id__in=scope_ids)
    if actor.system:
        return visible
    visible &= Q(restricted=False) | _private_summaries(actor)
    if permissions.granted:
        granted = Q(**{f"{id_field}__in": list(permissions.granted)})
        visible |= (
            granted if scope_filter is None else granted & Q(scope_id__in=scope_filter.scope_ids)
        )
    for source_id, kinds in (
        permissions.linked if scope_filter is None else scope_filter.linked
    ).items():
        visible |= Q(
            scope_id=source_id, kind__in=sorted(kinds), status=Status.ACTIVE, restricted=False
        )
    return visible & (Q(published=True) | _proposals(actor, scope_filter))


def _private_summaries(actor: Actor) -> Q:
    """A summary that a job made for one person follows the rule for their private conversations.

    It is restricted and holds no grants: `acting_for` is the person, and `author` is the agent
    whose own conversation it was, if any. Grants would outlast a role, and pile up by the thousand.
    """
    principal = actor.principal
    if principal is None:
        return Q()
    if principal.is_person:
        return Q(acting_for_id=principal.id) & (Q(author_id=None) | Q(kind=Kind.EPISODE))
    own = Q(author_id=principal.id, kind=Kind.EPISODE)
    return Q(acting_for_id=principal.owner_id) & (
        own | Q(author_id=None) if actor.acting_for else own
    )


def _proposals(actor: Actor, scope_filter: ScopeFilter | None) -> Q:
    """A proposal is for its author and for the people who may approve it."""
    if actor.principal is None:
        return Q()
    if not actor.is_person:
        person_id = actor.acting_for.id if actor.acting_for else None
        return Q(author_id=actor.principal.id, acting_for_id=person_id)
    covered = (
        actor.roles
        if scope_filter is None
        else sorted({*scope_filter.scope_ids, *scope_filter.linked})
    )
    approves = [key for key in covered if actor.roles.get(key, Role.NONE) >= Role.WRITER]
    own = Q(author_id=actor.principal.id) | Q(acting_for_id=actor.principal.id)
    return own | Q(scope_id__in=approves)


def memories(actor: Actor, scope_filter: ScopeFilter | None = None) -> QuerySet[Memory]:
    """In every status. Add `in_force()` for those that are current."""
    return Memory.objects.filter(memory_filter(actor, scope_filter))


def get_memory(actor: Actor, memory_id: UUID | str, *, need: Role = Role.READER) -> Memory:
    found = memories(actor).select_related("scope").filter(id__in=as_ids(memory_id))
    memory = one(found, "such memory")
    require_role(actor, memory, need)
    return memory


def require_role(actor: Actor, memory: Memory, need: Role) -> None:
    if need > Role.READER:
        require_own_subject(actor, memory)
    if role_on(actor, memory) < need:
        raise Forbidden(f"This needs the {need.label} role on the memory or on {memory.scope}.")


def require_own_subject(actor: Actor, record: Memory | Conversation | Document) -> None:
    if actor.subject and record.subject != actor.subject:
        raise Forbidden(
            "A call about a subject changes only that subject's records.", code="other_subject"
        )


def revisions(actor: Actor, memory: Memory) -> QuerySet[Revision]:
    permissions = effective_permissions(actor)
    if memory.scope_id not in permissions.roles and memory.id not in permissions.granted:
        raise Forbidden("A linked memory's history stays in its own project.")
    return revisions_of(actor, [memory])


def revisions_of(actor: Actor, memories: Sequence[Memory]) -> QuerySet[Revision]:
    """History does not cross a link, and what was restricted then stays so."""
    if actor.system:
        return Revision.objects.filter(memory__in=memories)
    permissions = effective_permissions(actor)
    shown = [one for one in memories if one.restricted or one.id in permissions.granted]
    local = [one for one in memories if one.scope_id in permissions.roles]
    was_open = ~Q(snapshot__contains={"restricted": True})
    visible = Q(memory__in=[*shown, *local]) & was_open
    if holder := actor.person or actor.principal:
        # Any member can get a grant on an open memory, so only one from before it opened counts.
        earlier = {"content_object": OuterRef("memory"), "created_at__lte": OuterRef("at")}
        opened_first = Revision.objects.filter(
            was_open,
            ~Exists(MemoryPrincipalGrant.objects.filter(user=holder, **earlier)),
            ~Exists(MemoryTeamGrant.objects.filter(group__user=holder, **earlier)),
            memory=OuterRef("memory"),
            version__gt=OuterRef("version"),
        )
        visible |= Q(memory__in=shown) & (Q(author=holder) | Q(~Exists(opened_first)))
    if actor.is_person and not actor.subject:
        # An author's grant ends when the memory is opened, but they still see what they wrote.
        visible |= Q(memory__in=local) & (Q(author=actor.principal) | Q(acting_for=actor.principal))
    return Revision.objects.filter(visible)


def skill_versions(actor: Actor, skill_ids: Collection[str]) -> QuerySet:
    """Each version's id, number, action and a hash of its steps, for the visible skills.

    It covers history that `revisions` hides, as across a link, so it returns no text.
    """
    body = NullIf(KT("snapshot__body"), Value("", TextField()), output_field=TextField())
    steps = MD5(Coalesce(body, KT("snapshot__text"), output_field=TextField()))
    versions = Revision.objects.filter(memory__in=memories(actor).filter(id__in=skill_ids))
    return versions.order_by("version").values_list("memory", "version", "action", steps)


def same_audience(actor: Actor, memory: Memory) -> QuerySet[Memory]:
    """The other published memories, with the same subject and labels, that exactly its readers see.

    Only among these may one memory merge with, replace or contradict another: anything else would
    show somebody that a hidden record exists.
    """
    peers = memories(actor).filter(
        scope_id=memory.scope_id,
        subject=memory.subject,
        published=True,
        restricted=memory.restricted,
        labels__in=_same_labels(memory),
    )
    peers = peers.exclude(id=memory.id)
    if not memory.restricted:
        return peers
    holders: dict[UUID, set] = {}
    for model, column in ((MemoryPrincipalGrant, "user_id"), (MemoryTeamGrant, "group_id")):
        grants = model.objects.filter(Q(content_object__in=peers) | Q(content_object=memory.id))
        for memory_id, holder in grants.values_list("content_object_id", column):
            holders.setdefault(memory_id, set()).add(holder)
    # Until it is stored, a restricted memory's readers are those who are writing it.
    audience = holders.get(memory.id, {memory.author_id, memory.acting_for_id} - {None})
    return peers.filter(id__in=[key for key, found in holders.items() if found == audience])


def _same_labels(memory: Memory) -> list[dict[str, str]]:
    """Labels count as equal with or without the one that repeats the subject's id."""
    if not memory.subject:
        return [memory.labels]
    labelled = {SUBJECT_LABEL: memory.subject, **memory.labels}
    rest = dict(labelled.items() - {(SUBJECT_LABEL, memory.subject)})
    return [labelled, rest]


def conversation_filter(
    actor: Actor, scope_filter: ScopeFilter | None = None, *, prefix: str = ""
) -> Q:
    """The one rule for conversations.

    It reads `scope_id, subject, shared, person_id` and `autonomous_agent_id`.
    """
    shared = Q(**{f"{prefix}shared": True})
    subjects = _subject_filter(actor, scope_filter, is_own=~shared, is_open=shared, prefix=prefix)
    return _by_audience(actor, scope_filter, prefix) & subjects


def _by_audience(actor: Actor, scope_filter: ScopeFilter | None, prefix: str) -> Q:
    def where(**conditions: object) -> Q:
        return Q(**{prefix + name: value for name, value in conditions.items()})

    in_scope = where(scope_id__in=_scope_ids(actor, scope_filter))
    principal = actor.principal
    if actor.system:
        return in_scope
    if principal is None:
        return in_scope & where(shared=True)
    if principal.is_person:
        return in_scope & (where(shared=True) | where(person_id=principal.id))
    own = where(autonomous_agent_id=principal.id)
    if actor.acting_for:
        own |= where(autonomous_agent_id=None)
    return in_scope & (where(shared=True) | where(person_id=principal.owner_id) & own)


def conversations(
    actor: Actor, scope_filter: ScopeFilter | None = None, *, erased: bool = False
) -> QuerySet[Conversation]:
    visible = Conversation.objects.filter(conversation_filter(actor, scope_filter))
    return visible if erased else visible.filter(erased_at=None)


def get_conversation(actor: Actor, key_or_id: UUID | str, *, erased: bool = False) -> Conversation:
    """By the caller's own key for it, or by its id."""
    own = Q(author=actor.principal, key__in=key_or_erased(actor.principal, str(key_or_id)))
    found = conversations(actor, erased=erased).filter(own | Q(id__in=as_ids(key_or_id)))
    # An agent may have used one key for a subject and for none, for its person and for itself.
    conversation = min(
        found.select_related("scope"),
        key=lambda row: (
            row.subject != actor.subject,
            row.acting_for_id != (actor.acting_for and actor.acting_for.id),
            row.key != key_or_id,
        ),
        default=None,
    )
    if conversation is None:
        raise NotFound("There is no such conversation.")
    return conversation


def find_conversation(
    actor: Actor, key_or_id: UUID | str, scope: Scope | None = None
) -> Conversation:
    """For reading: as `get_conversation`, or else by the key of anybody's that the caller sees.

    Of several with that key it is the latest, and one in `scope` comes first.
    """
    try:
        return get_conversation(actor, key_or_id)
    except NotFound:
        named = conversations(actor).filter(key=key_or_id).select_related("scope")
        conversation = max(
            named,
            key=lambda row: (row.subject == actor.subject, row.scope == scope, row.updated_at),
            default=None,
        )
        if conversation is None:
            raise
        return conversation


def messages(actor: Actor, scope_filter: ScopeFilter | None = None) -> QuerySet[Message]:
    return Message.objects.filter(message_filter(actor, scope_filter))


def message_filter(actor: Actor, scope_filter: ScopeFilter | None) -> Q:
    return conversation_filter(actor, scope_filter, prefix="conversation__") & Q(erased=False)


def documents(
    actor: Actor, scope_filter: ScopeFilter | None = None, *, erased: bool = False
) -> QuerySet[Document]:
    subjects = _subject_filter(actor, scope_filter, is_own=_written_by(actor), is_open=Q())
    visible = Document.objects.filter(subjects, scope_id__in=_scope_ids(actor, scope_filter))
    return visible if erased else visible.filter(erased_at=None)


def get_document(actor: Actor, document_id: UUID | str) -> Document:
    found = documents(actor).select_related("scope").filter(id__in=as_ids(document_id))
    return one(found, "such document")


def _scope_ids(actor: Actor, scope_filter: ScopeFilter | None) -> list[UUID]:
    if scope_filter is None:
        return list(actor.roles)
    return sorted(key for key in scope_filter.scope_ids if key in actor.roles)
