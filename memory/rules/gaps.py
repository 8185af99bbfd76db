"""The ways in which a check can be incomplete. An incomplete check is never `clear`."""

from enum import StrEnum


class Gap(StrEnum):
    NO_FINDER = "The model that finds rules is unavailable, so only their words were compared."
    NO_JUDGE = "The model that judges a breach is unavailable, so nothing could be blocked."
    NEW_RULES = "Some rules are still being indexed, so only their words were compared."
    FOREIGN_RULE = "Some rules are not in English, so they could not be judged. Read them."
    FOREIGN_ACTION = "Some of the action is not in English, so it could not be judged."
    LONG_RULE = "A rule that the action seems to break is too long to be judged whole. Read it."
    NO_FILE = "The action would break a rule in some files, and does not say which it touches."
    CUT_SHORT = "A step and a rule near it were too long together, so their ends were not judged."
    MANY_STEPS = "The action has too many steps to judge them all. Check it in parts."
