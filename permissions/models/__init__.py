from permissions.models.events import Attributed, Audience, Event, EventCounter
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
    "Audience",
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
    "Team",
]
