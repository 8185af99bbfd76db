"""What a heading, a lead-in line or a column's name says about the items under it."""

import re
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from teamlore_client.importers.rules import wording
from teamlore_client.importers.rules.wording import Mark


class Polarity(Enum):
    DO = "do"
    # "Don't" and "Never" are followed by verbs, "Forbidden" and "Avoid" by verbs or things.
    DONT = "don't"
    FORBIDDEN = "forbidden"
    AVOID = "avoid"
    ANTI_PATTERN = "anti-pattern"
    # Items under "Pitfalls" name a mistake or give advice.
    PITFALL = "pitfall"
    BAD_EXAMPLE = "bad example"
    GOOD_EXAMPLE = "good example"


PROHIBITIONS = frozenset({Polarity.DONT, Polarity.FORBIDDEN, Polarity.AVOID, Polarity.ANTI_PATTERN})
NEGATIVE = PROHIBITIONS | {Polarity.PITFALL, Polarity.BAD_EXAMPLE}

_MAX_LENGTH = 300
_NUMBER = re.compile(r"(?:\d{1,3}[.)]|\d{1,3}(?:\.\d{1,3}){1,4}\.?) ")
_BOTH = re.compile(
    r"\b(?:do['’]?s?|always|good|right|correct|allowed|prefer(?:red)?|patterns|practices)"
    r" ?(?:and|&|/|vs\.?|or|,) ?(?:what )?(?:do not|don['’]?t|never|bad|wrong|incorrect|not to"
    r"|forbidden|avoid|anti-? ?pattern)",
    re.IGNORECASE,
)
_NEGATIVE = re.compile(
    r"\b(?:(?P<donts>don['’]?t['’]?s|do[ -]nots|no-nos|not to do|to (?:never|not) do|nevers)"
    r"|(?P<anti>anti-? ?patterns?|(?:bad|poor) (?:practices?|patterns?|habits)|code smells)"
    r"|(?P<pitfall>pitfalls?|mistakes?|gotchas?|footguns?|traps)"
    r"|(?P<to_avoid>to (?:be )?avoid(?:ed)?)"
    r"|(?P<forbidden>forbidden|prohibit(?:ed|ions?)|banned|disallowed|unacceptable|off[ -]limits"
    r"|(?:not|never) (?:allowed|permitted))"
    r"|(?P<avoid>avoid|discouraged|not recommended|refrain from)"
    r"|(?P<dont>never|do(?:es)? not|don['’]?t|can['’]t|won['’]t"
    r"|(?:must|should|shall|may|can|will) ?(?:not|n['’]t)))\b",
    re.IGNORECASE,
)
_POLARITIES = {
    "pitfall": Polarity.PITFALL,
    "anti": Polarity.ANTI_PATTERN,
    "donts": Polarity.DONT,
    "dont": Polarity.DONT,
    "forbidden": Polarity.FORBIDDEN,
    "to_avoid": Polarity.AVOID,
    "avoid": Polarity.AVOID,
}
# "To avoid mistakes:" and "Pitfalls and fixes" are followed by advice.
_ADVICE = re.compile(r"^(?:to|how|avoiding)\b|\bby$|\b(?:instead|fix(?:es)?|solutions?)\b")
_BAD = re.compile(r"(?:bad|wrong|incorrect|invalid|poor|not ok)(?: (?:way|code|usage|approach))?")
_GOOD = re.compile(r"(?:good|right|correct|valid|better|ok)(?: (?:way|code|usage|approach))?")
_DO = re.compile(
    r"(?:do['’]?s?|always|must|should|required|instead|use|fix|solution|recommended)"
    r"(?: (?:instead|always))?"
)
_TASKS = ("to do", "things to do")
_GENERIC = re.compile(
    r"\b(?:(?:never|do not) (?:violate|break)|always|follow|mandatory|golden|core|development"
    r"|coding|best|standards|conventions|principles|requirements)\b"
)
_EXAMPLE = re.compile(r"\b(?:examples?|samples?)\b")
# Words that name no subject.
_FILLER = frozenset(
    """
    a absolute absolutely actions agent agents agents.md ai all and any are assistant at be
    behaviors behaviours circumstances claude claude.md code codex common copilot costs critical
    cursor do ever explicitly following for gemini gemini.md general guidance guidelines hard here
    important instructions is it key list must non-negotiable note notes of operations other
    important-instruction-reminders patterns please practices project reminders repo repository
    rule rules should specific strict
    strictly the these things this those to under universal we what will windsurf you
    """.split()  # noqa: SIM905
)
_RULES = re.compile(
    r"\b(?:rules?|conventions?|style|styling|guidelines?|standards?|principles?|practices?|naming"
    r"|requirements|constraints?|polic(?:y|ies)|instructions|guardrails|boundaries|invariants"
    r"|restrictions|expectations|etiquette|formatting|checklist|quality|mandates?|directives"
    r"|non-negotiables?|agreements|discipline|philosophy|definition of done|ask first|approval"
    r"|error handling|commit messages|commits|pull requests|imports|type safety|communication"
    r"|before (?:you )?(?:commit|push|submit|open|merg|finish)\w{0,4})\b|规范|规则|規約|ルール|규칙"
)
_DESCRIPTIVE = re.compile(
    r"\b(?:overview|about|structure|layout|stack|technologies|commands?|scripts|features"
    r"|key (?:files|modules|components|directories)|introduction|background|glossary|references?"
    r"|resources|links|status|progress|history|changelog|recent changes|data flow|how \w{1,9} works"
    r"|setup|installation|getting started|quick start|endpoints|goals|what works|summary"
    r"|troubleshooting|known issues|current (?:focus|state|work)|usage|running|build(?:ing)?)\b"
    r"|^(?:allowed|permitted|you (?:may|can))\b"
)
# What is under these is not in force, or binds nobody, however it is worded.
_NOT_BINDING = re.compile(
    r"^(?:deprecated|obsolete|outdated|retired|old|former|previous|superseded|archived|removed)"
    r"(?: \w{1,20})? (?:rules?|conventions?|guidelines|instructions|workflow|approach)\b"
    r"|^(?:deprecated|obsolete|outdated|retired|superseded|archived?|removed)$"
    r"|\((?:deprecated|obsolete|outdated)\)|no longer (?:appl|in force|valid|used|required)"
)
_KINDS = {
    "rejection": r"rejections?|rejected( \w+)?|ruled out",
    "constraint": r"(\w+ )?(rules|constraints)",
    "decision": r"(\w+ )?decisions?",
    "lesson": r"lessons?( learn(ed|t))?|gotchas|pitfalls",
    "preference": r"(\w+ )?preferences?",
    "question": r"(open )?questions",
    "task": r"(open )?tasks|to-? ?dos?|priorities|next steps",
    "plan": r"plans?|roadmap",
    "skill": r"skills",
    "episode": r"episodes",
    "summary": r"summaries",
    "fact": r"(\w+ )?facts|notes|memory|memories|general|misc",
}
_UNBUILT = re.compile(
    r"\b(?:(?:still|left|yet) to (?:build|do)|not (?:yet )?(?:built|implemented|started)|planned"
    r"|backlog|upcoming|future (?:work|plans|enhancements|improvements|features))\b"
)


@dataclass(frozen=True)
class Label:
    # The words to put before each item. They leave out what `polarity` stands for.
    topic: str = ""
    polarity: Polarity | None = None
    # Whether it heads rules, or descriptions. None if it does not tell.
    has_rules: bool | None = None
    is_binding: bool = True
    # The kind of memory that it names, as "Decisions" does.
    kind: str | None = None
    # It has a ✅, so it is not one of the don'ts that it may stand among.
    is_approved: bool = False

    @property
    def is_bare(self) -> bool:
        """Whether it says nothing but "Do", "Don't" or the like."""
        return self.polarity is not None and not self.topic

    @property
    def introduces(self) -> bool:
        """Whether it can only be the start of a list, even without a colon."""
        return self.is_bare or (self.polarity in PROHIBITIONS and self.topic.count(" ") < 2)


def read_label(text: str) -> Label:
    return _read_label(text) if len(text) <= _MAX_LENGTH else Label(wording.plain(text))


def without_number(text: str) -> str:
    return text[found.end() :] if (found := _NUMBER.match(text)) else text


@lru_cache(maxsize=256)
def _read_label(written: str) -> Label:
    mark, rest = wording.mark_of(without_number(written))
    has_colon = rest.rstrip("*_ ").endswith((":", "："))
    text = without_number(wording.plain(rest)).strip(":：.!*_ ")
    for remark in ("(wrong)", "(right)"):
        text = text.replace(remark, "").strip()
    lower = text.lower()
    if _BOTH.search(text):
        return Label(has_rules=True)
    if label := _negative(text, has_colon=has_colon) or _example(text):
        return label
    core = " ".join(word for word in wording.words_of(text) if word not in _FILLER - {"do", "must"})
    if _DO.fullmatch(core.removeprefix("must ").removesuffix(" do")) and lower not in _TASKS:
        is_a_verb = core.startswith(("do", "always", "must", "should")) and "instead" not in core
        return Label("" if is_a_verb else text, Polarity.DO, has_rules=True)
    if mark and not _subject(text):
        return Label(
            polarity=Polarity.FORBIDDEN if mark is Mark.NO else Polarity.DO, has_rules=True
        )
    kind = next((kind for kind, names in _KINDS.items() if re.fullmatch(names, lower)), None)
    has_rules = True if _RULES.search(lower) else False if _DESCRIPTIVE.search(lower) else None
    if wording.binds(text) or (has_colon and has_rules is None and wording.gives_an_order(text)):
        has_rules = True
    # "Core development rules (never break)" says nothing that a rule does not say by being one.
    is_generic = _RULES.search(lower) and not _subject(_GENERIC.sub("", lower))
    topic = text if _subject(text) and not is_generic else ""
    return Label(
        topic=f"❌ {topic}" if mark is Mark.NO and not wording.is_negative(text) else topic,
        polarity=Polarity.DO if mark is Mark.YES and has_rules else None,
        is_approved=mark is Mark.YES,
        has_rules=has_rules,
        is_binding=not _NOT_BINDING.search(lower),
        kind=kind or ("plan" if _UNBUILT.search(lower) else None),
    )


def _negative(text: str, *, has_colon: bool) -> Label | None:
    """Only a label that its items complete. "Never break these rules" is not one."""
    found = list(_NEGATIVE.finditer(text))
    if not found:
        return None
    forms = {each.lastgroup for each in found}
    polarity = next(polarity for form, polarity in _POLARITIES.items() if form in forms)
    before, after = text[: found[0].start()], _NEGATIVE.sub("", text[found[0].start() :])
    subject_before, subject_after = _subject(before), _subject(after)
    if polarity is Polarity.PITFALL or _ADVICE.search(text.lower()):
        is_pitfall = forms & {"pitfall", "anti"} and not text.lower().startswith(("to ", "how "))
        return Label(text, Polarity.PITFALL) if is_pitfall else None
    if found[0].lastgroup in ("dont", "avoid"):
        # "When you migrate, never:" goes on in its items, and "Raw SQL: never" does not.
        goes_on = has_colon and not before.rstrip().endswith(("(", ":", "-", "—", "–"))
        fits = not subject_after and (goes_on or not subject_before)
    elif found[0].lastgroup == "forbidden":
        points_on = re.search(r"\b(?:following|these)\b", before.lower())
        fits = bool(points_on) or not subject_before
    else:
        fits = True
    if not fits or "," in subject_after or subject_after.count(" ") > 5:
        return None
    return Label(f"{subject_before} {subject_after}".strip(), polarity, has_rules=True)


def _example(text: str) -> Label | None:
    rest = _subject(_EXAMPLE.sub("", text.lower()))
    is_example = bool(_EXAMPLE.search(text.lower()))
    if _BAD.fullmatch(rest) or (is_example and _BAD.match(rest)):
        return Label("" if _BAD.fullmatch(rest) else text, Polarity.BAD_EXAMPLE)
    if _GOOD.fullmatch(rest) or (is_example and rest.count(" ") < 1):
        return Label("" if _GOOD.fullmatch(rest) or not rest else text, Polarity.GOOD_EXAMPLE)
    return None


def _subject(text: str) -> str:
    """The text without the filler words at its ends."""
    words = text.split()
    named = [
        place
        for place, word in enumerate(words)
        if any(map(str.isalnum, word)) and word.strip('()[],.:!*_"').lower() not in _FILLER
    ]
    return " ".join(words[named[0] : named[-1] + 1]).strip("(),:") if named else ""
