"""Text to search terms. Postgres's own parser loses CJK, paths and C++, so it is done here."""

import functools
import re
import threading
import zlib

import Stemmer

from memory.text.normalising import normalised

LONGEST_TERM = 120
CJK = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0002fa1f"
# Python's \w leaves out the vowel signs of the Indic scripts, which would split their words.
LETTER = rf"(?:[^\W_{CJK}]|[\u0900-\u0963\u0966-\u0dff])"
WORD = rf"{LETTER}+(?:'{LETTER}+)?(?:\+\+|#(?!\w))?"
TOKEN = re.compile(rf"([{CJK}]+)|({WORD}(?:[-_./\\:@]{{1,3}}{WORD})*)")
WORDS = re.compile(WORD)
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b-\u200d]")
PLAIN_LETTERS = str.maketrans("øØłŁđĐı’", "oOlLdDi'")
PATH_SEPARATOR = re.compile(r"[/\\:]+")
VERSION_MARK = re.compile(r"^v(?=\d+\.\d)")

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are aren't as at be because been before being both
    but by can can't could couldn't did didn't do does doesn't doing don't during each ever for
    from had hadn't has hasn't have haven't having he her here hers herself him himself his how i
    if in into is isn't it its itself just many me more most much my myself no nor not of off on
    once only or other our ours out over own same she should so some such than that the their
    theirs them themselves then there these they this those through to too under until up us very
    was wasn't we were weren't what when where which while who whom whose why will with won't
    would wouldn't you your yours yourself
    """.split()  # noqa: SIM905
)
# The stemmer handles only regular endings. Forms that are also common nouns are left out.
IRREGULAR = {
    form: base
    for base, *forms in map(
        str.split,
        """
        become became,begin began begun,break broke broken,bring brought,build built,buy bought,
        catch caught,child children,choose chose chosen,come came,draw drew drawn,drink drank,
        drive drove driven,eat ate eaten,fall fell fallen,feel felt,fight fought,find found,
        fly flew flown,forbid forbade forbidden,forget forgot forgotten,freeze froze frozen,
        get got gotten,give gave given,go went gone goes,grow grew grown,hear heard,hide hid hidden,
        hold held,keep kept,know knew known,lead led,learn learnt,lose lost,make made,mean meant,
        meet met,pay paid,person people,ride rode ridden,run ran,say said,see saw seen,sell sold,
        send sent,sing sang sung,sit sat,sleep slept,speak spoke spoken,spend spent,stand stood,
        steal stole stolen,swim swam,take took taken,teach taught,tell told,think thought,
        throw threw thrown,understand understood,wake woke,wear wore worn,win won,woman women,
        write wrote written
        """.split(","),  # noqa: SIM905
    )
    for form in forms
}

_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def fold(text: str) -> str:
    """Drop accents and unify widths. Case is kept, since it shows where camelCase splits."""
    if text.isascii():
        return text
    bare = ACCENTS.sub("", normalised("NFKD", text))
    return normalised("NFC", bare).translate(PLAIN_LETTERS)


def terms(text: str, *, keep_stop_words: bool = False) -> list[str]:
    """Give stems, CJK characters and pairs, and identifiers both whole and in parts."""
    found: list[str] = []
    for run, token in TOKEN.findall(fold(text)):
        if run:
            found += [*run, *(run[at : at + 2] for at in range(len(run) - 1))]
        else:
            found += _token_terms(token[: LONGEST_TERM * 4], keep_stop_words)
    return found


def identifiers(text: str) -> list[str]:
    """Give the terms that name something exactly: ticket ids, paths, snake_case, versions."""
    tokens = (token[: LONGEST_TERM * 4] for _, token in TOKEN.findall(fold(text)))
    return list(dict.fromkeys(_whole(token) for token in tokens if _is_identifier(token)))


def term_code(term: str) -> int:
    return zlib.crc32(term.encode("utf-8", "replace"))


@functools.lru_cache(maxsize=20_000)
def _token_terms(token: str, keep_stop_words: bool) -> tuple[str, ...]:
    words = [
        part
        for word in WORDS.findall(VERSION_MARK.sub("", token))
        for part in CAMEL_HUMP.split(word)
    ]
    found = []
    for word in map(str.casefold, words):
        word = word if word in STOP_WORDS else word.partition("'")[0] or word
        if keep_stop_words or word not in STOP_WORDS:
            found.append(_stem(word))
    if len(words) > 1 or _is_identifier(token):
        # The tails of a path are names too: main.py and app/main.py of src/app/main.py.
        segments = _whole(token).split("/")
        tails = ["/".join(segments[-count:]) for count in (1, 2, 3) if count < len(segments)]
        names = [name for name in [_whole(token), *tails] if not name.isalpha()]
        if token.isalpha():
            names = [_stem(token.casefold())]
        found += [name for name in names if name not in found]
    return tuple(found)


def _whole(token: str) -> str:
    return VERSION_MARK.sub("", PATH_SEPARATOR.sub("/", token.casefold()))[-LONGEST_TERM:]


def _is_identifier(token: str) -> bool:
    if token.isalpha() or len(token) < 4 or "'" in token:
        return False
    if token.isdigit():
        return len(token) > 4
    if re.fullmatch(r"\d+(st|nd|rd|th|s|am|pm)|([a-z]\.)+[a-z]", token, re.IGNORECASE):
        return False
    return any(character.isdigit() or character in "_./\\:@" for character in token)


def _stem(word: str) -> str:
    with _stemmer_lock:
        return _stemmer.stemWord(IRREGULAR.get(word, word))[:LONGEST_TERM]
