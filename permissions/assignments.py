"""Principals' role assignments, read from guardian's tables.

Guardian's own shortcuts list objects for inactive users, list everything for superusers and cache
their answers, so they are not used for reading.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from lorecore.statements import array, columns, fetch, instance
from permissions.models import Link, Principal, Scope
from permissions.roles import Role, effective_role

ROLES_QUERY = f"""
    SELECT held.holder_id, held.delegated, permission.codename,
           EXISTS (SELECT FROM permissions_link WHERE target_id = scope.id),
           scope.id, {columns(Scope, "scope")}
    FROM (
        SELECT user_id AS holder_id, content_object_id, permission_id, delegated
        FROM permissions_scopeprincipalgrant WHERE user_id = ANY(%(holders)s)
        UNION ALL
        SELECT principal_id, content_object_id, permission_id, false
        FROM permissions_scopeteamgrant JOIN permissions_principal_groups USING (group_id)
        WHERE principal_id = ANY(%(holders)s)
    ) AS held
    JOIN permissions_principal AS holder ON holder.id = held.holder_id AND holder.is_active
    JOIN permissions_scope AS scope
        ON scope.id = held.content_object_id AND scope.organisation_id = holder.organisation_id
    JOIN auth_permission AS permission ON permission.id = held.permission_id
"""


@dataclass
class RoleAssignments:
    """The roles of a few principals, before any token narrows them."""

    roles: dict[UUID, dict[UUID, Role]] = field(default_factory=lambda: defaultdict(dict))
    scopes: dict[UUID, Scope] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)


class GrantRows:
    """The rows that a query gives for `%(holders)s`. Each begins with `holder_id, delegated`."""

    def __init__(self, query: str, principals: Iterable[Principal]) -> None:
        holders = {holder for principal in principals for holder in holders_for(principal)}
        self.all = fetch(query, {"holders": array(holders)}, prepare=True)
        self._by_holder: dict[UUID, list[tuple]] = defaultdict(list)
        for row in self.all:
            self._by_holder[row[0]].append(row)

    def for_principal(self, principal: Principal) -> list[tuple]:
        """A principal's rows and its owner's. Delegated roles depend on others, so come last."""
        rows = [row for holder in holders_for(principal) for row in self._by_holder[holder]]
        return sorted(rows, key=lambda row: row[1])


def holders_for(principal: Principal) -> list[UUID]:
    """A person, or an agent and its owner."""
    return [holder for holder in (principal.id, principal.owner_id) if holder]


def of_each(principals: Sequence[Principal]) -> list[RoleAssignments]:
    """Each principal's assignments, in a fixed number of queries."""
    rows = GrantRows(ROLES_QUERY, principals)
    link_targets = {scope_id for _, _, _, linked, scope_id, *_ in rows.all if linked}
    links = live_links(link_targets) if link_targets else []
    return [_assignments(each, rows.for_principal(each), links) for each in principals]


def _assignments(principal: Principal, rows: list[tuple], links: list[Link]) -> RoleAssignments:
    assignments = RoleAssignments()
    for holder_id, delegated, codename, _, scope_id, *values in rows:
        scope = assignments.scopes.get(scope_id) or instance(Scope, values)
        role = Role.named(codename)
        owner_id = principal.owner_id if delegated else None
        role = effective_role(
            role,
            is_agent=holder_id == principal.id and not principal.is_person,
            lender_role=assignments.roles[owner_id].get(scope.id, Role.NONE) if owner_id else None,
        )
        held = assignments.roles[holder_id]
        if role > held.get(scope.id, Role.NONE):
            held[scope.id] = role
        assignments.scopes[scope.id] = scope
    assignments.links = [link for link in links if link.target_id in assignments.scopes]
    return assignments


def live_links(target_ids: Collection[UUID]) -> list[Link]:
    return list(
        Link.objects.filter(
            Q(expires_at=None) | Q(expires_at__gt=timezone.now()),
            target__in=target_ids,
            accepted_at__isnull=False,
            ended_at=None,
        ).select_related("source")
    )
