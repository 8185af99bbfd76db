"""Operator actions from a shell: create an organisation, issue credentials, load the demo."""

from django.db import transaction

from agents import tokens
from lorecore.errors import NotFound
from permissions import one_time_links, people
from permissions.actor import Actor
from permissions.models import OneTimeLink, Organisation, Principal
from teamlore import demo


def first_run_url() -> str | None:
    """A link that creates the first organisation, for as long as there is none."""
    if not one_time_links.is_first_run():
        return None
    return one_time_links.issue(OneTimeLink.Purpose.FIRST_RUN)


@transaction.atomic
def setup(*, org: str, username: str, email: str) -> dict[str, str]:
    admin = people.create_organisation(slug=org, username=username, email=email)
    return {"org": org, "username": username, **_issue_credentials(admin)}


@transaction.atomic
def issue_token(*, org: str, username: str) -> dict[str, str]:
    return _issue_credentials(_member(org, username))


@transaction.atomic
def load_demo() -> dict[str, str]:
    """Loads the fictional team once, and signs in as its admin each time."""
    if not Organisation.objects.filter(**Organisation.DEMO).exists():
        demo.load()
    admin = _member(demo.ORGANISATION, demo.ADMIN)
    return {"login_url": one_time_links.issue(OneTimeLink.Purpose.SIGN_IN, admin)}


def _member(org: str, username: str) -> Principal:
    if not Organisation.objects.filter(slug=org).exists():
        raise NotFound(f"There is no organisation {org}. `teamlore setup` creates one.")
    members = Principal.objects.filter(organisation__slug=org, kind=Principal.Kind.PERSON)
    person = members.filter(slug=username, is_active=True).first()
    if person is None:
        raise NotFound(f"{org} has no member {username}.")
    return person


def _issue_credentials(person: Principal) -> dict[str, str]:
    actor = Actor.of(person)
    # The audit log names the operator as the actor, and the person can see that.
    operator = Actor(person.organisation, job="operator")
    people.audit_member(operator, "person.let_in", person)
    return {
        "token": tokens.issue(actor=actor, name="From the command line").secret,
        "login_url": one_time_links.issue(OneTimeLink.Purpose.SIGN_IN, person),
    }
