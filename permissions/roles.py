"""The four roles. Each includes those below it."""

from enum import IntEnum


class Role(IntEnum):
    NONE = 0
    READER = 1
    CONTRIBUTOR = 2
    WRITER = 3
    ADMIN = 4

    @property
    def label(self) -> str:
        """The name in the API, and the codename of its guardian permission."""
        return self.name.lower()

    @classmethod
    def named(cls, label: str) -> "Role":
        return cls[label.upper()]


ROLE_LABELS = [role.label for role in Role if role]
ROLE_PERMISSIONS: list = [(label, f"Has the {label} role") for label in ROLE_LABELS]
HIGHEST_AGENT_ROLE = Role.WRITER


def effective_role(granted: Role, *, is_agent: bool, lender_role: Role | None = None) -> Role:
    """What a grant is worth. For a delegated grant, pass the owner's own role as `lender_role`."""
    role = min(granted, HIGHEST_AGENT_ROLE) if is_agent else granted
    return role if lender_role is None else min(role, lender_role)
