from permissions.models.events import Attributed, Event, EventCounter, Subject
from permissions.models.members import OneTimeLink, Organisation, Principal, Team
from permissions.models.scopes import (
    Grant,
    Link,
    Policy,
    Scope,
    ScopeKind,
    ScopePrincipalGrant,
    ScopeTeamGrant,
)

__all__ = [
    "Attributed",
    "Event",
    "EventCounter",
    "Grant",
    "Link",
    "OneTimeLink",
    "Organisation",
    "Policy",
    "Principal",
    "Scope",
    "ScopeKind",
    "ScopePrincipalGrant",
    "ScopeTeamGrant",
    "Subject",
    "Team",
]
