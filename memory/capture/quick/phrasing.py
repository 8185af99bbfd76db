"""Small tests on a speaker's phrasing, and tidying it into a sentence."""

import re

_OPENING = re.compile(
    r"(?:[\s*•–—-]|\d{1,2}[.)] |(?:and|but|so|also|plus|oh|btw|fyi|anyway|ok(?:ay)?|hmm+"
    r"|by the way|yes(?= and))\b[,:]? "
    r"|(?:well|right|look|yeah|yes|hey|alright|separately|honestly|actually)[,:] ){0,9}",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W_]+(?:['’]\w+)?")
# A statement made only of these names nothing: "No, let's not do that."
_EMPTY_WORDS = frozenset(
    """a about absolutely actually again agreed ahead all an and any anything are at bad be but by
    can can't chance course definitely do does don't dont else fine for forget from go going gonna
    good great hard hm hmm i i'd i'll i'm id idea if in is isn't it it's its just keen leave let's
    lets like lol maybe me much my nah need never no nope not now of off oh ok okay on one or out
    pass perfect please pls prefer probably rather really right scrap skip so sorry sounds stop
    sure thank thanks that that's thats the them then there these they thing think this those to
    ugh us use want was way we we'll we're well will with won't works would yeah yep yes
    you""".split()  # noqa: SIM905
)
_POINTS_BACK = re.compile(
    r"(?:\W*+\w++(?:['’]\w+)?\W++){0,3}?"
    r"(?:it|they|them|she|he|those|(?:that|this)(?=['’]s| is| was| one| would| will| must| should"
    r"| has| needs|\W*$))\b",
    re.IGNORECASE,
)
_IDLE_IT = re.compile(r"\bit(?:['’]s| is) \w+(?: \w+)? (?:to|that|whether)\b|\bit when\b", re.I)
_FIRST_PERSON = re.compile(r"\b(?:I|[Ii]['’](?:m|d|ll|ve)|[Ii]m|[Mm]y|me|mine)\b|\bi (?=[a-z])")


def needs_context(statement: str) -> bool:
    """Whether it opens with a pronoun for something that was named before it."""
    points_back = _POINTS_BACK.match(statement) and not _IDLE_IT.search(statement)
    return bool(points_back) or names_nothing(statement)


def content_words(text: str) -> set[str]:
    return {each.replace("’", "'") for each in _WORD.findall(text.lower())} - _EMPTY_WORDS


def names_nothing(text: str) -> bool:
    return not content_words(text)


def is_first_person(text: str) -> bool:
    return _FIRST_PERSON.search(text) is not None


def tidy(words: str) -> str:
    """A clause as a sentence."""
    text = _OPENING.sub("", " ".join(words.split()), count=1).rstrip(" ,;:—–-")
    if re.match(r"[a-z]+(?:['’][a-z]+)?(?:[ ,]|$)", text):
        text = text[0].upper() + text[1:]
    return f"{text}." if text and text[-1].isalnum() else text
