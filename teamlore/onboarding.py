"""Operator actions from a shell: create an organisation, issue credentials, load the demo."""

from django.db import transaction

from agents import tokens
from lorecore.errors import Invalid, NotFound
from permissions import grants, one_time_links, people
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
def issue_token(*, org: str | None, username: str | None) -> dict[str, str]:
    org = org or _only_organisation()
    person = _member(org, username)
    return {"org": org, "username": person.slug, **_issue_credentials(person)}


@transaction.atomic
def load_demo() -> dict[str, str]:
    """Loads the fictional team once, and signs in as its admin each time."""
    if not Organisation.objects.filter(**Organisation.DEMO).exists():
        demo.load()
    admin = _member(demo.ORGANISATION, demo.ADMIN)
    return {"login_url": one_time_links.issue(OneTimeLink.Purpose.SIGN_IN, admin)}


def _only_organisation() -> str:
    real = Organisation.objects.exclude(**Organisation.DEMO) or Organisation.objects.all()
    if not real:
        raise NotFound("There is no organisation yet. `teamlore setup` creates one.")
    return _only("--org", [organisation.slug for organisation in real])


def _only(option: str, slugs: list[str]) -> str:
    if len(slugs) != 1:
        raise Invalid(f"Give {option}, with one of: {', '.join(sorted(slugs))}.")
    return slugs[0]


def _member(org: str, username: str | None) -> Principal:
    organisation = Organisation.objects.filter(slug=org).first()
    if organisation is None:
        known = ", ".join(Organisation.objects.order_by("slug").values_list("slug", flat=True))
        advice = f"This server has: {known}." if known else "`teamlore setup` creates one."
        raise NotFound(f"There is no organisation {org}. {advice}")
    if not username:
        admins = grants.admins_of(people.org_scope(organisation))
        username = _only("--username", [admin.slug for admin in admins])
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
