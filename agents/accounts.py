"""Offboarding and password resets, which also affect a person's tokens and agents."""

from django.db import transaction

from agents import identities, tokens
from lorecore.errors import Invalid
from memory.write import handover
from permissions import directory, grants, one_time_links, people
from permissions.actor import Actor
from permissions.models import OneTimeLink


@transaction.atomic
def offboard(*, actor: Actor, username: str, heir: str | None = None) -> None:
    """Their access ends, their agents go to `heir` (by default the caller), and memories stay.

    A restricted memory that only they could read is handed over.
    """
    grants.lock_organisation(actor)
    leaver = directory.get_principal(actor, "person", username)
    people.require_unlimited_admin(actor, "remove a person")
    successor = directory.get_principal(actor, "person", heir) if heir else actor.principal
    held = handover.held_by(leaver)
    for agent in directory.principals(actor).filter(owner=leaver):
        if successor is None or successor == leaver:
            raise Invalid("heir: name the person who takes over their agents.")
        held += identities.reassign(actor, agent, successor)
    identities.retire(actor, leaver)
    one_time_links.withdraw(leaver)
    grants.require_an_admin(actor.organisation)
    handover.hand_over(actor, held, None if successor == leaver else successor)
    people.audit_member(actor, "person.removed", leaver)


@transaction.atomic
def reset_password(*, actor: Actor, username: str) -> str:
    """Return a link for choosing a new password. It gives the account away, so it is logged."""
    person = directory.get_principal(actor, "person", username)
    people.require_unlimited_admin(actor, "reset a password")
    # This also ends their browser sessions, which are tied to the password's hash.
    person.set_unusable_password()
    person.save(update_fields=["password"])
    tokens.revoke_all(actor, person.issued_tokens.all())
    one_time_links.withdraw(person)
    people.audit_member(actor, "person.password_reset", person)
    return one_time_links.issue(OneTimeLink.Purpose.RESET, person)
