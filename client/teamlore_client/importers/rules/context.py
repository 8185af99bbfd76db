"""What the headings and lead-ins above an item add to it, so that it stands alone."""

import re
from dataclasses import dataclass, replace

from teamlore_client.importers.rules import wording
from teamlore_client.importers.rules.labels import (
    NEGATIVE,
    PROHIBITIONS,
    Label,
    Polarity,
    read_label,
)
from teamlore_client.importers.rules.wording import Mark

_OTHER_SIDE = re.compile(
    r"(?:the |what to )?(?:exceptions?|except|alternatives?|preferred|allowed|acceptable|permitted"
    r"|why|reasons?|rationale|solutions?|fix|correct|good|better|recommended|best|use|note|ok"
    r"|you (?:may|can)|do(?! not))(?: (?:this|approach|way|practices?|patterns?|these))?\W*$"
    r"|why\b|.{0,40}\binstead$",
    re.IGNORECASE,
)
_OPENINGS = {
    Polarity.DONT: "Not allowed:",
    Polarity.FORBIDDEN: "Not allowed:",
    Polarity.AVOID: "Avoid:",
    Polarity.ANTI_PATTERN: "Anti-pattern to avoid:",
}


@dataclass(frozen=True)
class Context:
    topics: tuple[str, ...] = ()
    polarity: Polarity | None = None
    has_rules: bool | None = None
    is_binding: bool = True
    kind: str | None = None

    def under(self, label: Label) -> "Context":
        topics = (*self.topics, label.topic) if label.topic else self.topics
        polarity = label.polarity or self.polarity
        if label.topic and not label.polarity:
            if (
                label.is_approved
                or _speaks_for_itself(label.topic)
                or wording.is_negative(label.topic)
            ):
                polarity = None
            elif polarity is Polarity.ANTI_PATTERN:
                # It names the anti-pattern, and its items may give the remedy.
                topics, polarity = (*self.topics, f"Anti-pattern: {label.topic}"), Polarity.PITFALL
        return Context(
            topics=tuple(dict.fromkeys(topics)),
            polarity=polarity,
            has_rules=self.has_rules if label.has_rules is None else label.has_rules,
            is_binding=self.is_binding and label.is_binding,
            kind=self.kind if label.kind in (None, "fact") else label.kind,
        )

    def of_item(self, written: str) -> tuple["Context", str]:
        """Apply an item's own ✅, ❌ or "Don't:", and return its plain text without that."""
        mark, text = wording.mark_of(written)
        text = wording.plain(text)
        polarity = self.polarity
        name, rest = wording.split_label(text)
        own = label.polarity if name and (label := read_label(name)).is_bare else None
        if own is Polarity.GOOD_EXAMPLE and name.lower().startswith("example"):
            is_bad = polarity in NEGATIVE or mark is Mark.NO
            polarity, text = Polarity.BAD_EXAMPLE if is_bad else own, rest
        elif own is Polarity.DO or (own in PROHIBITIONS and ", " in rest and rest[0] != "`"):
            # "Never: commit secrets, edit the lock file" is clearest as it is written.
            polarity = Polarity.DO
        elif own:
            polarity, text = own, rest
        elif name and polarity in NEGATIVE and _speaks_for_itself(name):
            polarity = None
        elif mark is Mark.NO and polarity not in PROHIBITIONS | {Polarity.BAD_EXAMPLE}:
            polarity = Polarity.FORBIDDEN
        elif mark is Mark.YES and polarity is not Polarity.GOOD_EXAMPLE:
            polarity = Polarity.DO if self.has_rules or polarity else None
        return replace(self, polarity=polarity), text

    def worded(self, text: str) -> str:
        """Put the polarity into words."""
        if self.polarity in PROHIBITIONS:
            return _prohibition(text, self.polarity)
        if self.polarity is Polarity.PITFALL and wording.is_gerund(text):
            return wording.continued("Avoid", text)
        if self.polarity is Polarity.BAD_EXAMPLE:
            return f"Bad example, do not imitate: {text}"
        return f"Example: {text}" if self.polarity is Polarity.GOOD_EXAMPLE else text

    def headed(self, text: str) -> str:
        return " ".join([*(t if t.endswith(".") else f"{t}:" for t in self.topics), text])


def _speaks_for_itself(label: str) -> bool:
    """Whether, among don'ts, it heads a remedy, an exception or a reason."""
    return bool(_OTHER_SIDE.match(label)) or wording.is_remedy(label)


def _prohibition(text: str, polarity: Polarity) -> str:
    # As an anti-pattern, "No error handling" names a lack, and does not ban it.
    names_a_lack = polarity is Polarity.ANTI_PATTERN and text.lower().startswith("no ")
    if names_a_lack:
        return f"Anti-patterns: {text}"
    if wording.is_negative(text) or wording.is_remedy(text):
        return text
    if wording.is_gerund(text):
        return wording.continued("Avoid", text)
    takes_verbs = polarity is Polarity.DONT and wording.starts_with_a_verb(text, sure=False)
    if takes_verbs or wording.is_surely_a_verb(text):
        return wording.continued("Do not", text)
    if text.startswith("`"):
        return f"Do not use {text}"
    return f"{_OPENINGS[polarity]} {text}"
