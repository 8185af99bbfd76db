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
