"""A message's traits, such as who wrote it and whether it asks. The cues are English."""

import re
from enum import IntFlag

from memory.text.dates import FULL_MONTH, WEEKDAY

FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b")
SECOND_PERSON = re.compile(r"\b(?:you|your)\b")
TIME_WORDS = re.compile(
    rf"\b(?:yesterday|today|tomorrow|tonight|ago|recently|{WEEKDAY}|(?:19|20)\d\d"
    rf"|{FULL_MONTH.replace('may', 'in may')}|(?:\d+|few|two|three) (?:days|weeks|months|years)"
    r"|(?:last|next|this|past) (?:week|weekend|month|year|night|morning|spring|summer|fall"
    r"|autumn|winter|mon|tues?|wed|thur?s?|fri|sat|sun))\b"
)
# A capital inside a sentence, or a quotation. After a comma it is mostly whoever is being greeted.
NAME_OR_TITLE = re.compile(r'(?<!Hey)(?<!Hi)(?<!Thanks)(?<=[a-z]) [A-Z][a-z]|["“]')
STANDING_WISH = re.compile(
    r"(?:^|[.!?\n] {0,4})(?:please )?(?:always|never|from now on|going forward|don't ever) "
    r"|\b(?:i|we)(?:'d| would| really| usually| generally)? (?:prefer|rather)\b"
    r"|\bwhenever (?:i|you)\b"
)
# Only this many characters at each end of a long message are read.
SAMPLE = 1000


class Trait(IntFlag):
    # Said by an assistant, a tool or a system prompt rather than by a person.
    MACHINE = 1
    ASKS = 2
    ABOUT_SELF = 4
    ABOUT_LISTENER = 8
    TELLS_TIME = 16
    TELLS_NAME = 32
    # A person says how things are to be done from now on.
    STANDING_WISH = 64


def content_traits(text: str) -> Trait:
    """The traits that a memory or a document can have too."""
    return traits_of("user", text) & (Trait.TELLS_TIME | Trait.TELLS_NAME)


def traits_of(role: str, content: str) -> Trait:
    text = content.lower()
    if len(text) > 2 * SAMPLE:
        text = f"{text[:SAMPLE]} {text[-SAMPLE:]}"
    person_balance = len(FIRST_PERSON.findall(text)) - len(SECOND_PERSON.findall(text))
    shown = {
        Trait.MACHINE: role != "user",
        Trait.ASKS: "?" in text[-200:] or "？" in text[-200:],
        Trait.ABOUT_SELF: person_balance > 0,
        Trait.ABOUT_LISTENER: person_balance < 0,
        Trait.TELLS_NAME: NAME_OR_TITLE.search(content[:SAMPLE]) is not None,
        Trait.TELLS_TIME: TIME_WORDS.search(text) is not None,
        Trait.STANDING_WISH: role == "user" and STANDING_WISH.search(text) is not None,
    }
    return Trait(sum(trait for trait, is_shown in shown.items() if is_shown))
