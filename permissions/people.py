"""Creating an organisation, and adding and changing its people."""

from django.contrib.auth import password_validation
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction

from lorecore.errors import Conflict, Invalid
from permissions import directory, events, grants, one_time_links, versions
from permissions.actor import Actor
from permissions.models import EventCounter, OneTimeLink, Organisation, Principal, Scope, ScopeKind
from permissions.names import check_slug
from permissions.projects import require_unlimited_person
from permissions.roles import HIGHEST_AGENT_ROLE, Role


def create_organisation(*, slug: str, username: str, email: str, name: str = "") -> Principal:
    """Make an organisation and return its first admin. Only the server's operator reaches this."""
    with transaction.atomic():
        organisation, created = Organisation.objects.get_or_create(
            slug=check_slug(slug, field="org"), defaults={"name": name or slug}
        )
        if not created:
            raise Conflict(f"The organisation {slug} exists already.", code="name_taken")
        EventCounter.objects.create(organisation=organisation)
        scope = Scope.objects.create(
            organisation=organisation, kind=ScopeKind.ORG, name=organisation.name
        )
        admin = _create_person(organisation, username, email)
        grants.assign(admin, Role.ADMIN, scope)
        events.audit(Actor.of(admin), "org.created", scope, organisation.id)
    return admin


def add(*, actor: Actor, username: str, email: str, name: str = "") -> Principal:
    require_unlimited_admin(actor, "add a person")
    with transaction.atomic():
        grants.lock_organisation(actor)
        person = _create_person(actor.organisation, username, email, name)
        audit_member(actor, "person.created", person)
    return person


def invite(*, actor: Actor, username: str) -> str:
    """A link with which the person chooses a password. It replaces earlier ones."""
    require_unlimited_admin(actor, "invite a person")
    person = directory.get_principal(actor, "person", username)
    if one_time_links.is_used(person):
        raise Conflict(f"{person} has signed in already. Reset their password instead.")
    with transaction.atomic():
        one_time_links.withdraw(person)
        audit_member(actor, "person.invited", person)
        return one_time_links.issue(OneTimeLink.Purpose.INVITE, person)


@transaction.atomic
def change(
    *,
    actor: Actor,
    username: str,
    name: str | None = None,
    email: str | None = None,
    version: str | None = None,
) -> Principal:
    """People may change their own name. The rest is for the organisation's admins."""
    grants.lock_organisation(actor)
    person = directory.get_principal(actor, "person", username)
    if person == actor.principal and email is None:
        require_unlimited_person(actor, "change a name")
    else:
        require_unlimited_admin(actor, "change a person")
    before = versions.of(person)
    if name is not None:
        person.name = name
    if email is not None and email != person.email:
        person.email = _check_email(email)
        _require_unique_email(person)
    versions.require_unless_unchanged(version, before, versions.of(person), "person")
    person.save(update_fields=["name", "email"])
    audit_member(actor, "person.updated", person)
    return person


def set_password(*, person: Principal, password: str) -> None:
    """The caller has checked that this is the person."""
    try:
        password_validation.validate_password(password, person)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), code="weak_password") from None
    with transaction.atomic():
        person.set_password(password)
        person.save(update_fields=["password"])
        one_time_links.withdraw(person)
        audit_member(Actor.of(person), "person.password_changed", person)


def create_principal(
    organisation: Organisation, kind: str, slug: str, **fields: object
) -> Principal:
    """A new person or agent: a reader of `org`, with a scope of its own."""
    is_person = kind == Principal.Kind.PERSON
    check_slug(slug, field="username" if is_person else "slug")
    login = f"{organisation.slug}/{slug if is_person else f'{kind}:{slug}'}"
    principal, created = Principal.objects.get_or_create(
        login=login,
        defaults={"organisation": organisation, "kind": kind, "slug": slug, **fields},
    )
    if not created:
        raise Conflict(f"The name {kind}:{slug} is taken.", code="name_taken")
    principal.set_unusable_password()
    principal.save(update_fields=["password"])
    grants.assign(principal, Role.READER, org_scope(organisation))
    give_own_scope(principal)
    return principal


def give_own_scope(principal: Principal) -> None:
    scope = Scope.objects.create(
        organisation=principal.organisation,
        kind=principal.kind,
        slug=principal.slug,
        name=principal.name or principal.slug,
        principal=principal,
        keeper=principal.owner or principal,
    )
    grants.assign(principal.owner or principal, Role.ADMIN, scope)
    if principal.owner:
        grants.assign(principal, HIGHEST_AGENT_ROLE, scope)


def require_unlimited_admin(actor: Actor, to: str) -> None:
    """Inviting, setting an email or changing a team could reach past a token limited to `org`."""
    actor.require_org_admin(to)
    require_unlimited_person(actor, to)


def org_scope(organisation: Organisation) -> Scope:
    return Scope.objects.get(organisation=organisation, kind=ScopeKind.ORG)


def audit_member(actor: Actor, type: str, member: Principal, **detail: object) -> None:
    """Logged for the organisation's admins, and shown to the person or the agent's owner."""
    events.audit(
        actor,
        type,
        org_scope(actor.organisation),
        member.id,
        recipient=member.owner or member,
        principal=member.label,
        **detail,
    )


def _create_person(
    organisation: Organisation, username: str, email: str, name: str = ""
) -> Principal:
    email = _check_email(email)
    person = create_principal(organisation, Principal.Kind.PERSON, username, email=email, name=name)
    _require_unique_email(person)
    return person


def _require_unique_email(person: Principal) -> None:
    """People can sign in by their email address."""
    members = Principal.objects.filter(organisation=person.organisation_id, removed_at=None)
    if holder := members.filter(email__iexact=person.email).exclude(id=person.id).first():
        raise Conflict(f"email: {holder.slug} has this address already.", code="email_taken")


def _check_email(email: str) -> str:
    try:
        validate_email(email)
    except ValidationError:
        raise Invalid("email: that is not an email address.") from None
    if len(email) > 254:
        raise Invalid("email: an address has at most 254 characters.")
    return email
