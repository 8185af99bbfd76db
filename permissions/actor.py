"""The caller of every read and every write."""

import hashlib
from collections.abc import Callable, Collection
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any
from uuid import UUID

# Python 3.11's own would make all threads read their actors' rights one at a time.
from django.utils.functional import cached_property

from lorecore.errors import Forbidden
from permissions import assignments
from permissions.assignments import RoleAssignments
from permissions.models import Organisation, Principal, Scope, ScopeKind
from permissions.roles import HIGHEST_AGENT_ROLE, Role


def session_key(name: str) -> str:
    """A session's name is the caller's text, so only its hash is kept. Blank names none."""
    return name and hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]


@dataclass(frozen=True)
class Limits:
    """How far a token narrows its holder's rights."""

    scope_ids: frozenset[UUID] | None = None
    role: Role = Role.ADMIN
    expires_at: datetime | None = None
    # The one end user whom the token serves.
    subject: str = ""

    def covers(self, scope_id: UUID) -> bool:
        return self.scope_ids is None or scope_id in self.scope_ids

    def as_json(self) -> dict[str, Any]:
        """For work that is done later on the caller's behalf."""
        scope_ids = None if self.scope_ids is None else sorted(map(str, self.scope_ids))
        bound = {"subject": self.subject} if self.subject else {}
        return {"scopes": scope_ids, "role": self.role.label, **bound}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Limits":
        scope_ids = None if stored["scopes"] is None else frozenset(map(UUID, stored["scopes"]))
        return cls(scope_ids, Role.named(stored["role"]), subject=stored.get("subject", ""))


@dataclass(eq=False)
class Actor:
    """Its rights are read once, on first use. Keep one for a request or a batch, no longer."""

    organisation: Organisation
    principal: Principal | None = None
    acting_for: Principal | None = None
    limits: Limits = field(default_factory=Limits)
    default_scope_id: UUID | None = None
    token_id: UUID | None = None
    # The running conversation that makes the call, for notices. See `session_key`.
    session: str = ""
    job: str = ""
    job_scopes: tuple[Scope, ...] = ()
    system: bool = False
    # The end user whom the call is about. It reads theirs and the general records.
    subject: str = ""
    # Further subjects that a filter names, and whether the call covers all that it may browse.
    other_subjects: frozenset[str] = frozenset()
    every_subject: bool = False

    def __post_init__(self) -> None:
        self.subject = self.limits.subject or self.subject

    @classmethod
    def of(
        cls,
        principal: Principal,
        *,
        acting_for: Principal | None = None,
        limits: Limits | None = None,
    ) -> "Actor":
        return cls(principal.organisation, principal, acting_for, limits or Limits())

    @classmethod
    def for_job(cls, name: str, *scopes: Scope, system: bool = False) -> "Actor":
        """A job sees what every reader of these scopes sees.

        A system actor also sees their restricted memories, proposals, private conversations and
        subjects. That is for work that only ages, compares or removes records, and never shows
        them to anyone.
        """
        return cls(scopes[0].organisation, job=name, job_scopes=scopes, system=system)

    def about(self, subject: str | None) -> "Actor":
        """The same caller, limited to this subject and general records. None changes nothing."""
        if not subject or subject == self.subject:
            return self
        if self.subject:
            raise Forbidden("This token or call is for another subject.", code="other_subject")
        return self._with(subject=subject, other_subjects=frozenset(), every_subject=False)

    def including(self, subjects: Collection[str]) -> "Actor":
        """The same caller, also seeing these subjects' records, unless it is limited to one."""
        if self.subject or not subjects:
            return self
        return self._with(other_subjects=self.other_subjects.union(subjects))

    def across_subjects(self) -> "Actor":
        """The same caller, seeing all subjects' records as an admin, and otherwise those it wrote.

        This is for erasing and undoing. To show the records, use `write.browsing.browse`.
        """
        return self if self.subject else self._with(every_subject=True)

    def _with(self, **changes: Any) -> "Actor":
        """A copy that shares the rights that were already read."""
        made = copy(self)
        vars(made).update(changes, cache=self.cache, assignments=self.assignments)
        return made

    @property
    def label(self) -> str:
        return self.principal.label if self.principal else f"job:{self.job}"

    @property
    def is_person(self) -> bool:
        return self.principal is not None and self.principal.is_person

    @property
    def person(self) -> Principal | None:
        """The person who is acting, directly or through an agent."""
        return self.principal if self.is_person else self.acting_for

    @property
    def attribution(self) -> dict[str, Any]:
        """The fields of an `Attributed` row."""
        return {"author": self.principal, "acting_for": self.acting_for, "job": self.job}

    @cached_property
    def cache(self) -> dict[str, Any]:
        """Where the gate keeps what it works out from these rights."""
        return {}

    @cached_property
    def assignments(self) -> RoleAssignments:
        if self.principal:
            return assignments.of_each([self.principal])[0]
        scopes = {scope.id: scope for scope in self.job_scopes}
        return RoleAssignments(scopes=scopes, links=assignments.live_links(scopes))

    @cached_property
    def roles(self) -> dict[UUID, Role]:
        """The role in force on each scope."""
        if self.principal is None:
            return dict.fromkeys(self.assignments.scopes, Role.ADMIN)
        held = self.assignments.roles[self.principal.id]
        if self.acting_for:
            held = self._shared_with(self.acting_for, held)
        return {
            scope_id: min(role, self.limits.role)
            for scope_id, role in held.items()
            if self.limits.covers(scope_id)
        }

    @property
    def scopes(self) -> list[Scope]:
        found = (self.assignments.scopes[scope_id] for scope_id in self.roles)
        return sorted(found, key=lambda scope: scope.label)

    @property
    def org_scope(self) -> Scope | None:
        return self._with_role(lambda scope: scope.kind == ScopeKind.ORG)

    @property
    def own_scope(self) -> Scope | None:
        return self._scope_of(self.principal)

    @property
    def person_scope(self) -> Scope | None:
        return self._scope_of(self.person)

    @property
    def is_org_admin(self) -> bool:
        scope = self.org_scope
        return self.is_person and scope is not None and self.role_on(scope) == Role.ADMIN

    def role_on(self, scope: Scope) -> Role:
        return self.roles.get(scope.id, Role.NONE)

    def require_person(self, to: str) -> Principal:
        if self.principal is None or not self.principal.is_person:
            raise Forbidden(f"Only a person may {to}.", code="people_only")
        return self.principal

    def require_org_admin(self, to: str) -> None:
        if not self.is_org_admin:
            raise Forbidden(f"Only an admin of the organisation may {to}.")

    def refresh(self) -> None:
        """Forget the rights that were read, after a write that changed them."""
        for name in ("cache", "assignments", "roles"):
            self.__dict__.pop(name, None)

    def fresh(self) -> "Actor":
        return replace(self)

    def _shared_with(self, person: Principal, held: dict[UUID, Role]) -> dict[UUID, Role]:
        """The lower of the agent's and the person's roles, plus the person's own scope."""
        theirs = self.assignments.roles[person.id]
        shared = {key: min(role, theirs[key]) for key, role in held.items() if key in theirs}
        for scope_id in theirs if held else ():
            if self.assignments.scopes[scope_id].principal_id == person.id:
                shared[scope_id] = HIGHEST_AGENT_ROLE
        return shared

    def _scope_of(self, principal: Principal | None) -> Scope | None:
        if principal is None:
            return None
        return self._with_role(lambda scope: scope.principal_id == principal.id)

    def _with_role(self, is_wanted: Callable[[Scope], bool]) -> Scope | None:
        wanted = filter(is_wanted, self.assignments.scopes.values())
        return next((scope for scope in wanted if scope.id in self.roles), None)
