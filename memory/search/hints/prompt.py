"""Parses a prompt to a coding agent, and drops pasted text, links and filler words."""

import re
from dataclasses import dataclass

from memory.search.terms import terms

# Of a long prompt. Its request is at the start or at the end.
FIRST_SENTENCES = 5
LAST_SENTENCES = 3
WORDS_IN_SENTENCE = 60
LONGEST_OPENING_LINE = 300
PLAIN_SHARE = 0.6
WORDS_IN_QUESTION = 12

FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
# A link, an attachment, a mention of a subagent, and a slash command.
NOT_WORDS = re.compile(r'https?://\S+|\[Image[^\]\n]{0,200}\]|@"[^"\n]{1,80}"|\A/[\w:-]+(?!\S)')
PLAIN_WORD = re.compile(r"""[("'“‘`*]*[^\W\d_]+(?:['’/-][^\W\d_]+)*[)"'”’`*.,;:!?…]*""")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
ASKS_FOR_FACT = re.compile(r"(which|what|where|when|who|why|how)\b(?! about\b)", re.IGNORECASE)

# Words that say nothing about the subject.
CHATTER = frozenset(
    terms(
        """
        actually add ahead already always anything back basically better bit change check continue
        cool currently done e.g else etc even ever every everything fine first fix get give go good
        great hey hmm i'm instead keep know last later let like look lot make may maybe might must
        need never new next nice nope nothing now ok okay one please proceed rather really right
        see seem since something start stay still sure take tell thank thing think try two update
        use want way we'll well without work yeah yep yes yet
        """
    )
)
# The steps of any piece of work. They are no subject by themselves.
ROUTINE = frozenset(terms("approve commit lgtm merge perfect phase plan push ship step task"))


@dataclass(frozen=True)
class Prompt:
    # Those that have a subject.
    sentences: list[str]
    # All that was kept.
    text: str
    terms: frozenset[str]
    # If it is one short question for a fact, such as "Which database?", its first word.
    asks: str
    # Of any sort, such as "Do we use Redis?"
    is_short_question: bool


def read_prompt(text: str) -> Prompt:
    sentences = _sentences(text)
    if len(sentences) > FIRST_SENTENCES + LAST_SENTENCES:
        sentences = sentences[:FIRST_SENTENCES] + sentences[-LAST_SENTENCES:]
    kept = " ".join(sentences)
    with_subject = [each for each in sentences if content_terms(each) - ROUTINE]
    is_short = len(with_subject) == 1 and len(kept.split()) <= WORDS_IN_QUESTION
    asking = ASKS_FOR_FACT.match(with_subject[0]) if is_short else None
    return Prompt(
        sentences=with_subject,
        text=kept,
        terms=content_terms(kept),
        asks=asking[0].lower() if asking else "",
        is_short_question=is_short and with_subject[0].endswith("?"),
    )


def content_terms(text: str) -> frozenset[str]:
    return frozenset(terms(text)) - CHATTER


def _sentences(text: str) -> list[str]:
    bare = NOT_WORDS.sub(" ", FENCED.sub("\n", text))
    lines = [line for each in bare.splitlines() if (line := each.strip(" \t-*#>"))]
    return [
        " ".join(map(_without_folders, words))
        for number, line in enumerate(lines)
        if _is_prose(line) or (number == 0 and len(line) < LONGEST_OPENING_LINE)
        for sentence in SENTENCE_END.split(line)
        if (words := sentence.split()[:WORDS_IN_SENTENCE])
    ]


def _is_prose(line: str) -> bool:
    words = line.split()
    return sum(bool(PLAIN_WORD.fullmatch(word)) for word in words) >= PLAIN_SHARE * len(words)


def _without_folders(word: str) -> str:
    """Every path in a project begins alike, so only its last part is kept."""
    is_path = word.count("/") > 1 or word.startswith("@")
    return word.rstrip("/").rpartition("/")[2].lstrip("@") if is_path else word
